"""A Dask cluster as joblib's back end. Each large array is sent to it once, however many steps use it."""

import hashlib
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from pathstrata.errors import InputError, listing

try:
    import cloudpickle
    import dask
    from distributed import Client, KilledWorker
except ImportError:
    raise InputError("--scheduler needs Dask. Install pathstrata with its extra: pip install '.[dask]'.") from None

_SECONDS_TO_CONNECT = 10
_SECONDS_FOR_A_WORKER = 120
_LARGE_BYTES = 2**18


class Cluster:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._sent: dict[str, Any] = {}

    def map(self, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
        arrays: list[Any] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < _LARGE_BYTES:
                return True
            arrays.append(self._send(buffer.raw()))
            return False

        code = self._send(memoryview(cloudpickle.dumps(function, protocol=5, buffer_callback=stays_inside)))
        try:
            with parallel_config("dask", client=self._client) as config:
                # joblib would run the tasks in this process whenever the cluster is down to one thread.
                config["backend"].effective_n_jobs = lambda _: 2
                pool = Parallel(2, return_as="generator", pre_dispatch="all", batch_size=1)
                yield from pool(delayed(_run)(code, arrays, item) for item in items)
        except KilledWorker as error:
            raise InputError(
                "The same task ended several Dask workers, probably for want of memory. Give each worker more "
                "memory or fewer threads, or leave out --scheduler."
            ) from error

    def _send(self, data: memoryview) -> Any:
        # As a task's result and not scattered, so that the scheduler can restore what a lost worker held.
        key = f"pathstrata-{hashlib.sha256(data).hexdigest()}"
        if key not in self._sent:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}):
                self._sent[key] = self._client.submit(bytes, data.tobytes(), key=key)
        return self._sent[key]


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    """Refuse, before any work, a cluster that could not give the same results."""
    try:
        client = Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address!r}. Give the address that `dask scheduler` prints, such as "
            "tcp://127.0.0.1:8786."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError:
            raise InputError(f"The scheduler at {address} has no worker. Start one: dask worker {address}") from None
        ours, theirs = version("pathstrata"), client.run(version, "pathstrata", on_error="return")
        if others := [worker for worker, found in theirs.items() if found != ours]:
            raise InputError(f"The Dask workers {listing(others)} lack pathstrata {ours}. Install that version there.")
        yield Cluster(client)


def _run(code: bytes, arrays: list[bytes], item: Any) -> Any:
    import scipy.linalg  # noqa: F401  As in `use_jobs`.

    function = pickle.loads(code, buffers=arrays)
    threadpool_limits(1)  # not undone afterwards, as another task of this worker may still be running
    return function(item)
