"""A published wheel on the bare system that scripts/test-wheel makes."""

import json
import os
import platform
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import vecfuse

MODELS = Path("/models")
RADON = [MODELS / "radon.vf", "--data", MODELS / "radon.data.json"]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_system_is_bare() -> None:
    assert platform.libc_ver() == ("glibc", "2.28")
    assert not any(map(shutil.which, ["cc", "gcc", "g++", "clang", "ld", "llvm-config"]))
    assert not Path("/usr").exists()


@pytest.mark.parametrize("strategy", ["jit", "loops", "fused", "arena"])
def test_a_gradient(strategy: str) -> None:
    model = vecfuse.compile("data y[N]\nparam a\noutput lp = sum(exp(a * y))", strategy=strategy).bind(y=range(100))
    value, gradient = model.value_and_grad([0])
    assert (value, *gradient) == pytest.approx((100, 4950), rel=1e-14)


def test_opencl_names_what_is_missing() -> None:
    with pytest.raises(vecfuse.UnavailableError, match=r"libOpenCL\.so\.1.*install"):
        vecfuse.compile("param a\noutput lp = a", strategy="opencl")
    done = run("vecfuse", "devices")
    assert (done.returncode, "libOpenCL.so.1" in done.stderr) == (3, True)


def test_the_program_agrees_with_the_package() -> None:
    done = run("vecfuse", "eval", *RADON, "--at-zero", "--json")
    model = vecfuse.compile((MODELS / "radon.vf").read_text()).bind(json.loads(Path(RADON[2]).read_text()))
    assert json.loads(done.stdout)["outputs"]["lp"] == pytest.approx(model.value([0] * model.dimension), rel=1e-14)


def test_the_program_reports_bad_input() -> None:
    done = run("vecfuse", "eval", "modèle absent.vf")
    assert (done.returncode, done.stdout, "modèle absent.vf" in done.stderr) == (2, "", True)


def test_a_closed_pipe_ends_the_program_quietly() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(["vecfuse", "--version"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")


def test_the_benchmark() -> None:
    done = run("fusebench", "--n", "919", "--ops", "7", "--min-time", "0.005")
    assert done.returncode == 0, done.stderr
    assert "All the gradients agree" in done.stdout
    assert "opencl is left out" in done.stdout


def test_a_suite_starts_the_benchmark_again(tmp_path: Path) -> None:
    (tmp_path / "a.suite").write_text("format_version 1\n--n 16 --strategy jit --mode gradient\n")
    done = run("fusebench", "suite", tmp_path / "a.suite", "--rounds", "2", "-o", tmp_path / "run.json")
    assert done.returncode == 0, done.stderr
    (row,) = json.loads((tmp_path / "run.json").read_text())["benchmarks"]
    assert len(row["samples"]) == 2
