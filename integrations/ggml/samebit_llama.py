"""Importing this makes llama-cpp-python compute on samebit, for the models that it loads later."""

import ctypes
from importlib import import_module
from pathlib import Path

# A library's handle also finds the functions of those that it needs, such as ggml.
_load = import_module("llama_cpp.llama_cpp")._lib.ggml_backend_load
_load.argtypes = [ctypes.c_char_p]
_load.restype = ctypes.c_void_p
if not _load(bytes(Path(__file__).with_name("libggml-samebit.so"))):
    raise ImportError(
        "ggml cannot load samebit's plug-in, and may have said why above. If llama-cpp-python has "
        "changed, run samebit's scripts/add-to-llama-cpp-python again."
    )
