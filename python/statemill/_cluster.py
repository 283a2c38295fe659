"""Shards on a Dask cluster, which schedules and retries them. The library cuts and merges them."""

from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from ._call import Call, Progress

if TYPE_CHECKING:
    from distributed import Client as Client
    from distributed import Future
else:
    Client = Any

_RETRIES = 3
_WAIT_SECONDS = 0.1


def of(
    client: Client | None, shards: int | None, part: Callable[..., str], *inputs: object
) -> "Cluster | None":
    """The cluster of `client`, if there is one. Its workers call `part(call, order, *inputs)`."""
    if shards is not None and shards < 1:
        raise ValueError("a job needs at least 1 shard")
    return None if client is None else Cluster(client, shards, part, inputs)


class Cluster:
    """The native code calls its methods."""

    def __init__(
        self, client: Client, shards: int | None, part: Callable[..., str], inputs: tuple[Any, ...]
    ) -> None:
        self.settings: dict[str, Any] = {}
        self._client = client
        self._shards = shards
        self._part = part
        self._inputs = inputs
        self._futures: list[Future[Any]] = []
        self._done: SimpleQueue[Future[Any]] = SimpleQueue()
        self._warnings: set[str] = set()

    def size(self) -> tuple[int, int | None]:
        """The threads of all workers, and the shards that the user asked for."""
        return sum(self._client.nthreads().values()), self._shards

    def start(self, job: str, shares: list[str]) -> None:
        # A worker runs one shard on each of its threads, unless there is only one.
        settings = self.settings if len(shares) == 1 else {"threads": 1} | self.settings
        parcel = _Parcel(self._part, job, self._inputs, settings)
        self._futures = [self._client.submit(_unchanged, parcel, pure=False)]
        shards = self._client.map(
            _count,
            shares,
            parcel=self._futures[0],
            key=self._part.__name__.replace("_", "-"),
            retries=_RETRIES,
            pure=False,
        )
        self._futures += shards
        for shard in shards:
            shard.add_done_callback(self._done.put)

    def finished(self) -> tuple[list[str], list[str]]:
        """Waits a moment, and returns the parts and the warnings that are new."""
        try:
            done = [self._done.get(timeout=_WAIT_SECONDS)]
        except Empty:
            return [], []
        done += [self._done.get() for _ in range(self._done.qsize())]
        results = self._client.gather(done)
        new = {warning for _, warnings in results for warning in warnings} - self._warnings
        self._warnings |= new
        return [part for part, _ in results], sorted(new)

    def stop(self) -> None:
        self._client.cancel(self._futures)


class _Parcel:
    """Dask takes a dataclass apart in search of tasks, and leaves this whole."""

    def __init__(
        self, part: Callable[..., str], job: str, inputs: tuple[Any, ...], settings: Any
    ) -> None:
        self.part = part
        self.job = job
        self.inputs = inputs
        self.settings = settings


def _unchanged(parcel: _Parcel) -> _Parcel:
    """As a task's result, the job travels to each worker once, and outlives any of them."""
    return parcel


class _WorkerCall(Call):
    """Keeps its warnings for the client, and ends when the scheduler no longer wants it."""

    def __init__(self, settings: Any) -> None:
        from distributed import get_worker

        super().__init__(settings)
        self.warnings: list[str] = []
        worker = get_worker()
        self._task = worker.state.tasks[worker.get_current_task()]

    def warn(self, message: str) -> None:
        self.warnings.append(message)

    def watch(self, progress: Progress | None) -> None:
        # Dask cannot stop a task that is running. It only marks it.
        if self._task.state == "cancelled":
            raise RuntimeError("the shard was cancelled")


def _count(share: str, parcel: _Parcel) -> tuple[str, list[str]]:
    call = _WorkerCall(parcel.settings)
    try:
        return parcel.part(call, (parcel.job, share), *parcel.inputs), call.warnings
    except (Exception, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as panic:
        # The client would wait for ever for one that is no Exception, as Rust's panics are.
        raise RuntimeError(f"a shard failed: {panic}") from None
