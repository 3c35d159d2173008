"""The installed package as a guest in a process: what it needs, shows and disturbs."""

import ast
import doctest
import importlib.metadata
import re
import subprocess
from pathlib import Path

import pytest

import vecfuse
from support import TEXT, X, Y, run_python
from vecfuse import _core

GRADIENT = f"""
import vecfuse
model = vecfuse.compile({TEXT!r}, strategy="jit").bind(y={Y.tolist()})
print(model.value_and_grad({X.tolist()})[1].tolist())
"""
NUMBA = """
import math, numba
assert numba.njit(lambda a: math.exp(a) + 1)(0.0) == 2
"""


def inspect_module(*command):
    return subprocess.run([*command, _core.__file__], capture_output=True, text=True, check=True).stdout


def test_it_needs_only_the_system_s_libraries():
    needed = set(re.findall(r"NEEDED\s+lib([\w+]+)\.so", inspect_module("objdump", "--private-headers")))
    assert {"c"} <= needed <= {"c", "m", "dl", "pthread", "rt", "gcc_s", "stdc++", "z", "zstd"}


def test_it_brings_no_library_that_could_shadow_another():
    assert [path.name for path in Path(_core.__file__).parent.glob("*.so*")] == [Path(_core.__file__).name]


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("eigen", "Mozilla Public"),
        ("fmt", "Zverovich"),
        ("llvm", "LLVM Exceptions"),
        ("nanobind", "Jakob"),
        ("nlohmann_json", "Lohmann"),
        ("robin_map", "Goetghebuer-Planchon"),
        ("utf8proc", "Public Software Group"),
        ("xsimd", "Mabille"),
    ],
)
def test_it_holds_the_licence_of_each_part(name, phrase):
    assert phrase in importlib.metadata.distribution("vecfuse").read_text(f"licenses/{name}.txt")


def test_it_holds_the_whole_of_the_apache_licence():
    texts = [path.read_text() for path in importlib.metadata.files("vecfuse") if "licenses" in path.parts]
    assert any("Version 2.0, January 2004" in text for text in texts)


def test_it_exports_only_its_entries():
    programs = importlib.metadata.distribution("vecfuse").entry_points.names
    exported = inspect_module("nm", "--dynamic", "--defined-only", "--format=just-symbols").split()
    assert set(exported) == {"PyInit__core", *(f"{program}_main" for program in programs)}


@pytest.mark.parametrize("steps", [(NUMBA, GRADIENT, NUMBA), (GRADIENT, NUMBA, GRADIENT)], ids=["before", "after"])
def test_numba_changes_nothing(steps):
    assert run_python("-c", "".join(steps)) == run_python("-c", GRADIENT) * steps.count(GRADIENT)


def test_a_model_works_in_a_forked_child(model):
    code = f"""{GRADIENT}
import os, sys, warnings
warnings.simplefilter("ignore")  # Python warns of a fork beside NumPy's threads.
sys.stdout.flush()
if os.fork() == 0:
    print(model.value_and_grad({X.tolist()})[1].tolist())
else:
    sys.exit(os.wait()[1] != 0)
"""
    assert run_python("-c", code) == f"{model.value_and_grad(X)[1].tolist()}\n" * 2


def test_the_version_is_the_library_s():
    assert importlib.metadata.version("vecfuse") == vecfuse.__version__


def test_the_installed_stub_lists_what_the_module_has():
    package = Path(vecfuse.__file__).parent
    assert (package / "py.typed").exists()
    stub = ast.parse((package / "_core.pyi").read_text())
    (model,) = (node for node in stub.body if getattr(node, "name", "") == "Model")
    methods = {name for name in vars(_core.Model) if not name.startswith("__")}
    assert {node.name for node in model.body} == methods | {"__init__"}


def test_the_package_s_docstring():
    results = doctest.testmod(vecfuse)
    assert results.attempted > 0
    assert results.failed == 0
