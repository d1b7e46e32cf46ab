"""A record behaves as a frozen dataclass does."""

import pickle
from dataclasses import FrozenInstanceError, field, replace

import pytest

from losscli.core.records import record


@record
class Point:
    x: int
    y: int = 0
    label: str = field(default="", compare=False, repr=False)


@record
class Moved(Point):
    pass


def test_records_compare_and_hash_by_their_compared_fields():
    assert len({Point(1, 2, "a"), Point(1, 2, "b"), Point(1, 3)}) == 2


def test_a_subclass_is_not_equal_to_its_base():
    assert Moved(1, 2) != Point(1, 2)


def test_a_field_cannot_be_changed():
    with pytest.raises(FrozenInstanceError):
        Point(1).y = 2


def test_the_repr_has_the_shown_fields():
    assert repr(replace(Point(1, label="a"), y=5)) == "Point(x=1, y=5)"


def test_a_record_survives_pickling_and_stays_frozen():
    copy = pickle.loads(pickle.dumps(Moved(1, 2)))
    assert {copy} == {Moved(1, 2)}
    with pytest.raises(FrozenInstanceError):
        copy.x = 2


def test_a_record_holds_nothing_but_its_fields():
    assert vars(Point(1)) == {"x": 1, "y": 0, "label": ""}


@pytest.mark.parametrize("named", [{}, {"x": 1, "z": 2}])
def test_a_missing_or_unknown_field_is_an_error(named):
    with pytest.raises(TypeError):
        Point(**named)
