"""A whole JSON document, in the layouts that people and pandas write."""

import fnmatch
import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from losscli.core.errors import Fault, InputError, Place, listed
from losscli.core.names import USUAL, usual_form
from losscli.tables.block import Block, Field, locator
from losscli.tables.cells import Raw
from losscli.tables.formats.cutter import BLOCK_BYTES
from losscli.tables.formats.json_values import RowShape, columns_of_records, parse_document
from losscli.tables.formats.role_names import suggest_both_roles
from losscli.tables.head import Column, Head
from losscli.tables.options import RECORDS_START, check_document_size
from losscli.tables.stream import Stream
from losscli.tables.table import ColumnarTable, NamedColumns, Table

KEYS = "key"  # the name of the column that an object's keys become
_FEW_KEYS = 20
_ORIENT = 'Save it with to_json(orient="split"), or with orient="records".'


def read_json(stream: Stream) -> Table:
    text = whole_text(stream)
    if RECORDS_START.match(text) and (columns := columns_of_records(text, stream.name)):
        return _Records(stream.name, "JSON", list(columns.items()))
    document = parse_document(text, stream.name) if text.strip() else []
    return document_table(document, stream.name, "JSON")


def whole_text(stream: Stream) -> bytes:
    check_document_size(stream.size, stream.name)
    data = io.BytesIO()  # whose value is no copy
    for chunk in stream.text(BLOCK_BYTES, last_pass=True):
        data.write(chunk)
        check_document_size(data.tell(), stream.name)
    return data.getvalue()


def document_table(document: Any, file: str, format: str) -> Table:
    """Recognise the layout of a parsed document, or of Python lists and dicts."""
    if not isinstance(document, dict):
        return JsonRows(file, format, document if isinstance(document, list) else [document])
    if isinstance(document.get("data"), list) and document.keys() & {"columns", "index", "schema"}:
        return _from_pandas(document, file, format)
    lists = {key: value for key, value in document.items() if isinstance(value, list)}
    if any(usual_form(k) in USUAL and not isinstance(v, list | dict) for k, v in document.items()):
        return JsonRows(file, format, [document])
    if len(lists) == 1 and isinstance(next(iter(*lists.values()), None), dict):
        return JsonRows(file, format, *lists.values())
    if lists:
        return _Lists(document, lists, file, format)
    if not document or not all(isinstance(value, dict) for value in document.values()):
        return _by_row(document, file, format)
    is_by_column = _is_by_column(document, file)
    if is_by_column is None:
        return Nested(document, file, format)
    return (_by_column if is_by_column else _by_row)(document, file, format)


def _by_row(document: dict[str, Any], file: str, format: str) -> Table:
    return JsonRows(file, format, list(document.values()), list(document))


def _by_column(document: dict[str, Any], file: str, format: str) -> Table:
    keys = list({key: None for column in document.values() for key in column})
    rows = [{name: column.get(key) for name, column in document.items()} for key in keys]
    return JsonRows(file, format, rows, keys)


def _is_by_column(document: dict[str, dict[str, Any]], file: str) -> bool | None:
    """Tell which of two levels of objects has the columns, if the document alone shows that."""
    inner = next(iter(document.values()))
    if not all(key.isdigit() for key in inner):
        return _by_content(document, inner)
    if list(document) != [str(number) for number in range(len(document))]:
        return not all(key.isdigit() for key in document)
    # The outer keys may be pandas' default names. A wrong choice shows in the count of rows.
    if len(inner) == len(document) > 1:
        problem = "both levels are keyed by numbers, so rows cannot be told from columns."
        raise Fault.MALFORMED(problem, _ORIENT, Place(file))
    return len(inner) > len(document)


def _by_content(document: dict[str, dict[str, Any]], inner: dict[str, Any]) -> bool | None:
    """A usual name shows the columns, unless it is one of so many keys that it may be an id."""
    if all(usual_form(key) in USUAL for key in document):
        return True
    numbers = [value for value in inner.values() if isinstance(value, int | float)]
    is_mixed = 0 < len(numbers) < sum(value is not None for value in inner.values())
    is_distribution = len(numbers) > 1 and min(numbers) >= 0 and abs(sum(numbers) - 1) < 1e-3
    if is_mixed or is_distribution or all(map(str.isdigit, document)):
        return False
    for keys, others in ((inner, document), (document, inner)):
        if len(keys) <= max(len(others), _FEW_KEYS) and USUAL & {*map(usual_form, keys)}:
            return keys is document
    return None


def _from_pandas(document: dict[str, Any], file: str, format: str) -> Table:
    """Read `to_json` with `orient="split"` or `orient="table"`."""
    rows, index, names = document["data"], document.get("index"), document.get("columns")
    schema = document.get("schema")
    if isinstance(schema, dict) and schema.get("primaryKey") == ["index"]:
        index = [row.pop("index", None) for row in rows if isinstance(row, dict)]
    names = list(map(str, names)) if isinstance(names, list) else None
    fits_index = index is None or (isinstance(index, list) and len(index) == len(rows))
    if not fits_index or (names and rows and len(names) != len(RowShape.of(rows).names)):
        raise Fault.MALFORMED("index and columns do not fit the data.", "", Place(file))
    return JsonRows(file, format, rows, index, names)


