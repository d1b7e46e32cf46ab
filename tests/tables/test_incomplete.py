"""The output of a job that did not finish is refused, however its shards are named."""

import numpy as np
import pytest

ROWS = "y,pred\n1,3\n"
MAE = "compute -l mae -f value"


@pytest.mark.parametrize("path", ["s", "'s/*/*.csv'", "'s/**'", "s/day=1"])
def test_a_shard_of_zero_bytes_needs_the_mark_of_success(cli, path):
    files = {"s/day=1/a.csv": ROWS, "s/day=1/b.csv": ""}
    assert "s/day=1/b.csv: this shard has zero bytes" in cli(f"{MAE} {path}", files).refusal
    assert cli(f"{MAE} {path}", {"s/_SUCCESS": ""}).json == 2


@pytest.mark.parametrize("name", ["DONE", "SUCCESS", "job.log", "err.txt"])
def test_an_empty_marker_or_log_is_no_shard(cli, name):
    assert cli(f"{MAE} s", {"s/a.csv": ROWS, f"s/{name}": ""}).json == 2


@pytest.mark.parametrize("names", [("a.txt", "b.txt"), ("xaa", "xab"), ("a.csv", "part-1")])
def test_an_empty_file_that_is_named_like_a_shard_is_one(cli, names):
    filled, empty = names
    assert "zero bytes" in cli(f"{MAE} s", {f"s/{filled}": ROWS, f"s/{empty}": ""}).refusal


def test_another_jobs_success_does_not_count(cli):
    files = {"s/a/0.csv": ROWS, "s/a/_SUCCESS": "", "s/b/0.csv": "", "s/_SUCCESS": ""}
    assert "s/b/0.csv" in cli(f"{MAE} 's/*/*.csv'", files).refusal


@pytest.mark.parametrize("suffix", ["parquet", "npz", "jsonl"])
def test_an_empty_shard_of_a_finished_job_may_have_any_format(cli, suffix):
    assert cli(f"{MAE} s", {f"s/0.{suffix}": "", "s/1.csv": ROWS, "s/_SUCCESS": ""}).json == 2


@pytest.mark.parametrize("path", ["s", "'s/*/*.csv'", "'s/**/*.csv'", "'s/**'"])
@pytest.mark.parametrize("folder", ["s", "s/day=1", "s/day=2"])
def test_a_leftover_folder_of_drafts_needs_the_mark_of_success(cli, path, folder):
    files = {"s/day=1/a.csv": ROWS, f"{folder}/_temporary/0/b.csv": "y,pred\n1,9\n"}
    assert f"{folder}/_temporary: a job" in cli(f"{MAE} {path}", files).refusal
    assert cli(f"{MAE} {path}", {f"{folder}/_SUCCESS": ""}).json == 2


def test_one_partition_of_an_unfinished_table_is_refused(cli):
    files = {"s/day=1/a.csv": ROWS, "s/_temporary/0/b.csv": ROWS}
    assert "_temporary" in cli(f"{MAE} s/day=1", files).refusal


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["p-00000-of-00003", "p-00002-of-00003"], "number 1 is not there"),
        (["p-00000-of-00003", "p-00001-of-00003"], "number 2 is not there"),
        (["p_1of3", "p_3of3"], "number 2 is not there"),
        (["p-2-of-3-ab12", "p-3-of-3-cd34"], "number 1 is not there"),
        (["k=a/p-0-of-2", "k=a/p-1-of-2", "k=b/p-0-of-2"], "s/k=b: "),
        (["p-0-of-1", "p-0-of-2", "p-1-of-2"], "different runs"),
    ],
)
def test_numbered_shards_that_are_not_one_whole_run(cli, names, message):
    assert message in cli(f"{MAE} s", {f"s/{name}.csv": ROWS for name in names}).refusal


@pytest.mark.parametrize(
    "names",
    [
        ["p-0-of-2", "p-1-of-2"],
        ["p_1_of_2", "p_2_of_2"],
        ["test-0-of-1", "train-0-of-2", "train-1-of-2"],
        ["rank=0/p-0-of-2", "rank=1/p-1-of-2"],
    ],
)
def test_numbered_shards_that_are_all_there(cli, names):
    assert cli(f"{MAE} s", {f"s/{name}.csv": ROWS for name in names}).json == 2


def test_a_glob_may_choose_among_numbered_shards(cli):
    files = {"s/p-0-of-2.csv": ROWS, "s/p-1-of-2.csv": "y,pred\n1,9\n"}
    assert cli(f"{MAE} 's/p-0*'", files).json == 2


def test_a_draft_is_not_the_missing_shard(cli):
    files = {"s/p-0-of-2.csv": ROWS, "s/p-1-of-2.csv.tmp": ROWS}
    assert "number 1" in cli(f"{MAE} 's/*.csv'", files).refusal


@pytest.mark.parametrize("empty", ["s/0.npz", "s/2.npz"])
@pytest.mark.parametrize("shape", [(0,), (0, 2), (0, 3, 2)])
def test_an_archive_without_rows_is_an_empty_shard(cli, tmp_path, empty, shape):
    (tmp_path / "s").mkdir()
    np.savez("s/1.npz", y=np.zeros((2, *shape[1:])), pred=np.full((2, *shape[1:]), 2.0))
    np.savez(empty, y=np.empty(shape), pred=np.empty(shape))
    assert cli(f"{MAE} s").json == 2
