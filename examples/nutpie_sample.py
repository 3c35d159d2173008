"""Sample a posterior with nutpie's NUTS through vecfuse's C callback, with no Python in the loop.

    python nutpie_sample.py [PROGRAM.vf DATA.json]

nutpie takes function pointers only through its private API, so this needs nutpie==0.16.8, and Numba.
"""

import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numba
import numpy as np
import nutpie
from nutpie import _lib
from nutpie.sample import CompiledModel

import vecfuse

MODELS = Path(__file__).resolve().parents[1] / "models"


@numba.cfunc("intc(uintp, uintp, CPointer(float64), CPointer(float64), voidptr)")
def record_draw(dimension, _length, x, draw, _context):
    """nutpie wants a second C function, which says what to keep of a draw. This keeps the flat vector."""
    for i in range(dimension):
        draw[i] = x[i]
    return 0


@dataclass(frozen=True)
class NutpieModel(CompiledModel):
    model: vecfuse.Model

    @property
    def n_dim(self):
        return self.model.dimension

    @property
    def coords(self):
        return {}

    def _make_sampler(self, settings, _init_mean, cores, progress_type, store):
        n, callback = self.n_dim, self.model.callback
        # The last argument of each function is an object for nutpie to keep alive.
        log_density = _lib.LogpFunc(callback.address, callback.context, callback)
        record = _lib.ExpandFunc(n, n, record_draw.address, 0, record_draw)
        sizes = {}
        variables = _lib.PyVariable.new_variables(["x"], ["float64"], [(n,)], sizes, {})
        model = _lib.PyMcModel(log_density, record, variables, n, sizes, {}, self._initial_point, None)
        return _lib.PySampler.from_pymc(settings, cores, model, progress_type, store)

    def _initial_point(self, seed):
        return np.random.default_rng(seed).uniform(-2, 2, self.n_dim)


def sample(model, chains=4, draws=1000, **settings):
    """Return the draws of all chains, one flat vector of free numbers a row."""
    trace = nutpie.sample(NutpieModel({}, model), chains=chains, draws=draws, progress_bar=False, **settings)
    return trace.posterior["x"].to_numpy().reshape(-1, model.dimension)


def by_name(model, draws):
    """Return the draws of each parameter, with its constraint applied, and of each output."""
    outputs = {o.name: np.array([model.value(x, o.name) for x in draws]) for o in model.outputs}
    return model.constrain(draws) | outputs


def main(program=MODELS / "radon.vf", data=MODELS / "radon.data.json"):
    start = time.perf_counter()
    model = vecfuse.compile(Path(program).read_text()).bind(json.loads(Path(data).read_text()))
    draws = sample(model, seed=1)
    seconds = time.perf_counter() - start

    with np.printoptions(precision=3, suppress=True, threshold=6):
        for name, values in by_name(model, draws).items():
            columns = values.reshape(len(draws), -1)
            print(f"{name:12} mean {columns.mean(axis=0)}  sd {columns.std(axis=0)}")
    print(f"{len(draws)} draws, {seconds:.2f} s from text to draws")


if __name__ == "__main__":
    main(*sys.argv[1:])
