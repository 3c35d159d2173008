"""The problems in JAX, differentiated by it and called inside one jitted loop."""

import os
import time
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from problems import CHAIN_INPUTS, Peer, Problem
from stopwatch import call_timer

os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false"
jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)


def normal(x: Array, scale: float) -> Array:
    return -0.5 * jnp.sum((x / scale) ** 2)


def take(values: Array, index: Array, is_sorted: bool = False) -> Array:
    return values.at[index].get(indices_are_sorted=is_sorted, mode="promise_in_bounds", wrap_negative_indices=False)


def chain(point: Array) -> Array:
    x = jnp.split(point, CHAIN_INPUTS)
    return jnp.sum((((x[0] + x[1]) * x[2] - x[3]) / x[4] + x[5]) * x[6] - x[7])


def radon(point: Array, county: Array, floor: Array, y: Array) -> Array:
    raw, (beta, mu, log_tau, log_sigma) = point[:-4], point[-4:]
    tau, sigma = jnp.exp(log_tau), jnp.exp(log_sigma)
    residual = y - take(mu + tau * raw, county, is_sorted=True) - beta * floor
    fit = normal(residual, 1) / sigma**2 - y.size * log_sigma
    return fit + normal(raw, 1) + normal(beta, 10) + normal(mu, 10) - tau - sigma + log_tau + log_sigma


def logistic(point: Array, columns: Array, y: Array) -> Array:
    eta = point[0] + point[1:] @ columns
    return -jnp.sum(jax.nn.softplus((1 - 2 * y) * eta)) + normal(point[0], 5) + normal(point[1:], 2.5)


def poisson(point: Array, site: Array, year: Array, log_hours: Array, count: Array, sites: Array) -> Array:
    mu, raw, log_sd = point[0], point[1:-2], point[-2:]
    sd = jnp.exp(log_sd)
    eta = log_hours + take(mu + sd[0] * raw[: sites[0]], site) + take(sd[1] * raw[sites[0] :], year)
    return jnp.sum(count * eta - jnp.exp(eta)) + normal(mu, 5) + normal(raw, 1) + jnp.sum(log_sd - sd)


def mixture(point: Array, y: Array) -> Array:
    low, log_gap, log_sigma, logit = point[0], point[1], point[2:4], point[4]
    means = jnp.stack([low, low + jnp.exp(log_gap)])
    log_weights = -jax.nn.softplus(jnp.stack([-logit, logit]))
    terms = [log_weights[k] - log_sigma[k] - 0.5 * ((y - means[k]) * jnp.exp(-log_sigma[k])) ** 2 for k in (0, 1)]
    prior = normal(means, 5) + jnp.sum(log_sigma - jnp.exp(log_sigma) + log_weights) + log_gap
    return jnp.sum(jnp.logaddexp(*terms)) + prior


DENSITIES: dict[str, Callable[..., Array]] = {f.__name__: f for f in (chain, radon, logistic, poisson, mixture)}


def prepare(problem: Problem) -> Peer:
    value_and_gradient = jax.value_and_grad(lambda point: DENSITIES[problem.name](point, *problem.arrays))

    def run(points: Array, calls: Array, zero: Array) -> tuple[Array, Array]:
        def step(call: Array, last: tuple[Array, Array]) -> tuple[Array, Array]:
            # A lone point must seem to depend on the last call, or XLA would move the work out of the loop.
            point = points[call % len(points)] if len(points) > 1 else points[0] + zero * last[1]
            value, gradient = value_and_gradient(point)
            return last[0] + value, gradient

        result: tuple[Array, Array] = jax.lax.fori_loop(0, calls, step, (zero, jnp.zeros_like(points[0])))
        return result

    points = jnp.asarray(problem.points)
    start = time.perf_counter()
    compiled = jax.jit(run).lower(points, 1, np.float64(0)).compile()
    compile_seconds = time.perf_counter() - start
    gradient = np.asarray(compiled(points, 1, np.float64(0))[1])
    return Peer(
        gradient, compile_seconds, call_timer(lambda n: jax.block_until_ready(compiled(points, n, np.float64(0))))
    )
