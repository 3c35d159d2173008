"""What a published wheel holds, beyond what every build does."""

import importlib.metadata
from pathlib import Path

import pytest

FILES = importlib.metadata.files("vecfuse") or []
SOURCE = Path(__file__).parents[3] / "bindings/python"


def test_it_has_all_the_python_of_the_source() -> None:
    modules = {path.relative_to(SOURCE) for path in SOURCE.glob("vecfuse/**/*.py")}
    assert {Path("vecfuse/__init__.py")} <= modules <= set(map(Path, FILES))


def test_it_bundles_only_libraries_whose_licences_it_has() -> None:
    bundled = {path.name.split("-")[0] for path in FILES if path.parts[0] == "vecfuse.libs"}
    assert bundled == {"libbenchmark", "libutf8proc", "libzstd"}


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("benchmark", "Apache License"),
        ("cli11", "Schreiner"),
        ("eigen", "The source code of Eigen"),
        ("libstdc++", "GCC RUNTIME LIBRARY EXCEPTION"),
        ("libstdc++", "Version 3, 29 June 2007"),
        ("llvm", "The Regents of the University of California"),
        ("llvm", "Unicode, Inc."),
        ("llvm", "Yann Collet"),
        ("opencl-headers", "Apache License"),
        ("zstd", "Meta Platforms"),
    ],
)
def test_it_holds_the_licence_of_each_part(name: str, phrase: str) -> None:
    assert phrase in (importlib.metadata.distribution("vecfuse").read_text(f"licenses/{name}.txt") or "")
