"""A published wheel on a system with PoCL."""

import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import vecfuse

TEXT = "data y[N]\nparam a\noutput lp = sum(a * y)"


def test_the_loader_is_opened_only_when_asked_for() -> None:
    code = f"""
import vecfuse
for strategy in "jit", "opencl":
    vecfuse.compile({TEXT!r}, strategy=strategy).bind(y=[1]).value_and_grad([1])
    print("libOpenCL" in open("/proc/self/maps").read())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["False", "True"]


@pytest.mark.parametrize(("precision", "expected"), [("f64", 1 + 2**-30), ("f32", 1)])
def test_the_precision_is_used_and_pickled(precision: str, expected: float) -> None:
    model = vecfuse.compile(TEXT, strategy="opencl", device="portable", precision=precision).bind(y=[1, 0])
    for each in model, pickle.loads(pickle.dumps(model)):
        assert each.value([1 + 2**-30]) == expected


@pytest.mark.parametrize(
    "command",
    [
        "vecfuse devices --test --device portable --precision f64",
        "fusebench --n 919 --strategy opencl,hand-opencl --device portable --min-time 0.005",
    ],
)
def test_the_programs_use_the_device(command: str) -> None:
    program, *arguments = command.split()
    subprocess.run([Path(sys.executable).with_name(program), *arguments], check=True)
