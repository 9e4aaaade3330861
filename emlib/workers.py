"""Sums over blocks of rows, shared among threads.

The blocks, and the order in which they are added, do not depend on the number of threads. So
neither does any digit of a result.
"""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import Any, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")

MOST = 4  # Python runs in one thread at a time between numpy's calls, which limits the gain
SHARE = 4  # the fewest blocks that repay starting a thread
NARROW = 50  # with more columns than this, BLAS shares out each product itself


def threads() -> int:
    """The cores at hand, up to `MOST`, and to ``OMP_NUM_THREADS`` if that is set."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(MOST, cores or 1, int(asked) if asked.isdecimal() else MOST))


def each(work: Callable[[Part], Result], parts: Iterable[Part], width: int = 1) -> Iterable[Result]:
    """`map`, on several threads if the parts are many and have few columns, `width`."""
    parts = list(parts)
    count = min(threads(), len(parts) // SHARE) if len(parts) >= 2 * SHARE else 1
    if count == 1 or width > NARROW:
        return map(work, parts)
    results: dict[int, Result] = {}
    waiting = iter(range(len(parts)))

    def serve() -> None:
        try:
            for i in waiting:
                results[i] = work(parts[i])
        finally:
            list(waiting)  # use it up, so that an error or an interrupt stops the others

    with ThreadPoolExecutor(count - 1) as pool:
        # The context carries numpy's error settings.
        helpers = [pool.submit(copy_context().run, serve) for _ in range(count - 1)]
        serve()
    for helper in helpers:
        helper.result()
    return [results[i] for i in range(len(parts))]


def add(terms: Iterable[tuple]) -> list[Any]:
    """The sum of each entry of some tuples, of which there must be at least one.

    Examples
    --------
    >>> add((1, x, x * x) for x in [1, 2, 3])
    [3, 6, 14]
    """
    terms = iter(terms)
    sums = list(next(terms))
    for term in terms:
        sums = [a + b for a, b in zip(sums, term, strict=True)]
    return sums


def total(work: Callable[[Part], tuple], parts: Iterable[Part], width: int = 1) -> list[Any]:
    """The sum over the parts of each thing that `work` returns."""
    return add(each(work, parts, width))
