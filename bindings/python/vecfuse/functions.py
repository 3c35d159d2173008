"""Every function of the language by its name in text, for a builder's values.

>>> import vecfuse
>>> from vecfuse.functions import normal_lpdf
>>> b = vecfuse.Builder()
>>> normal_lpdf(b.data("y", "N"), b.param("mu"), 1)
<vecfuse.Value of shape [N]>
"""

import typing as _typing

from vecfuse import _core, _operations, _value

__all__ = sorted({name for name, _ in _core.functions()})


class _Function(_typing.Protocol):
    def __call__(self, *operands: _value.Operand, axis: _value.Axes = None, keepdims: bool = False) -> _value.Value: ...


def __dir__() -> list[str]:
    return list(__all__)


def __getattr__(name: str) -> _Function:
    forms = [f"{name}({parameters})" for known, parameters in _core.functions() if known == name]
    if not forms:
        raise AttributeError(f"the language has no function '{name}'")

    def function(*operands: _value.Operand, axis: _value.Axes = None, keepdims: bool = False) -> _value.Value:
        return _operations.call_as_text(_operations.graph_of(operands), name, operands, axis, keepdims)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = " or ".join(forms)
    globals()[name] = function
    return function
