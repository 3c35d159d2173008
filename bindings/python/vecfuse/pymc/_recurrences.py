"""Scans, and PyMC's differential equations."""

import itertools
from collections.abc import Sequence

import numpy as np
import pytensor.tensor as pt
from pymc.ode import DifferentialEquation
from pytensor.graph.basic import Apply
from pytensor.scan.op import Scan

from vecfuse import Value
from vecfuse.pymc._arrays import known, reshape
from vecfuse.pymc._emitter import Tensor, UntranslatableError, is_known, shape_of
from vecfuse.pymc._scope import Binding, Scope, translate


class _Loop:
    """A scan, with one state for each earlier value of an output that it keeps, the oldest first."""

    def __init__(self, op: Scan, scope: Scope, node: Apply) -> None:
        self._op, self._scope = op, scope
        self._taps = [*op.info.mit_sot_in_slices, *op.info.sit_sot_in_slices, *[(-1,)] * op.info.n_untraced_sit_sot]
        self._constants = [scope[each] for each in op.outer_non_seqs(node.inputs)]
        self.lags = [-min(taps) for taps in self._taps]

    def step(self, states: Sequence[Binding], rows: Sequence[Binding]) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Return the next states, the outputs that are no states, and whether the loop ends here."""
        op = self._op
        windows = [states[begin:end] for begin, end in itertools.pairwise([0, *itertools.accumulate(self.lags)])]
        tapped = [window[tap] for window, taps in zip(windows, self._taps, strict=True) for tap in taps]
        inputs = [*rows, *tapped, *self._constants]
        outputs = [each.value for each in self._scope.inline(op.inner_inputs, inputs, op.inner_outputs)]
        newest = [
            *op.inner_mitsot_outs(outputs),
            *op.inner_sitsot_outs(outputs),
            *op.inner_untraced_sit_sot_outs(outputs),
        ]
        later: list[Tensor] = []
        for window, new in zip(windows, newest, strict=True):
            if shape_of(new) != shape_of(window[0].value):
                raise UntranslatableError
            later += [*(each.value for each in window[1:]), new]
        return later, op.inner_nitsot_outs(outputs), outputs[-1] if op.info.as_while else np.array(False)


@translate.register
def _scan(op: Scan, scope: Scope, node: Apply, *operands: Tensor) -> list[Tensor]:
    emitter, loop, steps = scope.emitter, _Loop(op, scope, node), int(known(operands[0])[0])
    buffers = [*op.outer_mitsot(operands), *op.outer_sitsot(operands)]
    lengths = [shape_of(each)[0] - lag for each, lag in zip(buffers, loop.lags, strict=False)]
    if op.info.n_mit_mot or steps == 0 or set(lengths + [int(n) for n in known(*op.outer_nitsot(operands))]) - {steps}:
        raise UntranslatableError
    starts = [emitter.section(each, 0, 0, lag) for each, lag in zip(buffers, loop.lags, strict=False)]
    initial = [
        reshape(emitter.section(each, 0, k, k + 1), shape_of(each)[1:]) for each in starts for k in range(len(each))
    ]
    initial += op.outer_untraced_sit_sot(operands)
    sequences = [scope[each] for each in op.outer_seqs(node.inputs)]
    run = _run_now if is_known(*operands) else _emit_loop
    histories = run(loop, scope, initial, sequences, steps, op.info.as_while)
    newest = [histories[end - 1] for end in itertools.accumulate(loop.lags)]
    traced = [emitter.join([start, history], 0) for start, history in zip(starts, newest, strict=False)]
    return [*traced, *histories[len(initial) :], *(history[-1] for history in newest[len(starts) :])]


def _run_now(
    loop: _Loop, scope: Scope, states: list[Tensor], sequences: list[Binding], steps: int, may_stop: bool
) -> list[Tensor]:
    """Compute a scan of data alone, whose results may yet decide a shape or be a subscript."""
    initial, results = states, []
    for k in range(steps):
        states, outputs, stop = loop.step(list(map(Binding, states)), [Binding(each.value[k]) for each in sequences])
        if not is_known(*states, *outputs, stop):
            return _emit_loop(loop, scope, initial, sequences, steps, may_stop)
        results.append([*states, *outputs])
        if stop:
            break
    return [np.stack(history) for history in zip(*results, strict=True)]


def _emit_loop(
    loop: _Loop, scope: Scope, initial: list[Tensor], sequences: list[Binding], steps: int, may_stop: bool
) -> list[Tensor]:
    if may_stop:
        raise UntranslatableError
    emitter, count = scope.emitter, len(initial)

    def step(*values: Value) -> tuple[Value, ...]:
        rows = [Binding(row, each.varies, each.range) for row, each in zip(values[count:], sequences, strict=False)]
        states, outputs, _ = loop.step([Binding(state, varies=True) for state in values[:count]], rows)
        return tuple(map(emitter.value, [*states, *outputs]))

    starts = tuple(map(emitter.value, initial))
    wholes = tuple(emitter.value(emitter.section(each.value, 0, 0, steps)) for each in sequences)
    with emitter.attempt():
        return list(emitter.builder.scan(step, starts, wholes or emitter.builder.arange(steps)))


@translate.register
def _ode(op: DifferentialEquation, scope: Scope, node: Apply, start: Tensor, _theta: Tensor) -> list[Tensor]:
    emitter = scope.emitter
    inputs = [pt.vector(shape=(op.n_states,)), pt.scalar(), pt.vector(shape=(op.n_theta,))]
    given = op.func(*inputs)
    slopes = pt.stack(given) if isinstance(given, list | tuple) else pt.atleast_1d(given)

    def rate(time: Value, state: Value) -> Value:
        arguments = [Binding(state, varies=True), Binding(time, varies=True), scope[node.inputs[1]]]
        return emitter.value(scope.inline(inputs, arguments, [slopes])[0].value).reshape(op.n_states)

    y0, times = emitter.value(start), emitter.value(np.array(op.times, float))
    with emitter.attempt():
        states = emitter.builder.ode(rate, y0, float(op.t0), times)
    # The second output is for the op's own gradient.
    return [states, np.broadcast_to(np.nan, (op.n_times, op.n_states, op.n_p))]
