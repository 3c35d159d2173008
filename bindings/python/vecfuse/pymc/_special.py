"""Functions of PyTensor's and PyMC's that the library lacks, composed from those that it has."""

import math
from functools import reduce
from typing import Any

from numpy.polynomial import Polynomial

from vecfuse import Value
from vecfuse import functions as f

# Soon after this, erfc underflows.
_FAR_TAIL = 25.0
# Where the two series of the Bessel function meet, and the terms that each needs there for the last digit.
_DEBYE_RADIUS, _POWERS, _DEBYE_TERMS = 50, 60, 10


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
    """Return I(order, x) exp(-x), for an order and an x from 0."""
    radius = f.sqrt(order * order + x * x)
    return f.select(radius < _DEBYE_RADIUS, _bessel_by_powers(order, x), _bessel_by_debye(order, x, radius))


def _bessel_by_powers(order: Value, x: Value) -> Value:
    square = x * x / 4
    series = square / (_POWERS * (_POWERS + order)) + 1
    for k in range(_POWERS - 1, 0, -1):
        series = series * square * (1 / (k * (k + order))) + 1
    return series * (x / 2) ** order * f.exp(-x - f.lgamma(order + 1))


def _bessel_by_debye(order: Value, x: Value, radius: Value) -> Value:
    """The uniform asymptotic expansion, in powers of the radius instead of the order, so that it serves order 0."""
    p = Polynomial([0, 1])
    polynomials = [Polynomial([1])]
    for _ in range(_DEBYE_TERMS):
        polynomials.append(
            p**2 * (1 - p**2) * polynomials[-1].deriv() / 2 + ((1 - 5 * p**2) * polynomials[-1]).integ() / 8
        )
    square = (order / radius) ** 2
    series = _horner([_horner(u.coef[k::2].tolist(), square) for k, u in enumerate(polynomials)], 1 / radius)
    return series * f.exp(order * (order / (radius + x) - f.asinh(order / x))) / f.sqrt(2 * math.pi * radius)


def _horner(coefficients: list[Any], x: Value) -> Value:
    result: Value = reduce(lambda total, coefficient: total * x + coefficient, coefficients[::-1])
    return result


def scaled_bessel_i_of_any(order: int, x: Value) -> Value:
    # Unlike `abs`, this has a slope at 0.
    sign = f.select(x < 0, -1, 1)
    return scaled_bessel_i(0 * sign + order, sign * x) * (sign if order % 2 else 1)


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
