"""Which losses exist, with what formula and parameters?"""

from collections.abc import Mapping
from dataclasses import dataclass

from losscli.engine.results import Result
from losscli.losses import plugins, registry
from losscli.losses.base import Loss
from losscli.losses.numeric import MEstimator


@dataclass(frozen=True)
class ListedParameter:
    default: float | str
    accepts: str
    help: str
    alias: str | None


@dataclass(frozen=True)
class ListedLoss:
    name: str
    aliases: tuple[str, ...]
    description: str
    input: str
    formula: str  # of one row
    reduction: str
    domain: Mapping[str, str]
    params: Mapping[str, ListedParameter]
    equivalents: Mapping[str, str]


@dataclass(frozen=True)
class Catalogue(Result):
    command = "list"

    losses: tuple[ListedLoss, ...]


def catalogue(name: str | None = None) -> Catalogue:
    plugins.load_installed()
    declarations = [registry.find(name.partition(":")[0])] if name else registry.declarations()
    return Catalogue(tuple(_listed(declaration()) for declaration in declarations))


def _listed(loss: Loss) -> ListedLoss:
    domains = {"predictions": loss.prediction_domain, "targets": loss.target_domain}
    tuning = f" k=auto is {loss.tuning:g} times the scale." if isinstance(loss, MEstimator) else ""
    return ListedLoss(
        name=loss.name,
        aliases=loss.aliases,
        description=loss.description() + tuning,
        input=loss.kind.value,
        formula=loss.formula,
        reduction=loss.reduction.value,
        domain={side: domain.description for side, domain in domains.items() if domain},
        params={
            key: ListedParameter(each.default, each.accepted, each.help, each.alias)
            for key, each in loss.parameters().items()
        },
        equivalents=dict(loss.equivalents),
    )
