"""Numbers on the command line."""

import json

import pytest


def test_two_lists_are_the_data(cli):
    assert cli("compute -l mse '[1, 2, 3]' '[1, 2, 5]' -f value").json == pytest.approx(4 / 3)


def test_an_object_holds_both_columns(cli):
    assert cli("""compute -l mae '{"y": [1, 2], "pred": [2, 5]}' -f value""").json == 2


def test_a_list_pairs_with_a_file(cli):
    assert cli("compute -l mae '[2, 5]' y.csv -f value", {"y.csv": "y\n1\n2\n"}).json == 2


def test_a_file_of_that_name_comes_first(cli):
    assert cli("compute -l mae '[7]' '[1]' -f value", {"[7]": "pred\n3\n"}).json == 2


def test_a_list_is_not_taken_for_a_glob(cli):
    assert cli("compute -l mae '[7]' '[1]' -f value", {"7": "pred\n3\n"}).json == 6


def test_a_glob_that_is_no_json_is_still_one(cli):
    assert cli("compute -l mae '[ab]' '[1]' -f value", {"a": "pred\n3\n"}).json == 2


def test_a_list_may_be_longer_than_a_files_name(cli):
    lists = f"'{[1.5] * 500}' '{[2.5] * 500}'"
    assert cli(f"compute -l mae {lists} -o report.json -f value").json == 1


def test_bad_json_is_refused_with_an_example(cli):
    assert """'["cat"]'""" in cli("compute -l mae '[1]' '[cat]'").refusal


@pytest.mark.parametrize(
    ("models", "names"),
    [("'[2, 4]' '[1, 3]'", ["#2", "#1"]), ("""'{"a": [2, 4], "b": [1, 3]}'""", ["b", "a"])],
)
def test_the_models_of_rank(cli, models, names):
    ranked = cli(f"rank -l mae {models} --targets '[1, 2]' -f json").json["models"]
    assert [(each["name"], each["value"]) for each in ranked] == [(names[0], 0.5), (names[1], 1.5)]


@pytest.mark.parametrize("rows", [1, 3])
def test_a_class_whose_scores_are_whole_numbers_is_not_left_out(cli, rows):
    scores = json.dumps([{"dog": 3, "cat": -1.2, "panda": -3.81}] * rows)
    command = f"compute -l hinge '{scores}' '{json.dumps(['cat'] * rows)}' -f value"
    assert "Try: --pred dog,cat,panda" in cli(command).refusal
    assert cli(f"{command} --pred dog,cat,panda").json == pytest.approx(3 + 1.2 + 1)
