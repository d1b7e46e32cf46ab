from losscli.losses import registry


def test_every_loss_is_listed_within_80_columns(cli):
    lines = cli("list").out.splitlines()
    assert max(map(len, lines)) <= 80
    names = {line.split()[1] for line in lines if line.startswith("│")}
    assert names == {"name", *(loss.name for loss in registry.declarations())}


def test_one_loss_by_any_of_its_names(cli):
    [loss] = cli("list SVM:over=max -f json").json["losses"]
    defaults = {key: each["default"] for key, each in loss["params"].items()}
    assert (loss["name"], defaults) == ("hinge", {"margin": 1, "over": "sum", "power": 1})
    assert loss["equivalents"]["sklearn.metrics.hinge_loss"] == "hinge:over=max"


def test_details_give_the_notation_and_the_domain(cli):
    out = cli("list mape").out
    assert "r = prediction - target" in out
    assert "must be other than 0" in out


def test_details_say_where_an_equivalent_differs(cli):
    assert "--ignore-label=-100" in cli("list cross-entropy").out


def test_an_unknown_name_suggests_the_nearest(cli):
    assert 'Did you mean "hinge"' in cli("list hing").refusal


def test_details_give_the_gradient(cli):
    assert "its gradient   2 * r" in cli("list mse").out


def test_a_loss_on_classes_is_said_to_take_labels(cli):
    assert "must be class labels" in cli("list hinge").out
