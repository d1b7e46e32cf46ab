"""What every result can do beyond holding its figures."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from losscli.api.keywords import FilePath
from losscli.core.errors import InputError
from losscli.engine.fold import RowSink
from losscli.report.model import Report

if TYPE_CHECKING:
    import pandas as pd


class Presentable(ABC):
    @abstractmethod
    def _report(self) -> Report: ...

    def to_frame(self) -> "pd.DataFrame":
        """Return the table that `--format csv` prints."""
        import pandas as pd

        table = self._report().main
        return pd.DataFrame(list(table.rows), columns=list(table.columns))

    def _repr_html_(self) -> str:
        from losscli.render import html

        return html.render(self._report())


@contextmanager
def per_sample_sink(path: FilePath | None, *inputs: Any) -> Iterator[RowSink | None]:
    """Open the file for per-sample rows, if one is wanted and it is none of the `inputs`."""
    if path is None:
        yield None
        return
    if not isinstance(path, str | os.PathLike):
        raise InputError("per_sample takes a path.", "losscli.per_sample returns a DataFrame.")
    from losscli.render.files import require_safe_outputs
    from losscli.render.samples import sample_writer

    require_safe_outputs([str(path)], inputs)
    with sample_writer(str(path)) as sink:
        yield sink
