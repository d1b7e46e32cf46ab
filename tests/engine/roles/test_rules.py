"""Each inference rule alone, on a file's first rows."""

import pytest

from losscli import InputError
from losscli.core.inputs import Kind
from losscli.core.names import TARGETS, label_key
from losscli.engine.options import ReadOptions
from losscli.engine.roles import affixes, classes, columns, headers, ids, scores, selection
from losscli.engine.roles.columns import Side
from losscli.sources.block import Field
from losscli.sources.head import Column, Head

DEFAULTS = ReadOptions()


def raw(text):
    """Make a head from rows separated by ` / `."""
    by_column = zip(*(row.split(",") for row in text.split(" / ")), strict=True)
    return Head("f", "CSV", tuple(Column("f", i, "", c) for i, c in enumerate(by_column)), None)


def head(text):
    return raw(text).with_header(True)


def side(text):
    return Side(made := head(text), made.data, chosen=(), option="--pred")


def field(text):
    return Field.numbers(*head(text).columns)


def names(found):
    return ",".join(column.name for column in found)


@pytest.mark.parametrize(
    ("text", "other", "header", "is_noted"),
    [
        ("a,b / 1,2", "y / 1", True, False),
        ("1,2 / 3,4", "y / 1", False, False),
        ("NaN / 1.5", "y / 1", False, False),
        ("0,1,2 / .2,.3,.5", "y / 1", True, False),
        ("0,1 / 1,0", "y / 1", False, False),
        (",0 / 0,5", "y / 1", True, False),
        (",1,2 / 0,.5,.5 / 1,.5,.5", "y / 1", True, False),
        ("id,1,2 / a,3,4", "y / 1", True, False),
        ("0 / 1 / 2", "0,1 / .5,.5", True, False),
        ("0 / 1 / 2", "a,b / .5,.5", False, True),
        ("0 / dog", "y / 1", True, False),
        ("True / False", "y / 1", False, False),
        ("true,1 / false,0", "y / 1", False, False),
        ("y,.9 / n,.2", "y / 1", False, False),
        ("true / 3 / 5", "y / 1", True, False),
        ("dog / cat", "p_dog,p_cat / 1,2", False, False),
        ("pet / cat", "p_dog,p_cat / 1,2", True, False),
        ("y / n / y", "p / .5", False, False),
        ("pet / cat", "p / .5", True, True),
        ("pet / cat", "pet / dog", True, True),
        ("a.jpg,dog / b.jpg,dog", "p / .5", False, False),
    ],
)
def test_header(text, other, header, is_noted):
    verdict = headers.decide_header(raw(text), [raw(other)])
    assert (verdict.header, verdict.note is not None) == (header, is_noted)


@pytest.mark.parametrize(("text", "other"), [("0 / 1.5", "y / 1"), ("3,5 / 1,2", "3,5 / 1,1")])
def test_ambiguous_header(text, other):
    with pytest.raises(InputError, match="--header"):
        headers.decide_header(raw(text), [raw(other)])


@pytest.mark.parametrize(
    ("option", "expected"),
    [("A", "A"), ("a", "a"), (" P_X ", "p_x"), ("p_*", "p_x,p_y"), ("@4,@1-2", "p_y,a,A")],
)
def test_selection(option, expected):
    assert names(selection.select(head("a,A,p_x,p_y / 1,2,3,4"), option, "--pred")) == expected


@pytest.mark.parametrize("option", ["nope", "@0", "@3", "a,a", "z*"])
def test_bad_selection(option):
    with pytest.raises(InputError, match="--pred"):
        selection.select(head("a,b / 1,2"), option, "--pred")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("Y-True,a / 1,2", "Y-True"), ("x,y,label / 1,2,3", "label"), ("x_true,y_true / 1,2", "")],
)
def test_usual_names(text, expected):
    assert names(selection.with_usual_name(head(text).data, TARGETS)) == expected


@pytest.mark.parametrize(
    ("written", "stems"),
    [
        (["prob_dog", "prob_donkey"], ["dog", "donkey"]),
        ([".pred_a", ".pred_b"], ["a", "b"]),
        (["probability(dog)", "probability(cat)"], ["dog", "cat"]),
        (["p1", "p10"], ["1", "10"]),
        (["p_-1", "p_1"], ["-1", "1"]),
        (["cat", "car"], ["cat", "car"]),
    ],
)
def test_shared_affix(written, stems):
    assert affixes.stems(written) == stems


def test_label_spellings():
    assert {label_key(label) for label in ("1", "1.0", "1,0", "1.000e+00", " True")} == {"1"}
    assert label_key("9007199254740993") != label_key("9007199254740992")
    assert label_key("Cafe\u0301") == label_key("café")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("p,ID / 1,1", "id,y / 1,1", "ID"),
        ("userId,item_id,p / 1,1,1", "item_id,userId,y / 1,1,1", "userId,item_id"),
        ("file,p / a,1 / b,1", "file,y / a,1 / b,1", "file"),
        ("site,p / a,1 / a,1", "site,y / a,1 / a,1", None),
        ("id,p / 1,1", "y / 1", None),
        ("valid,p / 1,1", "valid,y / 1,1", None),
        (",p / 0,1", ",y / 0,1", None),
    ],
)
def test_ids(first, second, expected):
    found = ids.infer_ids([head(first), head(second)], ())
    assert (found and names(found.columns[0])) == expected


