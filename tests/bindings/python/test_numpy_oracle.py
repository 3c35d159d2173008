"""Random expressions, built once of a builder's values and once of ndarrays, must agree in shape, value and slope."""

import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import vecfuse

SEEDS = range(int(os.environ.get("VECFUSE_SEEDS", "80")))
# Axes are unrolled up to 8, or 16 beside long ones.
LENGTHS = [0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 8, 9, 17]
MOST_ELEMENTS = 700
STEP = 1e-6


class Twin:
    """One thing as the builder has it, and as NumPy has it at the point and a step to either side."""

    def __init__(self, built, plain):
        self.built = built
        self.plain = plain

    @property
    def sizes(self):
        return [Twin(size, [length] * 3) for size, length in zip(self.built.shape, self.shape, strict=True)]

    @property
    def shape(self):
        return np.shape(self.plain[0])

    @property
    def ndim(self):
        return len(self.shape)


def both(function, *arguments, **options):
    """Call a function on each side of the twins, which may stand in lists, tuples and slices."""

    def side(thing, pick):
        if isinstance(thing, Twin):
            return pick(thing)
        if isinstance(thing, slice):
            return slice(*side([thing.start, thing.stop, thing.step], pick))
        return type(thing)(side(part, pick) for part in thing) if isinstance(thing, list | tuple) else thing

    plain = [function(*side(arguments, lambda twin, k=k: twin.plain[k]), **options) for k in range(3)]
    return Twin(function(*side(arguments, lambda twin: twin.built), **options), plain)


def length(size):
    return size.plain[0] if isinstance(size, Twin) else size


