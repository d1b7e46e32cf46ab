"""The manual's losscli.toml catches six ways to break a model, and passes an honest retraining."""

import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

FEATURES = ["area", "is_central"]


def houses(seed, rows=1000):
    random = np.random.default_rng(seed)
    district = random.choice(["centre", "north", "south"], rows, p=[0.05, 0.5, 0.45])
    table = pd.DataFrame({"district": district, "area": random.uniform(40, 160, rows)})
    table["id"] = [f"h{seed}-{row}" for row in range(rows)]
    table["is_central"] = (district == "centre") * 1.0
    table["target"] = 2.5 * table.area + 15 * table.is_central + random.normal(0, 12, rows)
    return table


def predicted(train, test, features=FEATURES):
    model = LinearRegression().fit(train[features], train.target)
    return pd.DataFrame({"id": test.id, "prediction": model.predict(test[features])})


TRAIN, TEST = houses(0, 5000), houses(1)
RETRAINED = predicted(houses(2, 5000), TEST)


@pytest.fixture
def check(cli):
    """Put the first model in use, and return a function that checks another."""

    def save(predictions, test):
        predictions.to_csv("new_model.csv", index=False)
        test[["id", "district", "target"]].to_csv("prices.csv", index=False)

    def run(predictions, test=TEST):
        save(predictions, test)
        return cli("check --strict -f json")

    shutil.copy("samples/losscli.toml", ".")
    save(predicted(TRAIN, TEST), TEST)
    shutil.copy("new_model.csv", "old_model.csv")
    assert cli("check --update-baselines").code == 0
    return run


def failed(outcome):
    gates = (gate for check in outcome.json["checks"] for gate in check["gates"])
    return {gate["name"] for gate in gates if not gate["passed"]}


def test_an_honest_retraining_passes(check):
    assert check(RETRAINED).code == 0


def test_a_feature_in_the_wrong_unit(check):
    in_square_feet = TEST.assign(area=TEST.area * 10.76)
    assert {"mae max", "mae against"} <= failed(check(predicted(TRAIN, in_square_feet)))


def test_truncated_output(check):
    refusal = check(RETRAINED[:900]).refusal
    assert ("100 ids" in refusal, "Try" in refusal) == (True, False)


def test_a_leaked_label(check):
    train, test = (table.assign(tax=(table.target / 50).round(1)) for table in (TRAIN, TEST))
    assert failed(check(predicted(train, test, [*FEATURES, "tax"]))) == {"mae min"}


def test_one_segment(check):
    outcome = check(RETRAINED.assign(prediction=RETRAINED.prediction + 15 * TEST.is_central))
    gates = {gate["name"]: gate for gate in outcome.json["checks"][1]["gates"]}
    assert outcome.code == 1
    assert [group["key"] for group in gates["rmse worse groups"]["groups"]] == ["centre"]


def test_another_test_set(check):
    other = houses(3)
    predicted(TRAIN, other).to_csv("old_model.csv", index=False)
    assert "other targets" in check(predicted(houses(2, 5000), other), other).refusal


def test_a_few_huge_errors(check):
    errors = np.where(np.arange(len(TEST)) < 3, 100, 0)
    assert "rmse against" in failed(
        check(RETRAINED.assign(prediction=RETRAINED.prediction + errors))
    )
