import pandas as pd
import pytest

SHARDS = {
    "s/part-0.csv": "",
    "s/part-1.csv": "y,pred\n0,1\n0,1\n0,1\n",
    "s/part-2.csv": "y,pred\n",
    "s/part-3.csv": "Pred,Y\n5,0\n",
    "s/_SUCCESS": "",
    "s/.part-1.csv.crc": "x",
}


@pytest.mark.parametrize("path", ["s", "'s/*'", "'s/part-?.csv'"])
def test_shards_read_as_one_table(cli, path):
    [loss] = cli(f"compute -l mse {path} -f json", SHARDS).json["losses"]
    assert (loss["value"], loss["worst"][0]["row"]) == (7, 4)


def test_shards_pair_with_one_file_and_may_differ_in_format(cli):
    files = {"s/a.csv": "id,pred\nb,3\n", "t.csv": "id,y\na,0\nb,0\n"}
    cli("list", files)
    pd.DataFrame({"pred": [1.0], "id": ["a"]}).to_parquet("s/b.parquet")
    assert cli("compute -l mse s t.csv -f value").json == 5


def test_the_first_shard_settles_the_decimal_mark(cli):
    files = {
        "s/a.csv": "y;pred\n0;1,5\n",
        "s/b.csv": "y;pred\n0;2\n",
        "s/c.csv": "y;pred\n0;0,25\n",
    }
    assert cli("compute -l mae s -f value", files).json == 1.25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("y,pred\n0,1\n0,x\n", 's/part-4.csv, line 3, column "pred"'),
        ("y,other\n0,1\n", "s/part-4.csv: its columns are y, other"),
        ("0,1\n", "s/part-4.csv: its columns are 0, 1"),
    ],
)
def test_a_bad_shard_is_named(cli, text, message):
    assert message in cli("compute -l mse s", SHARDS | {"s/part-4.csv": text}).refusal


def test_a_folder_within_is_not_passed_over(cli):
    assert "s/day=2" in cli("compute -l mse s", SHARDS | {"s/day=2/a.csv": "y,pred\n0,9\n"}).refusal


@pytest.mark.parametrize("pattern", ["_s/*/*", "_s/**/*.csv", "_[rs]/*/*", "./_s/../_s/*/0.csv"])
def test_a_finished_jobs_leftovers_are_no_shards(cli, pattern):
    files = {"_s/day=1/0.csv": "y,pred\n0,2\n", "_s/_temporary/0.csv": "y,pred\n0,9\n"}
    files["_s/_SUCCESS"] = ""
    assert cli(f"compute -l mse '{pattern}' -f value", files).json == 4


def test_a_path_that_exists_is_no_glob(cli):
    files = {"run[1].csv": "y,pred\n1,3\n", "run1.csv": "y,pred\n1,9\n"}
    assert cli("compute -l mse 'run[1].csv' -f value", files).json == 4
    assert "no such files" in cli("compute -l mse 'other*.csv'").refusal


def test_a_pattern_matches_a_key_that_only_a_later_shard_has(cli):
    files = {
        "parts/a.jsonl": '{"label": 0, "logit_0": 2.5, "logit_1": -1.5}\n',
        "parts/b.jsonl": '{"label": 1, "logit_0": 2.5, "logit_1": -1.5, "logit_2": 9.5}\n',
    }
    assert "logit_2" in cli("compute -l ce parts --pred 'logit_*'", files).refusal


@pytest.mark.parametrize(
    "later",
    [
        "y,pred\n0,4\n",
        "y,pred\ny,pred\n0,4\n",
        "# run 2\ny,pred\n0,4\n",
        "y,pred\nfirst,0,4\n",
        "pred,y\n4,0\n",
        "y,pred\r\n\r\n0,4",
    ],
)
def test_a_shard_reads_as_it_does_alone_whatever_comes_before_it(cli, later):
    files = {"s/1.csv": "y,pred\n0,1\n", "s/2.csv": later, "s/3.csv": "y,pred\n0,7\n"}
    assert cli("compute -l mse s/2.csv -f value", files).json == 16
    assert cli("compute -l mse s -f value").json == (1 + 16 + 49) / 3


def test_a_fault_among_like_shards_is_placed_in_its_own(cli):
    files = {f"s/{i:02}.csv": "y,pred\n0,1\n0,2\n" for i in range(12)}
    files["s/07.csv"] = "y,pred\n0,1\n0,2\n0\n"
    assert "s/07.csv, line 4" in cli("compute -l mse s", files).refusal


def test_a_shard_with_points_does_not_turn_later_thousands_into_fractions(cli):
    files = {f"s/{i}.csv": f"y;pred\n0;{x}\n" for i, x in enumerate(["1,5", "1.5", "1.200"])}
    assert '"1.200"' in cli("compute -l mse s", files).refusal


def test_each_shard_judges_a_repeat_of_its_numbered_header(cli):
    files = {
        "s/1.csv": "0,1\n0.2,0.8\n1,0\n",
        "s/2.csv": "0,1\n0.3,0.7\n0,1\n0.6,0.4\n",
        "t.csv": "label\n1\n0\n1\n1\n0\n",
    }
    assert "header is repeated" in cli("compute -l brier s t.csv", files).refusal