class JsonRows(ColumnarTable):
    """A list of rows, perhaps with a key for each. The keys come last, so positions hold."""

    def __init__(
        self,
        file: str,
        format: str,
        rows: Sequence[Any],
        keys: Sequence[Any] | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        self._list, self._keys = rows, keys
        self._shape = RowShape.of(rows)
        names = names or self._shape.names
        super().__init__(file, format, [*names, *([] if keys is None else [""])], len(rows))

    def with_keys(self, keys: Sequence[str]) -> Table:
        if not keys or self._shape.type is not dict:
            return self
        first = dict.fromkeys([*self._shape.names, *keys]) | (self._list[0] or {})
        return JsonRows(self._file, self._format, [first, *self._list[1:]], self._keys)

    def _described(self, column: Column) -> Column:
        is_keys = column.position == len(self._shape.names)
        return replace(column, name=KEYS, is_keys=True) if is_keys else column

    def _pieces(self, positions: Sequence[int], size: int) -> Iterator[Mapping[int, Raw]]:
        width = len(self._shape.names)
        for start in range(0, len(self._list), size):
            locate = locator(self._file, range(start + 1, start + size + 1), "row")
            rows = self._list[start : start + size]
            piece = self._shape.columns(rows, [i for i in positions if i < width], locate)
            if self._keys is not None:
                piece[width] = list(self._keys[start : start + size])
            yield piece


class _Records(NamedColumns):
    def with_keys(self, keys: Sequence[str]) -> Table:
        absent = [(key, [None] * self._rows) for key in keys if key not in self._names]
        columns = [*zip(self._names, self._values, strict=True), *absent]
        return _Records(self._file, self._format, columns)


class _Lists(Table):
    """An object of lists: columns, unless its keys turn out to be the other file's ids."""

    may_be_keyed = True

    def __init__(
        self, document: dict[str, Any], lists: dict[str, list[Any]], file: str, format: str
    ) -> None:
        self._document, self._lists, self._file, self._format = document, lists, file, format
        self._columns: Table | None = None

    def keyed_by(self, ids: Collection[str]) -> Table:
        is_keyed = _mostly_in(ids, self._document)
        return _by_row(self._document, self._file, self._format) if is_keyed else self

    @property
    def head(self) -> Head:
        return self._as_columns().head

    def blocks(self, fields: Sequence[Field]) -> Iterator[Block]:
        return self._as_columns().blocks(fields)

    def _as_columns(self) -> Table:
        self._columns = self._columns or NamedColumns(
            self._file, self._format, list(self._lists.items())
        )
        return self._columns


class Nested(JsonRows):
    """Objects within an object, both keyed by text: rows, unless pandas wrote them by column."""

    may_be_keyed = True

    def __init__(self, document: dict[str, dict[str, Any]], file: str, format: str) -> None:
        super().__init__(file, format, list(document.values()), list(document))
        self._parts = document, file, format

    def keyed_by(self, ids: Collection[str]) -> Table:
        if _mostly_in(ids, self._parts[0]):
            return _by_row(*self._parts)
        return _by_column(*self._parts) if _mostly_in(ids, set(self._shape.names)) else self

    def standing_alone(self, names: Collection[str]) -> Table:
        table = self._with_columns(names)
        if table:
            return table
        is_outer, is_inner = map(suggest_both_roles, (self._parts[0], self._shape.names))
        if is_outer == is_inner:
            raise self._unclear()
        return (_by_row if is_inner else _by_column)(*self._parts)

    def beside(self, rows: range, known: Collection[str], names: Collection[str]) -> Table:
        """Settle it by a file without ids: the rows that it may have, and its names and labels."""
        outer, inner = self._parts[0], self._shape.names
        if (len(outer) in rows) != (len(inner) in rows):
            return (_by_row if len(outer) in rows else _by_column)(*self._parts)
        is_outer, is_inner = (any(key in known for key in keys) for keys in (outer, inner))
        if is_outer != is_inner:
            return (_by_row if is_inner else _by_column)(*self._parts)
        table = self._with_columns(names)
        if table:
            return table
        if len(outer) == len(inner) > 1:  # otherwise a wrong choice shows in the count of rows
            raise self._unclear()
        return self

    def _with_columns(self, names: Collection[str]) -> Table | None:
        """Take the level that has most of these names or globs as the columns, if just one has."""
        is_outer, is_inner = (
            _mostly_in(names, {n for n in names if n in keys or fnmatch.filter(keys, n)})
            for keys in (self._parts[0], self._shape.names)
        )
        if is_outer == is_inner:
            return None
        return (_by_row if is_inner else _by_column)(*self._parts)

    def _unclear(self) -> InputError:
        outer, inner = listed(self._parts[0], 2), listed(self._shape.names, 2)
        problem = f"the rows could be the outer keys ({outer}) or the inner ones ({inner})."
        hint = f"Name the columns with --pred COLUMNS, or s{_ORIENT[1:]}"
        return Fault.MALFORMED(problem, hint, Place(self._file))


def _mostly_in(keys: Collection[str], others: Collection[str]) -> bool:
    return 2 * sum(key in others for key in keys) > len(keys)
