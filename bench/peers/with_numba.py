"""The problems as hand-derived loops in Numba. Each writes the gradient and returns the value."""

import math
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from problems import CHAIN_INPUTS, CHAIN_ROWS, Peer, Problem, Vector
from stopwatch import call_timer, seconds_for

Index = NDArray[np.uint32]

compiled = numba.njit(fastmath=True, error_model="numpy")


def chain(point: Vector, out: Vector) -> float:
    # With a constant stride LLVM can tell the sixteen streams apart, and vectorises the loop.
    x = point.reshape(CHAIN_INPUTS, CHAIN_ROWS)
    slope = out.reshape(CHAIN_INPUTS, CHAIN_ROWS)
    total = 0.0
    for j in range(CHAIN_ROWS):
        x2, x6 = x[2, j], x[6, j]
        inverse = 1 / x[4, j]
        first_sum = x[0, j] + x[1, j]
        quotient = (first_sum * x2 - x[3, j]) * inverse
        second_sum = quotient + x[5, j]
        total += second_sum * x6 - x[7, j]
        pull = x6 * inverse
        slope[0, j] = slope[1, j] = pull * x2
        slope[2, j] = pull * first_sum
        slope[3, j] = -pull
        slope[4, j] = -pull * quotient
        slope[5, j] = x6
        slope[6, j] = second_sum
        slope[7, j] = -1
    return total


def radon(point: Vector, out: Vector, county: Index, floor: Vector, y: Vector) -> float:
    beta, mu, log_tau, log_sigma = point[-4], point[-3], point[-2], point[-1]
    tau, sigma = math.exp(log_tau), math.exp(log_sigma)
    precision = 1 / sigma**2
    squares = by_floor = by_mu = by_tau = prior = 0.0
    row = np.uint64(0)
    for group in range(point.size - 4):
        raw = point[group]
        alpha = mu + tau * raw
        residuals = 0.0
        while row < y.size and county[row] == group:
            residual = y[row] - alpha - beta * floor[row]
            residuals += residual
            squares += residual * residual
            by_floor += residual * floor[row]
            row += np.uint64(1)
        out[group] = tau * precision * residuals - raw
        by_mu += residuals
        by_tau += residuals * raw
        prior += raw * raw
    out[-4] = precision * by_floor - beta / 100
    out[-3] = precision * by_mu - mu / 100
    out[-2] = tau * precision * by_tau - tau + 1
    out[-1] = precision * squares - y.size - sigma + 1
    prior += (beta**2 + mu**2) / 100
    return float(-0.5 * (precision * squares + prior) - (y.size - 1) * log_sigma - tau - sigma + log_tau)


def logistic(point: Vector, out: Vector, columns: Vector, y: Vector) -> float:
    # Whole columns vectorise, which one loop around the calls to exp and log would not.
    work = np.full(y.size, point[0])
    for k in range(len(columns)):
        beta, column = point[k + 1], columns[k]
        for row in range(y.size):
            work[row] += beta * column[row]
    total = 0.0
    for row in range(y.size):
        sign = 2 * y[row] - 1
        margin = sign * work[row]
        decay = math.exp(-abs(margin))
        total += min(margin, 0.0) - math.log(1 + decay)
        work[row] = sign * (decay if margin > 0 else 1.0) / (1 + decay)
    out[0] = work.sum() - point[0] / 25
    for k in range(len(columns)):
        product, column = 0.0, columns[k]
        for row in range(y.size):
            product += work[row] * column[row]
        out[k + 1] = product - point[k + 1] / 6.25
        total -= point[k + 1] ** 2 / 12.5
    return float(total - point[0] ** 2 / 50)


def poisson(point: Vector, out: Vector, site: Index, year: Index, offset: Vector, count: Vector, sites: Index) -> float:
    mu, site_sd, year_sd = point[0], math.exp(point[-2]), math.exp(point[-1])
    split = 1 + sites[0]
    site_raw, year_raw, by_site, by_year = point[1:split], point[split:-2], out[1:split], out[split:-2]
    out[:] = 0
    total = by_mu = 0.0
    for row in range(count.size):
        eta = offset[row] + mu + site_sd * site_raw[site[row]] + year_sd * year_raw[year[row]]
        rate = math.exp(eta)
        total += count[row] * eta - rate
        pull = count[row] - rate
        by_mu += pull
        by_site[site[row]] += pull
        by_year[year[row]] += pull
    for raw, by_group, sd, at in ((site_raw, by_site, site_sd, -2), (year_raw, by_year, year_sd, -1)):
        by_sd = 0.0
        for group in range(raw.size):
            by_sd += by_group[group] * raw[group]
            by_group[group] = sd * by_group[group] - raw[group]
            total -= 0.5 * raw[group] ** 2
        out[at] = sd * by_sd - sd + 1
        total += point[at] - sd
    out[0] = by_mu - mu / 25
    return float(total - mu**2 / 50)


def mixture(point: Vector, out: Vector, y: Vector) -> float:
    low, gap, logit = point[0], math.exp(point[1]), point[4]
    high = low + gap
    narrow_low, narrow_high = math.exp(-point[2]), math.exp(-point[3])
    weight = 1 / (1 + math.exp(-logit))
    base_low, base_high = math.log(weight) - point[2], math.log(1 - weight) - point[3]
    total = lows = by_low = by_high = squares_low = squares_high = 0.0
    for value in y:
        z_low, z_high = (value - low) * narrow_low, (value - high) * narrow_high
        a, b = base_low - 0.5 * z_low**2, base_high - 0.5 * z_high**2
        decay = math.exp(-abs(a - b))
        total += max(a, b) + math.log(1 + decay)
        share = (1.0 if a > b else decay) / (1 + decay)
        lows += share
        by_low += share * z_low
        by_high += (1 - share) * z_high
        squares_low += share * z_low**2
        squares_high += (1 - share) * z_high**2
    by_high = by_high * narrow_high - high / 25
    out[0] = by_low * narrow_low - low / 25 + by_high
    out[1] = gap * by_high + 1
    out[2] = squares_low - lows - 1 / narrow_low + 1
    out[3] = squares_high - (y.size - lows) - 1 / narrow_high + 1
    out[4] = lows - y.size * weight + 1 - 2 * weight
    jacobian = point[1] + base_low + base_high + 2 * (point[2] + point[3])
    return float(total - (low**2 + high**2) / 50 - 1 / narrow_low - 1 / narrow_high + jacobian)


LOOPS: dict[str, Callable[..., float]] = {f.__name__: f for f in (chain, radon, logistic, poisson, mixture)}


def prepare(problem: Problem) -> Peer:
    loop = compiled(LOOPS[problem.name])

    def calls(points: Vector, out: Vector, count: int, arrays: tuple[NDArray[Any], ...]) -> float:
        return float(sum([loop(points[call % len(points)], out, *arrays) for call in range(count)]))

    run = compiled(calls)
    out = np.empty_like(problem.points[0])
    compile_seconds = seconds_for(lambda: run(problem.points, out, 1, problem.arrays))
    return Peer(out.copy(), compile_seconds, call_timer(lambda count: run(problem.points, out, count, problem.arrays)))
