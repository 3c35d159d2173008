"""What a model's diagnoses return."""

from dataclasses import dataclass

from vecfuse._arrays import Doubles


@dataclass(frozen=True)
class Probe:
    """A named value, and the objective's derivative by it, which is None if the first output is an array."""

    value: float | Doubles
    adjoint: float | Doubles | None


@dataclass(frozen=True)
class CrossCheck:
    """Whether all strategies agree, and the gradient is finite and agrees with finite differences.

    `worst_parameter` is the element furthest from its finite difference, such as `alpha[3]`, or empty if none was
    compared. `text` is the whole report, for people.
    """

    passed: bool
    worst_parameter: str
    text: str

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.text
