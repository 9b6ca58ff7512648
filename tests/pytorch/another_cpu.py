"""Running a function as another CPU would: with no vectors, other kernels and one thread."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

ENVIRONMENT = {
    "SAMEBIT_LANE": "portable",
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "SSE41",
    "MKL_CBWR": "COMPATIBLE",
    "OMP_NUM_THREADS": "1",
}


def on_another_cpu(function, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "call")
        file.write_bytes(pickle.dumps((function, arguments)))
        subprocess.run([sys.executable, __file__, file], env=os.environ | ENVIRONMENT, check=True)
        return pickle.loads(file.read_bytes())


if __name__ == "__main__":
    assert torch.backends.cpu.get_cpu_capability() == "DEFAULT"
    file = Path(sys.argv[1])
    function, arguments = pickle.loads(file.read_bytes())
    file.write_bytes(pickle.dumps(function(*arguments)))