class RandomProgram:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)
        self.builder = vecfuse.Builder()
        self.data, self.point, self.direction = {}, {}, {}
        self.has_empty_axes = seed % 5 == 0

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, probability):
        return self.random.random() < probability

    def name(self):
        return f"n{len(self.data) + len(self.point)}"

    def size(self, most=17):
        number = self.pick([number for number in LENGTHS[not self.has_empty_axes :] if number <= most])
        if self.chance(0.5):
            return Twin(number, [number] * 3)
        self.data[f"N{number}"] = number
        return Twin(self.builder.size(f"N{number}"), [number] * 3)

    def sizes(self, most):
        while True:
            sizes = [self.size() for _ in range(self.random.integers(most + 1))]
            if np.prod([length(size) for size in sizes]) < 5**most:
                return sizes

    def thinned(self, sizes):
        """Return a shape that broadcasts to this one."""
        rest = sizes[self.random.integers(len(sizes) + 1) if self.chance(0.4) else 0 :]
        return [Twin(1, [1] * 3) if self.chance(0.3) else size for size in rest]

    def leaf(self, sizes, may_be_constant=True):
        name, shape = self.name(), [size.built for size in sizes]
        numbers = self.random.uniform(-1.5, 1.5, [length(size) for size in sizes])
        if may_be_constant and all(isinstance(size, int) for size in shape) and self.chance(0.3):
            return Twin(numbers, [numbers] * 3)
        if self.chance(0.3):
            self.data[name] = (
                np.asfortranarray(numbers).reshape(numbers.shape) if self.chance(0.5) else numbers.tolist()
            )
            return Twin(self.builder.data(name, shape), [numbers] * 3)
        self.point[name], self.direction[name] = numbers, self.random.uniform(-1, 1, numbers.shape)
        built = self.builder.param(name, shape, by_columns=len(shape) > 1 and self.chance(0.3))
        return Twin(built, [numbers + step * self.direction[name] for step in (0, STEP, -STEP)])

    def axis(self, rank):
        return int(self.random.integers(-rank, rank))

    def axes(self, rank, count):
        return tuple(int(axis) - rank * self.chance(0.5) for axis in self.random.permutation(rank)[:count])

    def index(self, sizes, into):
        shape = [size.built for size in sizes]
        positions = self.random.integers(length(into), size=[length(size) for size in sizes])
        if all(isinstance(size, int) for size in shape) and self.chance(0.6):
            positions = positions - length(into) * self.random.integers(2, size=positions.shape)
            return positions.tolist() if positions.size > 0 and self.chance(0.5) else positions
        name, start = self.name(), int(self.random.integers(2))
        self.data[name] = positions + start
        if self.chance(0.3):
            return Twin(self.builder.data(name, shape) - start, [positions] * 3)
        return Twin(self.builder.index(name, shape, into.built, start=start), [positions] * 3)

    def position(self, number, size):
        """Return one of the ways to write a position."""
        back = length(size) - number
        return self.pick([number, both(lambda size: size - back, size), -back if back > 0 else number])

    def range(self, size):
        low, high = sorted(int(bound) for bound in self.random.integers(length(size) + 1, size=2))
        if low == high and not self.has_empty_axes:
            low, high = 0, length(size)
        step = self.pick([None, None, 1, 2, 3, -1, -2])
        if step is not None and step < 0 and low < high:
            begin = None if high == length(size) else self.position(high - 1, size)
            return slice(begin, None if low == 0 else self.position(low - 1, size), step)
        end = None if high == length(size) and self.chance(0.5) else self.position(high, size)
        return slice(None if low == 0 and self.chance(0.5) else self.position(low, size), end, step and abs(step))

    def subscript(self, a):
        of_indices, gathers = self.sizes(2) or self.sizes(1), self.pick([0, 0.4, 0.6])

        def item(size):
            if length(size) > 0 and self.chance(gathers):
                return self.index(self.thinned(of_indices), size)
            if length(size) > 0 and self.chance(0.25):
                return self.position(int(self.random.integers(length(size))), size)
            return slice(None) if self.chance(0.4) else self.range(size)

        items = [item(size) for size in a.sizes]
        if self.chance(0.35):
            begin = self.random.integers(len(items) + 1)
            items[begin : begin + self.random.integers(3)] = [...]
        elif self.chance(0.2):
            items = items[:-1]
        while self.chance(0.25):
            items.insert(self.random.integers(len(items) + 1), None)
        if a.ndim + len(of_indices) + sum(item is None for item in items) > 8:
            items = [item for item in items if item is not None]
        return both(lambda a, items: np.asarray(a)[items] if np.isscalar(a) else a[items], a, tuple(items))

    def elementwise(self, a):
        stretched = [self.size() if size.built == 1 and self.chance(0.5) else size for size in a.sizes]
        b = self.leaf(self.thinned([*self.sizes(1), *stretched] if self.chance(0.3) else stretched))
        function = self.pick(
            [
                np.add,
                np.logaddexp,
                np.maximum,
                lambda a, b: np.sin(a) * b,
                lambda a, b: a - np.tanh(b),
                lambda a, b: a / (1 + b**2),
                lambda a, b: np.where((a < b) | ~(b > -1), a, -b),
                lambda a, b: np.clip(a, b, 1),
            ]
        )
        return both(function, *self.pick([(a, b), (b, a)]))

    def with_itself(self, a):
        return both(lambda a, total: np.sin(a - total) * a, a, self.reduce(a, keepdims=True))

    def reduce(self, a, keepdims=False):
        functions = [np.sum, lambda a, **options: np.prod(1 + np.sin(a) / 8, **options)]
        if 0 not in a.shape:
            functions += [np.mean, np.max, np.min, np.var, np.logaddexp.reduce]
        choices = [None, self.axes(a.ndim, self.random.integers(3))]
        axis = self.pick(choices + [self.axis(a.ndim) for _ in range(3 if a.ndim else 0)])
        return both(self.pick(functions), a, axis=axis, keepdims=keepdims or self.chance(0.3))

    def along(self, a):
        if a.ndim == 0 or self.chance(0.15):
            return both(np.cumsum, a)
        axis = self.axis(a.ndim)
        if a.shape[axis] == 0:
            return both(self.pick([np.cumsum, np.flip]), a, axis=axis)
        if self.chance(0.25):
            return both(np.take, a, self.index(self.sizes(2), a.sizes[axis]), axis=axis)
        return both(self.pick([np.cumsum, np.cumsum, np.diff, np.flip]), a, axis=axis)

    def product(self, a):
        if a.ndim == 0 or self.chance(0.1):
            return both(np.outer, a, self.leaf(self.sizes(1)))
        batch = self.thinned([*self.sizes(1), *a.sizes[:-2]])
        if self.chance(0.5):
            b = self.leaf([a.sizes[-1]] if self.chance(0.3) else [*batch, a.sizes[-1], self.size()])
            return both(np.dot if b.ndim < 3 and self.chance(0.3) else np.matmul, a, b)
        inner = a.sizes[-min(a.ndim, 2)]
        return both(lambda b, a: b @ a, self.leaf([inner] if self.chance(0.3) else [*batch, self.size(), inner]), a)

    def move_axes(self, a):
        if a.ndim == 0:
            return both(np.transpose, a)
        count = self.random.integers(a.ndim + 1)
        function, *arguments = self.pick(
            [
                (lambda a: a.T,),
                (np.transpose, self.axes(a.ndim, a.ndim)),
                (np.swapaxes, self.axis(a.ndim), self.axis(a.ndim)),
                (np.moveaxis, self.axes(a.ndim, count), self.axes(a.ndim, count)),
            ]
        )
        return both(function, a, *arguments)

    def reshape(self, a):
        sizes = [a.sizes[axis] for axis in self.random.permutation(a.ndim)]
        if len(sizes) > 1 and self.chance(0.6):
            sizes[:2] = [both(lambda m, n: m * n, *sizes[:2]) if 0 in a.shape or self.chance(0.5) else -1]
        ones = tuple(axis for axis, size in enumerate(a.built.shape) if size == 1)
        function, argument = self.pick(
            [
                (np.reshape, sizes),
                (np.reshape, sizes[::-1]),
                (np.expand_dims, self.axes(a.ndim + 2, 2) if self.chance(0.3) else self.axis(a.ndim + 1)),
                (np.squeeze, ones),
                (np.broadcast_to, [*self.sizes(1), *(self.size() if s.built == 1 else s for s in a.sizes)]),
            ]
        )
        return both(function, a, argument)

    def join(self, a):
        parts = [a, both(np.cos, a)][: self.random.integers(1, 3)]
        if a.ndim == 0 or self.chance(0.4):
            return both(np.stack, [self.leaf(a.sizes), *parts], axis=self.axis(a.ndim + 1))
        axis, sizes = self.axis(a.ndim), a.sizes
        sizes[axis] = self.size()
        parts.insert(self.random.integers(len(parts) + 1), self.leaf(sizes))
        return both(np.concatenate, parts, axis=None if self.chance(0.1) else axis)

    def subscripts(self):
        """Return subscripts of one array, which has enough axes for slices to part the indices."""
        a = self.leaf([self.size(5) for _ in range(self.random.integers(3, 6))], may_be_constant=False)
        return [self.subscript(a) for _ in range(10)]

    def expressions(self):
        steps = [self.subscript] * 4 + [self.elementwise] * 2 + [self.with_itself, self.reduce, self.along]
        steps += [self.product, self.move_axes, self.reshape, self.join]
        results = []
        while len(results) < 10:
            a = self.leaf([self.size(), *(self.sizes(3) or self.sizes(3))], may_be_constant=False)
            for _ in range(6):
                a = self.pick(steps)(a)
                results.append(a)
                if (a.ndim == 0 and self.chance(0.7)) or a.ndim > 4 or np.prod(np.maximum(a.shape, 1)) > MOST_ELEMENTS:
                    break
        return results


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("make", [RandomProgram.expressions, RandomProgram.subscripts])
def test_a_random_program(make, seed):
    made = RandomProgram(seed)
    results = make(made)
    for number, result in enumerate(results):
        made.builder.output(f"out{number}", result.built)
    program = made.builder.build()

    models = [vecfuse.compile(program, strategy=strategy).bind(made.data) for strategy in ("arena", "loops")]
    x, direction = models[0].flatten(made.point), models[0].flatten(made.direction)
    for number, result in enumerate(results):
        name, (value, above, below) = f"out{number}", result.plain
        cotangent = made.random.uniform(-1, 1, result.shape)
        scale = 1 + np.max(np.abs(value), initial=0)
        for model in models:
            found, tangent = model.jvp(x, direction, name)
            message = f"{name} on {model.strategy}"
            assert np.shape(found) == model.outputs[number].shape == result.shape, message
            assert_allclose(found, value, rtol=0, atol=1e-11 * scale, err_msg=message)
            assert_allclose(tangent, (above - below) / (2 * STEP), rtol=1e-5, atol=1e-6 * scale, err_msg=message)
            product = model.vjp(x, cotangent, name) @ direction
            assert_allclose(product, np.sum(cotangent * tangent), rtol=1e-9, atol=1e-9 * scale, err_msg=message)

    for copy in program.to_text(), pickle.loads(pickle.dumps(program)):
        model = vecfuse.compile(copy, strategy="arena").bind(made.data)
        for output in model.outputs[-3:]:
            assert_array_equal(model.value(x, output.name), models[0].value(x, output.name), strict=True)


