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

from vecfuse import functions
from vecfuse._builder import Builder
from vecfuse._core import __version__, strategies
from vecfuse._diagnosis import CrossCheck, Probe
from vecfuse._errors import DataError, Error, HostError, ProgramError, StartError, UnavailableError, UsageError
from vecfuse._host import HostFunction, register_function, unregister_function
from vecfuse._model import Callback, Compiled, Model, compile  # noqa: A004
from vecfuse._program import Input, Program
from vecfuse._recurrences import ode, scan
from vecfuse._sample import sample
from vecfuse._value import Operand, Size, Value
from vecfuse._variables import Variable

__all__ = [
    "Builder",
    "Callback",
    "Compiled",
    "CrossCheck",
    "DataError",
    "Error",
    "HostError",
    "HostFunction",
    "Input",
    "Model",
    "Operand",
    "Probe",
    "Program",
    "ProgramError",
    "Size",
    "StartError",
    "UnavailableError",
    "UsageError",
    "Value",
    "Variable",
    "__version__",
    "compile",
    "functions",
    "ode",
    "register_function",
    "sample",
    "scan",
    "strategies",
    "unregister_function",
]
