"""Functions of PyTensor's and PyMC's that the library lacks, composed from those that it has."""

import math

import numpy as np

from vecfuse import Value
from vecfuse import functions as f

# Soon after this, erfc underflows.
_FAR_TAIL = 25.0


def truncate(x: Value) -> Value:
    return f.sign(x) * f.floor(abs(x))


def round_half_to_even(x: Value) -> Value:
    down = f.floor(x)
    return down + ((x - down > 0.5) | ((x - down == 0.5) & (down != 2 * f.floor(down / 2))))


def round_half_away(x: Value) -> Value:
    down = f.floor(abs(x))
    return f.sign(x) * (down + (abs(x) - down >= 0.5))


def gamma(x: Value) -> Value:
    return f.select((x < 0) & (f.floor(x) != 2 * f.floor(x / 2)), -1, 1) * f.exp(f.lgamma(x))


def erfinv(x: Value) -> Value:
    y = f.select(x < 0, f.ndtri((1 + x) / 2), -f.ndtri((1 - x) / 2)) / math.sqrt(2)
    # Near 0, `1 + x` has lost digits, which a step of Newton's method restores.
    return f.select(abs(x) < 0.5, y - (f.erf(y) - x) * f.exp(y * y) * (math.sqrt(math.pi) / 2), y)


def scaled_bessel_i(order: Value, x: Value) -> Value:
    """Sum the power series of I(order, x) exp(-x), for an order and an x from 0.

    The terms are a bell curve around `peak`. Where that is wide, every few terms give the sum to the last digit.
    """
    peak = (f.sqrt(order * order + x * x) - order) / 2
    stride = abs(1 + f.floor(f.sqrt(peak * (peak + order) / (2 * peak + order + 1e-300)) / 5))
    k = f.max(f.floor(peak) - 44 * stride, 0)[..., None] + stride[..., None] * np.arange(96.0)
    half = x[..., None] / 2
    return stride * f.exp(f.gamma_lpdf(half, k + 1, 1) + f.gamma_lpdf(half, k + order[..., None] + 1, 1)).sum(-1)


def scaled_bessel_i_of_any(order: int, x: Value) -> Value:
    return scaled_bessel_i(f.select(x == x, order, math.nan), abs(x)) * (f.select(x < 0, -1, 1) if order % 2 else 1)


def _scaled_tail(x: Value) -> Value:
    """Return erfcx(x) from `_FAR_TAIL` on, by its asymptotic series."""
    inverse = 1 / x
    step = inverse * inverse / 2
    series = 1 - 11 * step
    for odd in range(9, 0, -2):
        series = 1 - odd * step * series
    return series * inverse / math.sqrt(math.pi)


def log_normal_interval(lower: Value, upper: Value) -> Value:
    """Return the log probability of an interval under the standard normal, which is mirrored into the upper tail."""
    near, far = f.max(lower, -upper) * math.sqrt(0.5), f.max(upper, -lower) * math.sqrt(0.5)
    scaled = _scaled_tail(near) * (1 - _scaled_tail(far) / _scaled_tail(near) * f.exp(near * near - far * far))
    is_far = near > _FAR_TAIL
    return f.log(f.select(is_far, scaled, f.erfc(near) - f.erfc(far)) / 2) - f.select(is_far, near * near, 0)
