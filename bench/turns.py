"""Times Python statements side by side."""

import statistics
import timeit
from collections.abc import Sequence
from typing import Any

Names = dict[str, Any]
Runner = tuple[str, Names]  # a statement, and what its names mean


def microseconds(
    runners: Sequence[Runner], turns: int = 9, turn_seconds: float = 0.01
) -> list[float]:
    """The median over turns, which the runners take in rotation."""
    timers = [timeit.Timer(statement, globals=names) for statement, names in runners]
    counts = [1 + int(turn_seconds / min(timer.repeat(2, 1))) for timer in timers]
    pairs = list(zip(timers, counts, strict=True))
    taken = [[timer.timeit(count) / count for timer, count in pairs] for _ in range(turns)]
    return [1e6 * statistics.median(times) for times in zip(*taken, strict=True)]
