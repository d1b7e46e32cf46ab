from collections import defaultdict

import pytest

from losscli import InputError
from losscli.losses import BUILT_IN, registry


@pytest.mark.parametrize(
    ("typed", "spec"),
    [
        ("L2", "mse"),
        (" Cross_Entropy ", "cross-entropy"),
        ("SVM: Over=MAX, margin=2.0", "hinge:margin=2,over=max"),
        ("tukey:delta=1e0", "bisquare:k=1"),
        ("huber:k=auto,", "huber"),
        ("bce:base=E", "binary-cross-entropy"),
    ],
)
def test_spellings(typed, spec):
    assert registry.parse(typed).spec == spec


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("hubber", 'Did you mean "huber"'),
        ("mse:k=1", "It has no parameters"),
        ("hinge:marign=1", r"margin \(0 or more\); over \(sum, max or mean\)"),
        ("hinge:over=2", "cannot take over=2"),
        ("huber:k=0", r"k \(auto or above 0\)"),
        ("huber:k=inf", "cannot take k=inf"),
        ("huber:k=nan", "cannot take k=nan"),
        ("huber:k", "cannot take k="),
        ("huber:k=1,delta=2", "was given k twice"),
        ("pinball:q=1.5", "from 0 to 1"),
        ("tweedie:power=0.5", "0 or less, or 1 or more"),
        ("ce:base=1", "e or above 1"),
    ],
)
def test_a_bad_spec_says_what_is_valid(typed, message):
    with pytest.raises(InputError, match=message):
        registry.parse(typed)


def test_each_module_registers_the_names_that_are_listed_for_it():
    registered = defaultdict(set)
    registry.declarations()
    for name, loss in registry._BUILT_IN.items():
        registered[loss.__module__.removeprefix("losscli.losses.")].add(name)
    assert registered == {module: set(names.split()) for module, names in BUILT_IN.items()}


def test_at_is_short_for_k():
    assert registry.parse("huber@2:scale=std") == registry.parse("huber:k=2,scale=std")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [
        ("softmax", "use --loss cross-entropy."),
        ("mIoU", "iou:average=macro"),
        ("top-5", "Use accuracy@5."),
        ("top3_accuracy", "Use accuracy@3."),
        ("dice-score", "Use dice."),
        ("qwk", "kappa:weights=quadratic"),
        ("softmax-loss", "use --loss cross-entropy."),
        ("squared-hinge", "use --loss hinge:power=2."),
        ("CrossEntropyLoss", "use --loss cross-entropy."),
        ("MeanSquaredError", "use --loss mse."),
        ("torch.nn.HuberLoss", "use --loss huber:k=1."),
        ("MultiMarginLoss", "use --loss hinge:over=mean."),
        ("BCEWithLogitsLoss", "add --from logits."),
        ("MeanAbsolutePercentageError", "100 times"),
    ],
)
def test_a_name_from_elsewhere_gets_its_spec(typed, advice):
    with pytest.raises(InputError) as refusal:
        registry.parse(typed)
    assert advice in refusal.value.hint
