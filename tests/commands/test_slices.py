"""--where, the forms of --by, and --show. pandas is the oracle."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import losscli

ROWS = 1500  # more than the first rows that inference sees
RNG = np.random.default_rng(7)
FRAME = pd.DataFrame(
    {
        "id": [f"k{i}" for i in range(ROWS)],
        "split": ["train"] * 1200 + ["val", "test", "test"] * 100,
        "age": RNG.integers(1, 100, ROWS),
        "at": pd.Timestamp("2023-12-20") + pd.to_timedelta(RNG.integers(0, 2000, ROWS), "h"),
        "y": RNG.normal(size=ROWS).round(3),
        "pred": RNG.normal(size=ROWS).round(3),
    }
)
ERRORS = (FRAME.pred - FRAME.y).abs()
WRITERS = {
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
}


def saved(frame, name, format="csv"):
    WRITERS[format](frame, f"{name}.{format}")
    return f"{name}.{format}"


def compute(predictions, targets=None, **options):
    return losscli.compute(predictions=predictions, targets=targets, loss="mae", **options)


def assert_keeps(result, is_kept):
    assert (result.rows, result.value) == (is_kept.sum(), pytest.approx(ERRORS[is_kept].mean()))


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize(
    ("where", "query"),
    [
        ("split=val,test", "split != 'train'"),
        ("split == 'test'", "split == 'test'"),
        (["split!=train", "age<10"], "split != 'train' and age < 10"),
        ("age=7.0,8", "age in (7, 8)"),
        ("pred >= -0.5", "pred >= -0.5"),
        ("at<=2024-01-31", "at < '2024-02-01'"),
        ("at=2024-02-29", "'2024-02-29' <= at < '2024-03-01'"),
        ("at>2024-01-01T12:00", "at > '2024-01-01 12:00'"),
        ("at>2024-01-01T12:00+02:00", "at > '2024-01-01 10:00'"),
    ],
)
def test_conditions(format, where, query):
    result, is_kept = compute(saved(FRAME, "d", format), where=where), FRAME.eval(query)
    assert_keeps(result, is_kept)
    assert (result.filtered, result.losses[0].worst[0].row) == (
        ROWS - is_kept.sum(),
        ERRORS[is_kept].idxmax() + 1,
    )


@pytest.mark.parametrize("junk", ["", "failed"])
@pytest.mark.parametrize("holder", ["predictions", "targets", "both"])
@pytest.mark.parametrize("pairing", ["position", "id", "shuffled", "no partner"])
def test_rows_left_out_are_not_checked_in_either_file(junk, holder, pairing):
    is_kept, ids = FRAME.split == "test", ["id"] * (pairing != "position")
    frame = FRAME.assign(pred=FRAME.pred.astype(str).where(is_kept, junk))
    files = {
        name: frame[[*ids, column, *["split"] * (holder in (name, "both"))]]
        for name, column in (("predictions", "pred"), ("targets", "y"))
    }
    if pairing == "shuffled":
        files["targets"] = files["targets"].sample(frac=1, random_state=0)
    if pairing == "no partner":
        other = "predictions" if holder == "targets" else "targets"
        files[other] = files[other][is_kept]
    assert_keeps(compute(*map(saved, files.values(), files), where="split=test"), is_kept)


def test_ids_may_repeat_among_the_rows_left_out():
    frame = FRAME.assign(id=FRAME.groupby("split").cumcount())
    result = compute(
        frame[["id", "split", "pred"]], frame[["id", "split", "y"]][::-1], where="split=val"
    )
    assert_keeps(result, FRAME.split == "val")


def test_a_column_under_the_targets_name_is_not_filtered_as_their_copy():
    predictions = FRAME[["id", "pred"]].rename(columns={"pred": "y"})
    assert_keeps(compute(predictions, FRAME[["id", "y"]], where="y>0"), FRAME.y > 0)


def test_the_rows_kept_may_all_be_in_later_shards(shards):
    shards("parts", FRAME.to_csv(index=False), 400)
    assert_keeps(compute("parts", where="split=val"), FRAME.split == "val")


@pytest.mark.parametrize(
    ("where", "files", "message"),
    [
        ("k=a", ["k,pred\na,1\nb,2\nb,3", "y\n1\n2"], "3 rows, but"),
        ("k=a", ["id,k,pred\nu,a,1\nv,b,2", "id,y\nu,1\nv,2\nw,3"], "--subset"),
        ("k=a", ["id,k,pred\nu,a,1\nv,a,2", "id,y\nu,1"], "do not match"),
        ("k=a", ["k,y,pred\nb,1,x\na,1,2\na,1,2\na,1,oops"], 'line 5, column "pred": "oops"'),
        ("k>1", ["k,y,pred\n2,1,2\n3,1,2\nmany,1,2"], '"many" is not a number'),
        ("k>2024-01-01", ["k,y,pred\n02/03/2024,1,2"], "ISO"),
        ("k>a", ["k,y,pred\nb,1,2"], "a number or an ISO date"),
        ("k=A", ["k,y,pred\na,1,2\nb,1,2"], "hold: a, b"),
        ("k=a", ["id,k,pred\nu,a,1\nu,b,2\nv,b,2", "id,y\nu,1\nv,2"], "--subset"),
        ("k!=a and y>1", ["k,y,pred\na,1,2"], "not one condition"),
        ("k>=2024", ["k,y,pred\n2024-02-03,1,2"], "whole ISO date"),
        ("k=b", ["pred\n1.5", "k,y\na,1\nb,2"], "no partner"),
        (f"k>{2**60}", [f"k,y,pred\n{2**60 + 1},1,2"], "cannot tell"),
        ("k", ["k,y,pred\na,1,2"], "no operator"),
        ("__import__('os')>1", ["k,y,pred\na,1,2"], "no column"),
    ],
)
def test_what_a_filter_does_not_excuse(where, files, message):
    for number, text in enumerate(files):
        Path(f"{number}.csv").write_text(text)
    with pytest.raises(losscli.InputError, match=message):
        compute(*(f"{number}.csv" for number in range(len(files))), where=where)


def test_numbers_that_one_float_cannot_tell_apart():
    table = {"k": [2**53, 2**53 + 1], "f": np.float32([0.7, 0.1]), "y": [0, 0], "pred": [1, 2]}
    frame = pd.DataFrame(table)
    assert compute(frame, where=f"k={2**53 + 1}").value == 2
    assert compute(frame, where="f>=0.7").value == 1


def test_quotes_ask_for_that_text_and_a_value_that_no_row_holds_is_noted():
    table = {"k": ["1.10", "1.1", "2"], "y": [0, 0, 0], "pred": [1, 2, 4]}
    assert compute(table, where="k='1.10'").value == 1
    result = compute(table, where="k!=2,3")
    assert (result.value, result.notes[0].message) == (1.5, 'No row of "k" holds "3".')


def test_a_filter_on_a_role_does_not_change_how_it_is_read(cli):
    files = {"d.csv": "y,prob\n1,0.9\n0,0.85\n0,0.1\n", "e.csv": "y,prob\n1,0.2\n2,0.7\n"}
    outcome = cli("compute -l brier d.csv --where 'prob>0.8' -f value", files)
    assert outcome.json == pytest.approx((0.1**2 + 0.85**2) / 2)
    assert "--positive" in cli("compute -l brier e.csv --where y=1").refusal


def cut(edges, names):
    return pd.cut(FRAME.age, [-np.inf, *edges, np.inf], right=False, labels=names)


Q1, Q2, Q3 = FRAME.age.quantile([0.25, 0.5, 0.75])
GROUPINGS = {
    "age:18,40": cut([18, 40], ["< 18", "[18, 40)", ">= 40"]),
    "age:q4": cut(
        [Q1, Q2, Q3], [f"< {Q1:g}", f"[{Q1:g}, {Q2:g})", f"[{Q2:g}, {Q3:g})", f">= {Q3:g}"]
    ),
    "at:year": FRAME["at"].dt.strftime("%Y"),
    "at:month": FRAME["at"].dt.strftime("%Y-%m"),
    "at:day": FRAME["at"].dt.strftime("%Y-%m-%d"),
}


@pytest.mark.parametrize("format", WRITERS)
@pytest.mark.parametrize("by", GROUPINGS)
def test_bins_and_periods_come_in_their_own_order(by, format):
    groups = compute(saved(FRAME, "d", format), by=by).losses[0].groups
    expected = ERRORS.groupby(GROUPINGS[by], observed=True).mean()
    assert [(group.key, group.value) for group in groups] == [
        (key, pytest.approx(value)) for key, value in expected.items()
    ]


def test_a_period_is_by_the_clock_of_its_own_zone():
    frame = FRAME.assign(at=FRAME["at"].dt.tz_localize("America/New_York", nonexistent="NaT"))
    for format in ("csv", "parquet"):
        groups = compute(saved(frame, "d", format), by="at:day").losses[0].groups
        expected = frame["at"].dt.strftime("%Y-%m-%d").fillna("").value_counts().to_dict()
        assert {group.key: group.rows for group in groups} == expected


def test_quantiles_are_of_the_rows_that_are_scored():
    median = FRAME.age[FRAME.split == "val"].median()
    groups = compute(FRAME, by="age:q2", where="split=val").losses[0].groups
    assert [group.key for group in groups] == [f"< {median:g}", f">= {median:g}"]


def test_the_names_of_bins_and_periods_are_true_at_extremes():
    table = {"k": [1234567, 1234568, 1234569], "at": ["9999-12-31 23:59:59.999999"] * 3}
    groups = (
        compute(table | {"y": [0] * 3, "pred": [1] * 3}, by=["k:q2", "at:year"]).losses[0].groups
    )
    assert [group.key for group in groups] == ["< 1234568", ">= 1234568", "9999"]


def test_crossed_groups_come_worst_first_or_by_key():
    keys = FRAME.split + " + " + cut([1e1], ["< 1e+1", ">= 1e+1"]).astype(str)
    expected = ERRORS.groupby(keys).mean()
    for sort, order in ((None, expected.sort_values(ascending=False)), ("key", expected)):
        groups = compute(FRAME, by="split+age:1e+1", sort=sort).losses[0].groups
        assert [(g.key, g.value) for g in groups] == [
            (k, pytest.approx(x)) for k, x in order.items()
        ]


def test_keys_that_would_read_alike_stay_apart():
    table = {"a": ["x + y", "x"], "b": ["z", "y + z"], "y": [0, 0], "pred": [1, 2]}
    assert [group.value for group in compute(table, by="a+b").losses[0].groups] == [2, 1]


@pytest.mark.parametrize("by", ["age:40,18", "age:q1", "age:week", "split:1,2", "age:day", "age+x"])
def test_a_form_that_does_not_fit_is_refused(by):
    with pytest.raises(losscli.InputError, match=r"cannot cut|not a number|ISO|no column"):
        compute(FRAME, by=by)


def test_small_groups_are_hidden_and_counted(cli):
    outcome = cli(f"compute -l mae -l mse {saved(FRAME, 'd')} --by split --min-rows 200 --worst 0")
    assert (outcome.out.count("By split"), "│ val " in outcome.out) == (1, False)
    assert 'Hid 1 group of "split"' in outcome.err
    limit = ERRORS[FRAME.split != "val"].groupby(FRAME.split).mean().max()
    gates = cli("check -l mae d.csv --by split --min-rows 200 --max-group 9 -f json").json["gates"]
    assert gates[0]["value"] == pytest.approx(limit)


def test_shown_columns_follow_their_rows(cli):
    files = saved(FRAME[["id", "age", "pred"]], "p"), saved(FRAME[["id", "split", "y"]][::-1], "t")
    worst = FRAME.loc[ERRORS.idxmax()]
    row = compute(*files, show="age,split").losses[0].worst[0]
    assert row.show == {"age": str(worst.age), "split": worst.split}
    written = pd.read_csv(io.StringIO(cli("compute p.csv t.csv --show age --per-sample -").out))
    assert written.age.tolist() == FRAME.age.tolist()
