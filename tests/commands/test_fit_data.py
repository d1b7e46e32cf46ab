import numpy as np
import pandas as pd
import pytest

import losscli

X, Y = [1.5, 2, 4, 7, 9], [5, 7, 8, 15, 16]
SLOPE, INTERCEPT = np.polyfit(X, Y, 1)
FRAME = pd.DataFrame({"size": X, "price": Y})


def estimates(document):
    return {each["name"]: each["estimate"] for each in document["coefficients"]}


def test_ids_text_and_an_index_are_not_features(cli):
    FRAME.assign(shop_id=[4, 1, 9, 2, 7], town=list("aabab"), spare=None).to_csv("p.csv")
    found = cli("fit p.csv --target price -l mse -f json").json
    assert estimates(found) == pytest.approx({"intercept": INTERCEPT, "size": SLOPE})
    [note] = found["notes"]
    assert '"shop_id" (an id), "town" (text), "spare" (empty)' in note["message"]


def test_an_id_is_a_feature_when_it_is_named(cli):
    FRAME.rename(columns={"size": "id"}).to_csv("p.csv", index=False)
    found = cli("fit p.csv --target price --features id -l mse -f json").json
    assert estimates(found) == pytest.approx({"intercept": INTERCEPT, "id": SLOPE})


@pytest.mark.parametrize("name", ["row", "No.", "row_number"])
def test_a_row_number_is_no_feature(cli, name):
    FRAME.assign(**{name: range(1, 6)}).to_csv("p.csv", index=False)
    found = cli("fit p.csv --target price -l mse -f json").json
    assert estimates(found) == pytest.approx({"intercept": INTERCEPT, "size": SLOPE})


@pytest.mark.parametrize("column", [{"plot": range(1, 6)}, {"row": [7, 2, 9, 4, 3]}])
def test_a_column_that_may_number_the_rows_is_asked_about(column):
    with pytest.raises(losscli.InputError, match="Try: --features size\n"):
        losscli.fit(data=FRAME.assign(**column), target="price")


def test_a_month_that_counts_the_rows_is_a_trend():
    result = losscli.fit(data=FRAME.assign(month=range(1, 6)), target="price", loss="mse")
    assert result.features == ("size", "month")


def test_a_row_of_totals_is_left_out(cli):
    shops = pd.concat([FRAME, FRAME.sum().to_frame().T]).set_axis([*"abcde", "Total"])
    shops.to_csv("p.csv", index_label="shop")
    found = cli("fit p.csv --target price -l mse -f json").json
    assert estimates(found) == pytest.approx({"intercept": INTERCEPT, "size": SLOPE})
    assert "totals-row" in [note["code"] for note in found["notes"]]


@pytest.mark.parametrize(
    ("data", "target"),
    [
        (FRAME, "price"),
        (FRAME.set_axis(pd.Index([3, 1, 8, 5, 2], name="shop")), "price"),
        (FRAME.to_dict("records"), "price"),
        (FRAME.to_numpy(), "@2"),
        ({"x": X, "y": Y}, None),
        ({"embedding": [[x] for x in X], "target": Y}, None),
    ],
)
def test_data_in_memory(data, target):
    result = losscli.fit(data=data, target=target, loss="mse")
    assert isinstance(result, losscli.FitResult)
    assert result.to_frame()["estimate"].tolist() == pytest.approx([INTERCEPT, SLOPE])


def test_the_callers_data_is_not_changed():
    data = FRAME.to_numpy()
    losscli.fit(data=data, target="@2")
    assert data.T.tolist() == [X, Y]


def test_a_lone_column_gives_its_location():
    assert losscli.fit(data={"y": Y}, loss="mae").coefficients[0].estimate == pytest.approx(8)


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        ("", "a,b\n1,2\n3,5\n", "--target COLUMN"),
        ("", "x,y,z\n1,2,3\n3,5,4\n", "z: 3, 4"),
        ("--target c", "a,b\n1,2\n3,5\n", 'no column "c"'),
        ("--target a,b", "a,b\n1,2\n3,5\n", "one column"),
        ("--target b --features '*'", "a,b\n1,2\n3,5\n", "cannot also be a feature"),
        ("--target y --features t", "t,y\nu,2\nv,5\n", 'line 2, column "t"'),
        ("", "x,y\n1,2\n2,\n3,5\n", 'line 3, column "y": the value is missing'),
        ("--drop-missing", "x,y\n1,\n,2\n", "no rows are left"),
        ("", "x,y\n1,2\ninf,3\n3,5\n", 'line 3, column "x": inf is not a finite'),
        ("", "x,y\n1,2\n2,1e200\n3,5\n", "too large"),
        ("--target y", "a,a,y\n1,2,3\n3,5,4\n", '2 columns are called "a"'),
        ("", "x,y\n1,2\n", "1 row cannot determine 2 coefficients"),
        ("", "x,y\n", "no rows"),
        ("--no-intercept", "y\n1\n2\n", "--features"),
        ("--max-iter 0", "x,y\n1,2\n3,5\n", "--max-iter"),
        ("-l mse -l mae", "x,y\n1,2\n3,5\n", "given twice"),
    ],
)
def test_refusals(cli, options, text, expected):
    assert expected in cli(f"fit p.csv {options}", {"p.csv": text}).refusal


def test_an_array_is_not_a_column_name():
    with pytest.raises(losscli.InputError, match="target takes a name"):
        losscli.fit(data=X, target=np.array(Y))
