"""`check --against`. Where the targets are 0, a prediction is its own error."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

import losscli

OLD = [1.0, 2.0, 3.0, 4.0]


def against(new, old, loss="mae", **options):
    zeros = np.zeros(len(new))
    return losscli.check(predictions=new, against=old, targets=zeros, loss=loss, **options)


def by_site(new, old, sites, loss="mae", y=0.0, **options):
    table = {"y": np.full(len(new), y), "pred": new, "site": sites}
    return losscli.check(predictions=table, against=old, loss=loss, by="site", **options)


@pytest.mark.parametrize(
    ("new", "tolerance", "limit", "passed"),
    [
        ([1.01, 2.011, 3.009, 4.01], None, 2.5, False),  # slightly worse, but significantly
        ([1.01, 2.011, 3.009, 4.01], "1%", 2.525, True),
        ([4.0, 0.1, 2.9, 3.5], None, 2.5, True),  # worse by 5%
        ([4.0, 0.1, 2.9, 3.51], None, 2.5, False),
        ([4.0, 0.1, 2.9, 3.1], 0, 2.5, False),
        ([4.0, 0.1, 6.9, 3.0], 0.9, 3.4, False),
        ([4.0, 0.1, 6.9, 3.0], 1, 3.5, True),
        ([4.0, 0.1, 6.9, 3.0], "39%", 3.475, False),
        ([1.0, 2.0, 3.0, 4.0], None, 2.5, True),
        ([0.5, 1.0, 2.0, 3.0], None, 2.5, True),
    ],
)
def test_what_fails(new, tolerance, limit, passed):
    [gate] = against(new, OLD, tolerance=tolerance).gates
    assert (gate.passed, bool(gate.regressed)) == (passed, not passed)
    assert gate.limit == pytest.approx(limit)


@pytest.mark.parametrize("blunder", [1e3, 1e30])
def test_a_blunder_fails_though_it_is_not_significant(blunder):
    old = np.random.default_rng(3).uniform(1, 2, 40)
    new = np.where(np.arange(40) == 6, blunder, old)
    assert stats.ttest_rel(new, old).pvalue > 0.05
    [gate] = against(new, old).gates
    assert (gate.passed, [each.row for each in gate.regressed]) == (False, [7])
    assert "may be noise" in gate.detail
    assert "--tolerance" in gate.detail


def test_from_zero_any_worsening_fails():
    assert not against([0, 0, 0, 1e-9], [0.0] * 4)


@pytest.mark.parametrize("loss", ["accuracy", "zero-one"])
@pytest.mark.parametrize(("errors", "passed"), [(2, True), (3, False)])
def test_zero_one_is_judged_as_accuracy(loss, errors, passed):
    targets = np.arange(40) % 2
    new = np.where(np.arange(40) < errors, 1 - targets, targets)
    result = losscli.check(predictions=new, against=targets.copy(), targets=targets, loss=loss)
    assert result.passed is passed


def test_k_is_the_old_models():
    result = against([50, 60, 70], [1, 2, 3], "huber")
    assert result.losses[0].params["k"] == pytest.approx(1.345 * 2 / 0.6744897501960817)
    assert not result


def test_any_model_passes_against_an_infinite_loss():
    assert losscli.check(predictions=[0.4, 0.2], against=[0, 0.1], targets=[1, 0], loss="ce:clip=0")


def test_one_row_needs_a_tolerance():
    with pytest.raises(losscli.InputError, match="at least 2 rows"):
        against([9.0], [1.0])
    assert not against([9.0], [1.0], tolerance=1)


@pytest.mark.parametrize("old", ["d.csv", "./d.csv", "d.csv --pred-b new"])
def test_a_file_against_itself_is_refused(cli, old):
    files = {"d.csv": "y,new,old\n1,2,3\n2,3,5\n"}
    assert "never fail" in cli(f"check -l mae d.csv --pred new --against {old}", files).refusal
    assert cli("check -l mae d.csv --pred new --against d.csv --pred-b old").code == 0


@pytest.mark.parametrize(("loss", "power"), [("mae", 1), ("rmse", 2)])
@pytest.mark.parametrize("share", [0, 0.1])
def test_groups_are_tested_against_their_own_limits_with_holms_correction(loss, power, share):
    random = np.random.default_rng(0)
    old = random.uniform(2, 3, (6, 30))
    new = old + random.normal(0, 0.3, (6, 30)) + np.c_[[0, 0.6, 0.2, -1, 0.12, 0.45]]
    margins = ((1 + share) ** power - 1) * (old**power).mean(axis=1, keepdims=True)
    p = stats.ttest_1samp(new**power - old**power, margins, axis=1, alternative="greater").pvalue
    fails, adjusted, *_ = multipletests(p, 0.025, "holm")
    sites = np.repeat(list("abcdef"), 30)
    gate = by_site(new.ravel(), old.ravel(), sites, loss, tolerance=f"{share:%}").gates[1]
    expected = {"abcdef"[i]: adjusted[i] for i in np.flatnonzero(fails)}
    assert {each.key: each.p for each in gate.groups} == pytest.approx(expected, rel=1e-6, abs=0)
    assert not gate.passed


def test_a_groups_perplexity_is_tested_on_its_logarithm():
    old = np.random.default_rng(1).uniform(1, 2, 20)
    new = old + np.random.default_rng(2).normal(0.3, 0.2, 20)
    tables = [{"token_logprobs": [[-x] for x in each], "site": ["a"] * 20} for each in (new, old)]
    result = losscli.check(
        predictions=tables[0], against=tables[1], loss="perplexity", by="site", tolerance="10%"
    )
    expected = stats.ttest_1samp(new - old, np.log(1.1), alternative="greater").pvalue
    assert result.gates[1].groups[0].p == pytest.approx(expected)


@pytest.mark.parametrize("loss", ["accuracy", "zero-one"])
@pytest.mark.parametrize("tolerance", [0, 0.05])
def test_few_disagreements_in_a_group_get_an_exact_test(loss, tolerance):
    new, old = np.ones((2, 40), int)
    new[:15], old[15] = 0, 0
    gate = by_site(new, old, ["a"] * 40, loss, y=1, tolerance=tolerance).gates[1]
    share = (1 + tolerance * 40 / 16) / 2
    expected = stats.binomtest(15, 16, share, alternative="greater").pvalue
    assert gate.groups[0].p == pytest.approx(expected)


@pytest.mark.parametrize(("min_rows", "passed"), [(None, True), (9, False)])
def test_a_small_group_is_named_and_not_judged(min_rows, passed):
    sites = ["large"] * 10 + ["small"] * 9
    result = by_site([0.5] * 10 + [1.1] * 9, [1.0] * 19, sites, min_rows=min_rows)
    is_named = 'under 10 rows: "small"' in result.gates[1].detail
    assert (result.passed, is_named) == (passed, passed)


@pytest.mark.parametrize(
    "sites", [["a"] * 20 + ["b"] * 980, ["a"] * 20 + list(map(str, range(980)))]
)
def test_a_group_fails_where_only_the_old_model_has_a_score(sites):
    y, noise = np.random.default_rng(0).normal(size=(2, 1000))
    new = np.where(np.arange(1000) < 20, 0, y + noise / 2)
    overall, groups = by_site(new, y + noise, sites, "pearson", y=y).gates
    assert (overall.passed, groups.passed) == (True, False)
    assert [group.key for group in groups.groups] == ["a"]
    assert 'only the old model has this score in "a"' in groups.detail


def test_strict_refuses_a_by_without_any_group_to_judge():
    assert by_site([0.5] * 4, OLD, list("aabb"))
    with pytest.raises(losscli.InputError, match="--by had no effect"):
        by_site([0.5] * 4, OLD, list("aabb"), strict=True)


def test_a_group_at_its_limit_is_not_failed_by_rounding():
    assert by_site([0.1 + 0.2] * 10, [0.2] * 10, ["a"] * 10, tolerance=0.1 - 1e-16)


@pytest.mark.parametrize(
    ("new", "old", "target", "passed"),
    [
        (np.nan, 1, 0, False),
        (1, np.nan, 0, True),
        (np.nan, np.nan, 0, True),
        (np.nan, 1, np.nan, True),
    ],
)
def test_the_new_model_must_predict_what_the_old_one_did(new, old, target, passed):
    result = losscli.check(
        predictions=[0.5, 1, 2, 3, new],
        against=[*OLD, old],
        targets=[0.0] * 4 + [target],
        loss="mae",
        drop_missing=True,
    )
    assert (result.passed, result.dropped) == (passed, 1)


@pytest.mark.parametrize("tokens", [[], [None]])
def test_a_row_without_tokens_is_unpredicted(tokens):
    old = [[None, -1.0], [None, -2.0], [None, -3.0]]
    result = losscli.check(
        predictions={"token_logprobs": [*old[:2], tokens]},
        against={"token_logprobs": old},
        loss="ce",
        drop_missing=True,
    )
    assert [gate.name for gate in result.gates if not gate.passed] == ["rows unpredicted"]


@pytest.mark.parametrize("old", ["'s/*.csv'", "s/p.csv", "link.csv"])
def test_the_same_files_under_another_name_are_refused(cli, tmp_path, old):
    (tmp_path / "s").mkdir()
    (tmp_path / "s/p.csv").write_text("y,pred\n1,2\n2,5\n")
    (tmp_path / "link.csv").hardlink_to("s/p.csv")
    assert "themselves" in cli(f"check -l mae s --against {old}").refusal


@pytest.mark.parametrize(
    ("last", "options", "lost"),
    [
        ("b,1", "--by g", "b"),
        ("a,2", "--by target", "2"),
        ("a,1.0", "--by g --by target", None),
        ("b,", "--by g", None),
        ("b,1", "--by g --where g=a", None),
    ],
)
def test_a_subset_must_reach_every_group(cli, last, options, lost):
    files = {"p.csv": "id,pred\n1,0\n2,1\n", "t.csv": f"id,g,y\n1,a,0\n2,a,1\n3,{last}\n"}
    outcome = cli(f"check -l zero-one p.csv t.csv --subset --max-group 1 {options}", files)
    assert outcome.code == (1 if lost else 0)
    assert (f'no row of "{lost}"' in outcome.out) == bool(lost)


def test_a_group_whose_predictions_collapse_to_one_class_fails_mcc():
    random = np.random.default_rng(0)
    y, segment = random.integers(2, size=1000), np.repeat(list("abcde"), 200)
    old = np.where(random.random(1000) < 0.85, y, 1 - y)
    result = losscli.check(
        predictions={"pred": np.where(segment == "a", 0, old)},
        against={"pred": old},
        targets={"y": y, "segment": segment},
        loss="mcc",
        by="segment",
        tolerance=0.2,
    )
    overall, groups = result.gates
    assert (overall.passed, [group.key for group in groups.groups]) == (True, ["a"])
