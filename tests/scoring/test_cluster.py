"""Shards on a real cluster, on the loopback address."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster, Security

import losscli
from losscli.scoring import cluster as cluster_module

# The first worker to score a row ends itself; the task is then run again on another.
DYING_PLUGIN = """
import os
import losscli

@losscli.register
class Fatal(losscli.ResidualLoss):
    name = "fatal"
    formula = "|r|"

    def of_residual(self, r):
        if not os.path.exists({marker!r}):
            open({marker!r}, "w").close()
            os._exit(1)
        return abs(r)
"""


LOOPBACK = "127.0.0.1:0"  # with any free port


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=LOOPBACK) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def frame():
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(90, 2)), columns=["y", "pred"])
    frame = frame.assign(id=[f"k{i}" for i in range(90)], site=random.choice(list("abc"), 90))
    for folder in "pt":
        Path(folder).mkdir()
    for number, shard in enumerate([frame[:40], frame[:0], frame[40:45], frame[45:]]):
        shard[["id", "pred"]].to_csv(f"p/{number}.csv", index=False)
        shard[["site", "y", "id"]][::-1].to_parquet(f"t/{number}.parquet")
    return frame


def test_the_result_equals_the_local_one(address, frame):
    arguments = {
        "predictions": "p",
        "targets": "t",
        "loss": ["mse", "median-ae", "r2"],
        "by": "site",
    }
    remote, local = losscli.compute(**arguments, scheduler=address), losscli.compute(**arguments)
    assert remote.losses[0].value == pytest.approx(((frame.pred - frame.y) ** 2).mean())
    assert remote.losses[0].worst == local.losses[0].worst
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


@pytest.mark.parametrize("said", ["normal", "samples"])
def test_distributions_equal_the_local_ones(address, frame, said):
    Path("d").mkdir()
    columns = frame.assign(a=frame.pred, b=frame.pred.abs())[["a", "b", "y"]]
    for number, shard in enumerate([columns[:50], columns[50:]]):
        shard.to_csv(f"d/{number}.csv", index=False)
    losses = ["crps", "mae", "coverage:level=0.5"]
    arguments = {"predictions": "d", "loss": losses, "pred": "a,b", "from_": said}
    remote, local = losscli.compute(**arguments, scheduler=address), losscli.compute(**arguments)
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


def test_slices_number_the_rows_as_in_the_files(address, frame):
    options = {"where": "site!=a", "by": "site+y:0", "show": "site", "scheduler": address}
    result = losscli.compute(predictions="p", targets="t", loss="mae", **options)
    errors = (frame.pred - frame.y).abs()[frame.site != "a"]
    assert (result.value, result.filtered) == (pytest.approx(errors.mean()), 90 - len(errors))
    assert [row.row - 1 for row in result.losses[0].worst] == list(errors.nlargest(10).index)


def test_a_ranking_with_clusters_equals_the_local_one(address, frame):
    Path("q").mkdir()
    for shard in Path("p").iterdir():
        pd.read_csv(shard).assign(pred=0.5).to_csv(f"q/{shard.name}", index=False)
    arguments = {"models": ["p", "q"], "targets": "t", "loss": "mae", "cluster": "y:-1,0,1"}
    remote, local = losscli.rank(**arguments, scheduler=address), losscli.rank(**arguments)
    assert remote.models[0].value == pytest.approx((frame.y - 0.5).abs().mean())
    pd.testing.assert_frame_equal(remote.to_frame(), local.to_frame())


def test_bad_input_is_named(cli, address, frame):
    command = f"compute -l mse p t --scheduler {address}"
    files = {"p/4.csv": "id,pred\nk3,x\n", "t/4.csv": "site,y,id\na,1,k3\n"}
    assert "p/4.csv, line 2" in cli(command, files).refusal
    assert 'duplicate id "k3"' in cli(command, {"p/4.csv": "id,pred\nk3,1\n"}).refusal
    assert "same place" in cli(command, {"p/4.csv": "id,pred\nk99,1\n"}).refusal


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("-l huber p t", "k=auto"),
        ("-l mse p t --per-sample out.csv", "--per-sample"),
        ("-l mse p t --by y:q4", "Give the edges"),
        ("-l mse p/0.csv t", "folder"),
        ("-l mse 'p/[01].csv' t", "2 shards"),
    ],
)
def test_what_a_cluster_cannot_do(cli, address, frame, arguments, reason):
    assert reason in cli(f"compute {arguments} --scheduler {address}").refusal


def test_a_worker_may_end_in_mid_run(address, frame, tmp_path):
    marker = tmp_path / "ended"
    Path("fatal.py").write_text(DYING_PLUGIN.format(marker=str(marker)))
    result = losscli.compute(
        predictions="p", targets="t", loss="fatal", plugin="fatal.py", scheduler=address
    )
    assert marker.exists()
    assert result.value == pytest.approx((frame.pred - frame.y).abs().mean())


@pytest.mark.parametrize("accepts", [False, True])
def test_a_scheduler_that_does_not_answer(cli, frame, monkeypatch, accepts):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if accepts:
            silent.listen()
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert address in cli(f"compute -l mse p t --scheduler {address}").refusal


def test_a_scheduler_that_ends_leaves_one_message(frame):
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=LOOPBACK) as cluster:
        command = f"-m losscli compute -l mse p t --scheduler {cluster.scheduler_address}"
        child = subprocess.Popen([sys.executable, *command.split()], stderr=subprocess.PIPE)
        while len(cluster.scheduler.clients) < 2 and child.poll() is None:  # one is its own
            time.sleep(0.05)
    first, _ = child.communicate(timeout=60)[1].decode().splitlines()
    assert (child.returncode, first.endswith("[cluster-failed]")) == (2, True)


def test_tls_comes_from_dasks_configuration(frame):
    keys = Security.temporary()
    for name, text in (("cert", keys.tls_ca_file), ("key", keys.tls_client_key)):
        Path(name).write_text(text)
    settings = {"ca-file": "cert", "client.cert": "cert", "client.key": "key"}
    options = {
        "n_workers": 1,
        "host": "127.0.0.1",
        "dashboard_address": LOOPBACK,
        "protocol": "tls",
    }
    with (
        LocalCluster(security=keys, processes=False, **options) as cluster,
        dask.config.set({f"distributed.comm.tls.{key}": path for key, path in settings.items()}),
    ):
        address = cluster.scheduler_address
        result = losscli.compute(predictions="p", targets="t", loss="mae", scheduler=address)
    assert result.value == pytest.approx((frame.pred - frame.y).abs().mean())
