"""Tells scikit-build-core the commands of a wheel. One without the programs has none, so as to hide no others."""

import os


def dynamic_metadata(_settings: object, _project: object) -> dict[str, dict[str, str]]:
    names = ["vecfuse", "fusebench"] if os.environ.get("VECFUSE_WHEEL_TOOLS") == "ON" else []
    return {"scripts": {name: f"_vecfuse_programs:{name}" for name in names}}
