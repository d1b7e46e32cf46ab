"""The loss that is used where none is named."""

import pytest


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("y,pred\n1,1.5\n4,3.5", "mse"),
        ("y,pred\n0.2,0.3\n0.7,0.6", "mse"),
        ("u,v,u_pred,v_pred\n1.5,20,1.4,21\n2.5,40,2.7,38\n3.5,10,3.1,12", "mse"),
        ("y,pred\n" + "".join(f"{i},{i + 1}\n" for i in range(30)), "mse"),
        ("y,prob\n1,0.8\n0,0.3", "cross-entropy"),
        ("y,logit\n1,2.8\n0,-1.3", "cross-entropy"),
        ("y,pred,prob\n1,1,0.8\n0,0,0.3", "cross-entropy"),
        ("label,cat,dog\ncat,2.5,-1\ndog,0.5,3", "cross-entropy"),
        ("label,pred\ndog,dog\ncat,dog", "zero-one"),
        ("label,pred_label\n" + "".join(f"{i},{i + i % 2}\n" for i in range(30)), "zero-one"),
        ("label,pred\nTrue,True\nFalse,True", "zero-one"),
    ],
)
@pytest.mark.parametrize("command", ["compute", "explain"])
def test_the_default_is_named_in_a_note(cli, command, text, name):
    roles = "--target u,v" * text.startswith("u,v")
    outcome = cli(f"{command} d.csv {roles} -f csv", {"d.csv": text})
    assert f"Used {name}, the default" in outcome.err
    assert outcome.out == cli(f"{command} d.csv {roles} -l {name} -f csv").out


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y,pred\n1,2\n3,3\n5,4", ["--loss zero-one", "--loss mse"]),
        ('labels,logits\n"[1,1]","[2.5,0.5]"\n"[0,1]","[-1.5,3]"\n"[0,0]","[-2,-1]"', ["--from"]),
        ("y,prob\n1,0.8\n2,0.3\n2,0.4", ["--positive"]),
        ("label,cat,dog\ncat,0.5,0.1\ndog,0.2,0.3", ["--normalize"]),
    ],
)
def test_a_doubt_is_refused_and_not_scored_as_numbers(cli, text, words):
    refusal = cli("compute d.csv", {"d.csv": text}).refusal
    assert [word for word in words if word not in refusal] == []