@pytest.mark.parametrize("seed", range(4))
def test_shapes_are_refused_just_where_numpy_refuses_them(seed):
    random = np.random.default_rng(seed)
    items = [0, -2, 2, None, ..., slice(None), [0, 1], [[0], [-1]], [1, 0, 2], [-3]]
    outcomes = []
    for _ in range(400):
        a, b = (np.ones(random.integers(1, 4, size=random.integers(4))) for _ in range(2))
        axis = int(random.integers(-4, 4))
        chosen = tuple(items[k] for k in random.integers(len(items), size=random.integers(4)))
        functions = [
            np.add,
            np.matmul,
            lambda a, b: np.broadcast_to(a, b.shape),
            lambda a, b: a.reshape(-1, *b.shape),
            lambda a, b, axis=axis: np.stack([a, b], axis),
            lambda a, b, axis=axis: np.concatenate([a[..., None], b[..., None]], axis),
            lambda a, _, axis=axis: np.expand_dims(a, axis),
            lambda a, _, axis=axis: a[None].squeeze(axis),
            lambda a, _, axis=axis: a[None].sum((0, axis)),
            lambda a, _, chosen=chosen: a[chosen],
        ]
        function = functions[random.integers(len(functions))]
        builder = vecfuse.Builder()
        values = builder.data("a", a.shape), builder.param("b", b.shape)
        try:
            shape = function(a, b).shape
        except (ValueError, IndexError):
            outcomes.append(False)
            with pytest.raises(vecfuse.ProgramError):
                function(*values)
        else:
            outcomes.append(True)
            assert function(*values).shape == shape
    assert 0.2 < np.mean(outcomes) < 0.8
