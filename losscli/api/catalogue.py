"""`list`."""

from collections.abc import Sequence

from losscli.api.keywords import FilePath
from losscli.api.result import Presentable
from losscli.engine.catalogue import Catalogue, catalogue
from losscli.losses import plugins
from losscli.report.catalogue import report
from losscli.report.model import Report


class ListResult(Catalogue, Presentable):
    def _report(self) -> Report:
        return report(self)


def list_losses(name: str | None = None, plugin: Sequence[FilePath] = ()) -> ListResult:
    plugins.load_files(plugin)
    return ListResult(**vars(catalogue(name)))
