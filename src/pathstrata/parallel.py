"""Work on several cores. Results never depend on how many are used."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar, cast

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from pathstrata import progress
from pathstrata.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])

_CORES: int = cpu_count()
_MOST_IN_FLIGHT = 8
_VALUES_PER_BLOCK = 2**18
_jobs: ContextVar[int] = ContextVar("jobs", default=_CORES)


@contextmanager
def use_jobs(jobs: int | None) -> Iterator[None]:
    """Use at most this many cores inside the block. None keeps the present limit, at first all cores."""
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {jobs}. Leave it out to use every core.")
    token = _jobs.set(jobs or _jobs.get())
    try:
        # BLAS adds in another order on several threads, and would compete with ours.
        with threadpool_limits(1):
            yield
    finally:
        _jobs.reset(token)


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None) -> list[Result]:
    """Apply a function to each item on threads, and return the results in order."""
    workers = min(_jobs.get(), len(items))
    with progress.step(label, len(items)) as advance:

        def run(item: Item) -> Result:
            with progress.listening(None):
                result = function(item)
            advance()
            return result

        if workers <= 1:
            return [run(item) for item in items]
        with ThreadPoolExecutor(workers, initializer=_jobs.set, initargs=(1,)) as pool:
            return list(pool.map(run, items))


def distribute(function: Callable[[Item], Result], items: Sequence[Item], label: str | None = None) -> list[Result]:
    """`parallel_map` for folds, resamples and permutations. The function returns its work and changes nothing."""
    return parallel_map(function, items, label)


def parallel_stream(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`parallel_map` for items too large to hold at once. Making and using them overlaps with the work."""
    workers = min(_jobs.get(), _MOST_IN_FLIGHT)
    if workers == 1:
        yield from map(function, items)
        return
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers, initializer=_jobs.set, initargs=(1,)) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > workers + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def map_blocks(function: Callable[[slice], Result], count: int, width: int, label: str | None = None) -> list[Result]:
    """Apply a function to slices of `count` rows of `width` values, each slice small enough to stay in cache."""
    size = max(16, _VALUES_PER_BLOCK // max(width, 1))
    blocks = [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]
    return parallel_map(function, blocks, label)


def compiled(function: Function) -> Function:
    """Compile a loop with numba. Sums may be reordered, but NaN and infinity keep their meaning."""
    import numba

    options = {"cache": True, "nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(Function, numba.njit(**options)(function))
