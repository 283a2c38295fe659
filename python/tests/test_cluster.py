"""Jobs on a real Dask cluster on loopback."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from statemill import life, markov, sweep, sync


@pytest.fixture(scope="module")
def client() -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_every_job_gives_the_answer_of_one_machine(client: Client) -> None:
    matrix = [[0.5, 0.25, 0.25], [0, 1, 0], [0, 0, 1]]
    few = range(5, 200_000)
    for job in [
        lambda client: sync.census(states=6, up_to="states-and-letters", client=client),
        lambda client: life.search(40, root="k_statemill", first=7, client=client),
        lambda client: sync.sample(9, 5, seed=1, client=client),
        lambda client: markov.simulate(
            matrix, start=0, target=1, rewards=[0.1, 0, 0], seed=1, client=client
        ),
        lambda client: markov.simulate(
            matrix, start=0, target=1, precision=0.01, seed=1, client=client
        ),
        lambda client: sweep.histogram(
            "x * 1e-5f", inputs=few, mean=True, distinct=True, range="auto", client=client
        ),
        lambda client: sweep.compare("x / 7", "x * 9363 >> 16", inputs=few, client=client),
        lambda client: sweep.error("1.0f / x", reference="1.0 / x", inputs=few, client=client),
    ]:
        assert job(client) == job(None)


def test_files_travel_and_outputs_are_saved_here(
    client: Client, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # The workers stay in the old folder.
    monkeypatch.chdir(tmp_path)
    Path("chain.csv").write_text("from,to,p\na,b,1\nb,b,1\n")
    result = markov.simulate(
        "chain.csv", start="a", target="b", trials=99, csv="steps.csv", client=client
    )
    assert result.hits == 99
    assert "1,1,99," in Path("steps.csv").read_text()
    with pytest.raises(ValueError, match="1 to 11"):
        sync.census(12, client=client)


def test_a_job_survives_a_killed_worker(client: Client) -> None:
    pids = client.run(os.getpid)
    with ThreadPoolExecutor() as pool:
        job = pool.submit(sync.census, 7, client=client, shards=64, device="cpu")
        # A worker that holds a finished shard as well as the job has something to lose.
        while not (
            victims := [worker for worker, keys in client.has_what().items() if len(keys) > 1]
        ):
            time.sleep(0.01)
        assert not job.done()
        os.kill(pids[victims[0]], signal.SIGKILL)
        assert job.result() == sync.census(7)
