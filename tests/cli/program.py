"""The samebit command and its formats. SAMEBIT_CLI names it; the default is the release build's."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAM = Path(os.environ.get("SAMEBIT_CLI", ROOT / "build/release/bin/samebit")).resolve()

# Two formats that cannot be made from floats.
ANY_K = "mxfp4"
WHOLE_CHUNKS = "iq3_s"  # It needs k to be a multiple of 256.


def block_formats():
    info = subprocess.run([PROGRAM, "info", "--json"], stdout=subprocess.PIPE, check=True)
    names = json.loads(info.stdout)["formats"]
    return [name for name in names if name not in ("f32", "f16", "bf16", "i8")]
