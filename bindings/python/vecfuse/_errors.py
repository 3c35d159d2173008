"""One exception for each kind of the library's errors."""


class Error(Exception):
    """The base of all that vecfuse raises. The message names the cause."""


class ProgramError(Error, ValueError):
    """The program's text or construction is wrong, or the program is too large."""


class DataError(Error, ValueError):
    """The data or the parameter values do not fit the program."""


class UsageError(Error, ValueError):
    """A call's arguments are wrong."""


class UnavailableError(Error, RuntimeError):
    """This build or this machine cannot do what was asked."""


class HostError(Error, RuntimeError):
    """A function from `register_function` failed in this call. What it raised is the `__cause__`."""


class StartError(Error):
    """A sampler found no point at which the log density and its gradient are finite."""
