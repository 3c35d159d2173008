"""Times calls as fusebench does: the median of many short samples."""

import statistics
import time
from collections.abc import Callable

SAMPLES = 41
SAMPLE_SECONDS = 0.004


def seconds_for(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def calls_for_a_sample(run: Callable[[int], object]) -> int:
    """`run(calls)` makes that many calls without returning to Python."""
    calls = 1
    # The least of three, since one interruption would end the search at samples that time mostly Python.
    while min(seconds_for(lambda: run(calls)) for _ in range(3)) < SAMPLE_SECONDS:  # noqa: B023
        calls *= 2
    return calls


def call_timer(run: Callable[[int], object]) -> Callable[[], float]:
    calls = calls_for_a_sample(run)
    return lambda: statistics.median(seconds_for(lambda: run(calls)) for _ in range(SAMPLES)) / calls
