"""Which rows of a history scale MASE."""

import numpy as np
import pandas as pd
import pytest

import losscli
from losscli.roles.opening import open_tables
from losscli.scoring.history import History
from losscli.tasks.options import Options

DAYS = ["2024-01-01", "2024-01-02", "2024-01-03"]
PAST = pd.DataFrame({"store": list("aaabbb"), "date": DAYS * 2, "y": [1, 2, 4, 100, 110, 130]})
AHEAD = pd.DataFrame({"store": ["a", "b"], "date": "2024-01-04", "y": [5, 140], "pred": [8, 110]})
MASE = (3 / 1.5 + 30 / 15) / 2


def mase(ahead, past, **options):
    return losscli.compute(predictions=ahead, history=past, loss="mase", **options).value


@pytest.mark.parametrize(
    "past",
    [
        PAST,
        PAST.drop(columns="date"),
        PAST.drop(columns="store"),
        PAST.drop(columns="store").assign(date=["1/11/23", "1/12/23", "1/13/23"] * 2),
        pd.DataFrame({"store": ["a"] * 1500 + ["b"] * 1500, "y": range(3000)}),
    ],
)
def test_series_are_never_pooled(past):
    with pytest.raises(losscli.InputError, match="--series"):
        mase(AHEAD, past)


def test_dates_put_a_series_in_order():
    assert mase(AHEAD, PAST.iloc[[1, 5, 0, 3, 2, 4]], series="store") == pytest.approx(MASE)


@pytest.mark.parametrize("name", ["date", "ds"])
def test_a_history_must_end_before_the_forecasts_or_their_cutoff(name):
    ahead = AHEAD.rename(columns={"date": name})
    past = pd.concat([PAST, AHEAD.drop(columns="pred")], ignore_index=True)
    past = past.rename(columns={"date": name})
    with pytest.raises(losscli.InputError, match="does not end before"):
        mase(ahead, past, series="store")
    assert mase(ahead.assign(cutoff=DAYS[-1]), past, series="store") == pytest.approx(MASE)


@pytest.mark.parametrize(
    ("past", "message"),
    [
        (PAST[:0], "no rows"),
        (PAST.assign(y=None), "is missing"),
        (PAST.assign(y=None, price=range(6)), "is missing"),
        (PAST.assign(y="high", price=range(6)), "not a number"),
    ],
)
def test_no_other_column_stands_in_for_a_history_without_values(past, message):
    with pytest.raises(losscli.InputError, match=message):
        mase(AHEAD, past, series="store")


VALUES = np.random.default_rng(0).normal(10, 3, 40).round(2)
ONE = {"y": [5.0], "pred": [8.0]}


def seasonal(past, season=5, ahead=ONE, **options):
    loss = f"mase:season={season}"
    return losscli.compute(predictions=ahead, history=past, loss=loss, **options).value


def by_hand(values, season=5):
    return pytest.approx(3 / np.nanmean(np.abs(values[season:] - values[:-season])))


def dated(frequency="D", spelling=None, zone=None, start="2023-03-06"):
    times = pd.date_range(start, periods=len(VALUES), freq=frequency, tz=zone)
    return pd.DataFrame({"date": times.strftime(spelling) if spelling else times, "y": VALUES})


