"""Time `value_and_grad` on a model with next to no work, which is an upper bound on what a call from Python adds."""

import timeit

import numpy as np

import vecfuse

model = vecfuse.compile("param p[2]\noutput lp = dot(p, p)").bind()
calls = 20_000
timings = timeit.repeat("model.value_and_grad(x)", globals={"model": model, "x": np.ones(2)}, number=calls, repeat=50)
print(f"{min(timings) / calls * 1e9:.0f} ns a call (median {np.median(timings) / calls * 1e9:.0f})")
