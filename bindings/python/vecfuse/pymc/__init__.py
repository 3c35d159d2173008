"""Compiles and samples PyMC models, unchanged. This needs the extra `vecfuse[pymc]`."""

import pymc as pm

import vecfuse
from vecfuse.pymc._import import ExternalOpWarning, Importer
from vecfuse.pymc._sample import sample

__all__ = ["ExternalOpWarning", "compile", "sample"]


def compile(model: pm.Model | None = None, *, strategy: str | None = None, threads: int = 1) -> vecfuse.Model:  # noqa: A001
    """Return the log density of a model, by default that of the enclosing `with`, with the data that it holds now.

    The flat vector is `model.value_vars`, each ravelled in C order. The options are those of `vecfuse.compile`.
    """
    return Importer(pm.modelcontext(model)).log_density(strategy=strategy, threads=threads)
