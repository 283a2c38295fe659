"""Checkpoints, retries and Ctrl-C on a real Dask cluster on loopback."""

import _thread
import json
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from distributed import Client, LocalCluster, Worker

from statemill import _cluster, sync


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def running(client: Client) -> int:
    def count(dask_worker: Worker) -> int:
        return len(dask_worker.active_threads)

    return sum(client.run(count).values())


def interrupt_once(condition: Callable[[], object]) -> None:
    def wait() -> None:
        while not condition():
            time.sleep(0.01)
        _thread.interrupt_main()

    threading.Thread(target=wait, daemon=True).start()


def test_ctrl_c_stops_the_workers(client: Client) -> None:
    interrupt_once(lambda: running(client) == 2)
    with pytest.raises(KeyboardInterrupt):
        sync.sample(16, 1e15, client=client, device="cpu")
    # Each shard would take years.
    assert sync.census(3, client=client).total == 74
    while running(client):
        time.sleep(0.01)


def test_a_cluster_finishes_a_checkpoint_and_writes_the_same_files(
    client: Client, tmp_path: Path
) -> None:
    saved = tmp_path / "saved"
    job = {"states": 16, "count": 2e6, "seed": 1, "device": "cpu"}
    interrupt_once(saved.exists)
    with pytest.raises(KeyboardInterrupt):
        sync.sample(**job, threads=1, checkpoint=saved)
    with pytest.raises(ValueError, match="another job"):
        sync.sample(15, client=client, checkpoint=saved)
    there = sync.sample(**job, client=client, checkpoint=saved, plot=tmp_path / "there.svg")
    assert json.loads(saved.read_text())["contents"]["is_finished"]
    assert there == sync.sample(**job, plot=tmp_path / "here.svg")
    assert (tmp_path / "there.svg").read_bytes() == (tmp_path / "here.svg").read_bytes()


def test_outputs_are_checked_before_the_start(client: Client, tmp_path: Path) -> None:
    with pytest.raises(ValueError, match="must end in"):
        sync.sample(16, 1e15, client=client, plot=tmp_path / "plot.pdf")


def test_a_shard_that_fails_is_tried_again(client: Client) -> None:
    def fail_once() -> None:
        def start(self: object, settings: object) -> None:
            _cluster._WorkerCall.__init__ = original
            raise OSError("a passing fault")

        original = _cluster._WorkerCall.__init__
        _cluster._WorkerCall.__init__ = start

    client.run(fail_once)
    assert sync.census(4, client=client) == sync.census(4)
