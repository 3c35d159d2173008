"""Log densities and their derivatives, compiled from text to native code.

>>> import vecfuse
>>> text = '''
... data  y[N]
... param mu
... output lp = -sum((y - mu)^2) / 2
... '''
>>> model = vecfuse.compile(text).bind({"y": [1, 2, 6]})
>>> model.value_and_grad([2.0])
(-8.5, array([3.]))
"""

from vecfuse._core import __version__, strategies
from vecfuse._diagnosis import CrossCheck, Probe
from vecfuse._errors import DataError, Error, ProgramError, UnavailableError, UsageError
from vecfuse._model import Callback, Compiled, Model, Variable, compile  # noqa: A004

__all__ = [
    "Callback",
    "Compiled",
    "CrossCheck",
    "DataError",
    "Error",
    "Model",
    "Probe",
    "ProgramError",
    "UnavailableError",
    "UsageError",
    "Variable",
    "__version__",
    "compile",
    "strategies",
]
