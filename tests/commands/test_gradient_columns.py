"""`compute --gradient`, and `per_sample(gradient=True)`."""

import pytest

import losscli


def test_one_prediction_has_one_column_which_weights_leave_alone(cli):
    files = {"p.csv": "y,pred,w\n1,1.5,3\n9,2,5\n"}
    outcome = cli("compute -l mse p.csv --weight w --gradient --per-sample -", files)
    assert outcome.out.split() == ["row,target,mse,mse_grad", "1,1.0,0.25,1.0", "2,9.0,49.0,-14.0"]


def test_several_predictions_have_a_column_each():
    frame = losscli.per_sample(
        predictions="samples/preds.csv", targets="samples/labels.csv", loss="hinge", gradient=True
    )
    assert frame.iloc[:, 3:].to_dict("list") == {
        "hinge_grad_dog": [0, 1, 1],
        "hinge_grad_cat": [0, -1, 1],
        "hinge_grad_panda": [0, 0, -2],
    }


def test_unnamed_columns_are_numbered():
    frame = losscli.per_sample(predictions=[[1.5, 4]], targets=[[1, 7]], loss="mse", gradient=True)
    assert frame[["mse_grad_0", "mse_grad_1"]].to_numpy().tolist() == [[0.5, -3]]


def test_gradients_stay_with_their_rows_across_shards_and_filters(shards):
    shards("parts", "y,pred,part\n1,1.5,a\n2,,a\n3,9,b\n9,2,a\n5,7,a\n", rows=2)
    keywords = {"predictions": "parts", "loss": "mse", "where": "part=a", "drop_missing": True}
    frame = losscli.per_sample(**keywords, gradient=True)
    samples = losscli.explain(**keywords, gradient=True).samples
    assert dict(zip(frame["row"], frame["mse_grad"], strict=True)) == {1: 1, 4: -14, 5: 4}
    assert {sample.row: sample.gradient for sample in samples} == {1: (1,), 4: (-14,), 5: (4,)}


def test_a_numerical_gradient_is_noted(cli):
    arguments = "-l dead-zone --plugin samples/plugin.py '[5]' '[2]' --gradient --per-sample -"
    assert "central differences" in cli(f"compute {arguments}").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-l ce", "--per-sample, which is not given"),
        ("-l f1 --per-sample -", "f1 has no gradient"),
        ("-l ce:clip=0 --per-sample -", 'line 3, column "prob": cross-entropy has no finite'),
    ],
)
def test_refusals(cli, arguments, message):
    files = {"p.csv": "label,prob\n0,0.2\n1,0\n1,0.9\n"}
    assert message in cli(f"compute p.csv --gradient {arguments}", files).refusal


def test_focals_alpha_scales_its_gradient():
    # With gamma=0 it is alpha times the softmax less the target, and equal logits give 1/4 each.
    keywords = {"predictions": [[2.5] * 4], "targets": [0], "from_": "logits", "gradient": True}
    [sample] = losscli.explain(**keywords, loss="focal:gamma=0,alpha=0.25").samples
    assert sample.gradient == pytest.approx([-3 / 16, 1 / 16, 1 / 16, 1 / 16])
