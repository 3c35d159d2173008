"""The commands of a wheel. This lies outside the package, so that they start without NumPy and its threads."""

import ctypes
import os
import signal
import sys
from pathlib import Path


def _run(main: str) -> int:
    for number in signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ:  # Python has taken these over.
        signal.signal(number, signal.SIG_DFL)
    (module,) = (Path(__file__).parent / "vecfuse").glob("_core.*.so")
    arguments = (ctypes.c_char_p * (len(sys.argv) + 1))(*map(os.fsencode, sys.argv))
    return int(ctypes.CDLL(str(module))[main](len(sys.argv), arguments))


def vecfuse() -> int:
    return _run("vecfuse_main")


def fusebench() -> int:
    return _run("fusebench_main")
