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


def call_timer(run: Callable[[int], object]) -> Callable[[], float]:
    """`run(calls)` makes that many calls without returning to Python."""
    calls = 16
    while seconds_for(lambda: run(calls)) < SAMPLE_SECONDS:  # noqa: B023
        calls *= 2
    return lambda: statistics.median(seconds_for(lambda: run(calls)) for _ in range(SAMPLES)) / calls