@pytest.mark.parametrize(
    ("frequency", "spelling"),
    [
        *(("D", x) for x in ("%m/%d/%Y", "%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%Y/%m/%d")),
        *(("MS", x) for x in ("%Y-%m", "%B %Y", "%Y%m")),
        *(("W", x) for x in ("%G-W%V", "%GW%V", "W%V %G", "%G%V")),
        *(("h", x) for x in ("%Y%m%d%H", "%Y%m%d%H%M")),
        ("MS", "%YM%m"),
        ("D", "%Y%m%d"),
        ("12h", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_any_spelling_of_times_puts_the_rows_in_order(frequency, spelling):
    past = dated(frequency, spelling, start="2023-10-02")
    assert seasonal(past.sample(frac=1, random_state=0)) == by_hand(VALUES)


@pytest.mark.parametrize("spelling", ["{year} Q{quarter}", "Q{quarter}-{year}", "d_{step}"])
def test_quarters_and_numbered_steps_put_the_rows_in_order(spelling):
    times = [spelling.format(year=1990 + i // 4, quarter=i % 4 + 1, step=i + 1) for i in range(40)]
    past = pd.DataFrame({"ds": times, "y": VALUES})
    assert seasonal(past.sort_values("ds"), 4) == by_hand(VALUES, 4)
    with pytest.raises(losscli.InputError, match="skips a step"):
        seasonal(past.drop(17), 4)


@pytest.mark.parametrize(
    ("past", "message"),
    [
        (dated("MS", "%d/%m/%Y"), "which part is the day"),
        (dated("D", "%y/%m/%d"), "which part is the day"),
        (dated("MS", "%b-%y"), "not a time"),
        (dated().assign(date=lambda x: x.date.mask(x.index == 30)), "time is missing"),
        (dated().rename(columns={"y": "price"}), "earlier values y"),
        (pd.DataFrame({"week": [1, 3, 2], "y": VALUES[:3]}), "order of"),
    ],
)
def test_a_history_that_cannot_be_read_surely_is_refused(past, message):
    with pytest.raises(losscli.InputError, match=message):
        seasonal(past, 1)


def test_the_forecasts_dates_can_show_which_part_is_the_day():
    past = dated("D", "%m/%d/%Y")[:7][::-1]
    assert seasonal(past, 1, ONE | {"date": ["03/13/2023"]}) == by_hand(VALUES[:7], 1)


def test_a_leak_is_found_whatever_the_spelling():
    ahead = ONE | {"date": ["2023-04-01"], "made": ["2023-03-01"]}
    with pytest.raises(losscli.InputError, match="does not end before"):
        seasonal(dated("D", "%d %b %Y"), 1, ahead)


@pytest.mark.parametrize("zone", [None, "Europe/Berlin"])
@pytest.mark.parametrize("frequency", ["D", "B", "h", "W", "ME", "QS"])
def test_only_a_skipped_step_is_a_gap(frequency, zone):
    past = dated(frequency, zone=zone)
    assert seasonal(past) == by_hand(VALUES)
    with pytest.raises(losscli.InputError, match=r"row 18.*skips a step"):
        seasonal(past.drop(17))


SIX_DAYS = pd.offsets.CustomBusinessDay(weekmask="Mon Tue Wed Thu Fri Sat")


@pytest.mark.parametrize(("frequency", "season"), [(SIX_DAYS, 6), ("bh", 8)])
def test_what_every_season_skips_is_no_gap(frequency, season):
    past = dated(frequency, start="2023-03-09")
    assert seasonal(past, season) == by_hand(VALUES, season)
    with pytest.raises(losscli.InputError, match="skips a step"):
        seasonal(past.drop(19), season)


def test_a_week_of_six_rows_has_no_season_of_seven():
    with pytest.raises(losscli.InputError, match="skips a step"):
        seasonal(dated(SIX_DAYS), 7)


def test_a_gap_in_two_seasons_is_no_timetable():
    with pytest.raises(losscli.InputError, match="skips a step"):
        seasonal(dated()[:15].drop(7), 7)


def test_a_gap_after_the_cutoff_does_no_harm():
    ahead = ONE | {"cutoff": ["2023-03-22"]}
    assert seasonal(dated().drop(17), ahead=ahead) == by_hand(VALUES[:17])


def test_drop_missing_leaves_out_the_differences_that_touch_an_empty_value():
    values = np.where(np.arange(40) == 17, np.nan, VALUES)
    assert seasonal(dated().assign(y=values), drop_missing=True) == by_hand(values)


def test_a_large_series_does_not_round_a_small_one_away():
    past = PAST.assign(y=[1e18, 3e18, 2e18, 100, 110, 130])
    assert mase(AHEAD[1:], past, series="store") == pytest.approx(2)


def fingerprint(past):
    [table], _ = open_tables({"forecasts": AHEAD}, Options())
    [target] = (column for column in table.head.columns if column.name == "y")
    return History.of([table.head], target, [1], Options(history=past, series="store")).fingerprint


def test_the_fingerprint_ignores_order_format_and_spelling():
    past = PAST.assign(y=PAST.y / 10)
    past[::-1].assign(date=lambda x: x.date.str.replace("-", "/")).to_csv("h.csv", index=False)
    past.astype({"date": "datetime64[s]", "y": "float32"}).to_parquet("h.parquet")
    assert fingerprint(past) == fingerprint("h.csv") == fingerprint("h.parquet")


@pytest.mark.parametrize(
    "change",
    [{"store": list("bbbaaa")}, {"date": DAYS[::-1] * 2}, {"y": [1, 2, 4, 100, 110, 131]}],
)
def test_the_fingerprint_follows_names_times_and_values(change):
    assert fingerprint(PAST.assign(**change)) != fingerprint(PAST)