@pytest.mark.parametrize(
    ("predictions", "targets", "kind", "expected"),
    [
        ("p / 1", "price / 1", Kind.VALUES, "price"),
        ("p / 1", "age,actual / 1,1", Kind.VALUES, "actual"),
        ("pred / 1", "site,price / a,1", Kind.VALUES, "price"),
        ("a,b / 1,2", "b,y,a / 1,2,3", Kind.VALUES, "a,b"),
        ("age,score / 1,2", "age,y / 1,2", Kind.VALUES, "y"),
        ("price / 1", "class,price / 3,2", Kind.VALUES, "price"),
        ("Species / oak", "Species,Usage / elm,Public", Kind.LABELS, "Species"),
        ("p_a,p_b / 1,2", "is_b,is_a / 0,1", Kind.SCORES, "is_a,is_b"),
        ("dog,cat / 1,2", "age,pet / 3,cat", Kind.SCORES, "pet"),
    ],
)
def test_targets(predictions, targets, kind, expected):
    assert names(columns.find_targets(side(targets), side(predictions), kind, [])) == expected


@pytest.mark.parametrize("targets", ["label,truth / 1,1", "age,price / 1,1"])
def test_ambiguous_targets(targets):
    with pytest.raises(InputError, match="--target"):
        columns.find_targets(side(targets), side("p / 1"), Kind.VALUES, [])


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("dog,cat,note / .5,2.5,x", ["dog"], "dog,cat"),
        ("age,p_dog,p_cat / 3.5,.5,.5", ["dog"], "p_dog,p_cat"),
        ("x1,x2,p_0,p_1 / .1,.2,.5,.5", ["0", "1"], "p_0,p_1"),
        ("predict,p0,p1,price / 1,.5,.5,2.5", ["0", "1"], "p0,p1"),
        (".pred_class,.pred_no,.pred_yes / no,.5,.5", ["no"], ".pred_no,.pred_yes"),
        ("a,b / .5,oops", ["b"], "a,b"),
        ("fold,logits / 1,[1 2]", ["0"], "logits"),
    ],
)
def test_scores(text, labels, expected):
    assert names(scores.find_scores(side(text), labels)) == expected


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("dog,cat,split / .5,2.5,1", "--pred dog,cat"),
        ("dog,cat,loss / .5,2.5,.1", "--pred dog,cat"),
        ("dog,cat,age / .5,.5,3.5 / .1,.9,7.5", "--pred dog,cat"),
        ("Score,Probability,Log-loss / 2.5,.9,.1", "--pred Probability"),
        ("age,p / 21.5,.9", "--pred p"),
        ("age,prob / 21.5,.9", "--pred prob"),
        ("y_pred,y_prob / 1,.9", "--pred y_prob"),
        ("p_dog,p_cat,z_dog,z_cat / .5,.5,1.5,1.5", "--pred p_dog,p_cat or --pred z_dog,z_cat"),
    ],
)
def test_a_stray_among_scores(text, advice):
    with pytest.raises(InputError, match=advice):
        scores.find_scores(side(text), ["dog", "cat"])


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (".33,.66 / .5,.5", False),
        (".4,.6 / .5,.5 / 7,.5", False),
        ("-.1,-2.4 / -.7,-.7", True),
        (".4,.6 / 2,-1 / 3,.25", True),
    ],
)
def test_logits_or_probabilities(rows, expected):
    assert scores.are_logits(field(f"a,b / {rows}"), False, DEFAULTS, []) is expected


@pytest.mark.parametrize("rows", [".3,.1 / .2,.2", "70,30 / 55,45", ".5,.5 / 3,-1", "NaN,1"])
def test_neither_logits_nor_probabilities(rows):
    with pytest.raises(InputError, match="--from"):
        scores.are_logits(field(f"a,b / {rows}"), False, DEFAULTS, [])


@pytest.mark.parametrize(
    ("header", "labels", "expected"),
    [
        ("oak,elm,ash", ["ash", "Oak"], [2, 0]),
        ("p_Iris-a,p_Iris-b,p_Iris-c", ["Iris-b"], [1]),
        ("oak,elm,ash", ["2", "0.0", "3"], [2, 0, None]),
        ("c_2,c_0,c_1", ["0", "2"], [1, 0]),
        ("Class_1,Class_2,Class_3", ["0"], [None]),
        ("a,A,b", ["A", "a", "B"], [1, 0, 2]),
    ],
)
def test_classes(header, labels, expected):
    found = classes.find_classes(field(f"{header} / 1,2,3"), labels, DEFAULTS, [])
    assert list(map(found.index, labels)) == expected


def positive(name, labels):
    score, target = head(f"{name},Survived / .5,1").columns
    return classes.find_positive(score, labels, target, DEFAULTS).positive


@pytest.mark.parametrize(
    ("name", "labels", "expected"),
    [
        ("p", ["-1", "1"], "1"),
        ("p", ["0"], "1"),
        ("0", ["0", "1"], "1"),
        ("score", ["No", "Yes"], "Yes"),
        ("prob_1", ["False", "True"], "True"),
        ("P(spam)", ["ham", "spam"], "spam"),
    ],
)
def test_positive_class(name, labels, expected):
    assert positive(name, labels) == expected


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("prob_0", ["0", "1"]),
        ("Survived_0", ["0", "1"]),
        ("output_0", ["0", "1"]),
        ("prob_not_spam", ["0", "1"]),
        ("prob_negative", ["0", "1"]),
        ("p", ["1", "2"]),
        ("p", ["e", "p"]),
        ("not_spam", ["ham", "spam"]),
    ],
)
def test_unclear_positive_class(name, labels):
    with pytest.raises(InputError, match="--positive"):
        positive(name, labels)
