"""The keywords of `check`, and its two uses: one check from them, or many from a file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack, overload

from losscli.commands import shared
from losscli.commands.check.baseline import load_baseline
from losscli.commands.check.gates import LIMITS, Limits, LimitSpec, Tolerance, parse_limits
from losscli.commands.check.judging import judge
from losscli.commands.check.result import CheckResult
from losscli.commands.keywords import (
    NAME,
    PATH,
    SCALAR,
    Keyword,
    declared,
    inputs_among,
    of_type,
    one_or_more,
    option_name,
    several,
    verb,
    whole,
)
from losscli.commands.shared import FilePath, InputKeywords, per_sample_sink, read_options
from losscli.core.errors import Fault, InputError, listed
from losscli.losses.base import Loss
from losscli.output.files import require_safe_outputs
from losscli.roles.options import Model
from losscli.scoring.job import Request
from losscli.tables.selection import Names

if TYPE_CHECKING:
    from losscli.commands.check.suite import SuiteResult
    from losscli.commands.check.update import UpdateResult

__all__ = ["CheckResult", "check"]

_SAVED = replace(
    of_type("a path, or a saved result as a dict", str, os.PathLike, Mapping), is_path=True
)
_NAMES = one_or_more(NAME, repeats=True)
_OF_THE_RUN = ("config", "only", "update_baselines")  # so they are not keys of a file


class CheckKeywords(InputKeywords, total=False):
    """What one check takes beside its predictions, in a call or in a file."""

    targets: shared.Targets
    loss: Annotated[
        str | Loss | Sequence[str | Loss],
        Keyword(shared.SPECS, "SPEC", "NAME or NAME:KEY=VALUE,... By default, the baseline's."),
    ]
    max: Annotated[
        LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on the value; NAME=LIMIT with several losses.")
    ]
    min: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "The least that a score may be.")]
    max_row: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on every row.")]
    max_group: Annotated[LimitSpec, Keyword(LIMITS, "LIMIT", "Limit on every --by group.")]
    min_per_group: Annotated[
        LimitSpec, Keyword(LIMITS, "LIMIT", "The least that a score may be in any --by group.")
    ]
    expect_rows: Annotated[
        int | None, Keyword(whole(0), "N", "Fail unless exactly N rows are scored.")
    ]
    baseline: Annotated[
        FilePath | Mapping[str, Any] | None,
        Keyword(_SAVED, "FILE", "Fail if worse than this saved compute JSON.", is_input=True),
    ]
    against: Annotated[Any, shared.table("OLD", "Fail if surely worse than this model.")]
    pred_b: Annotated[
        Names | None, shared.columns("The old model's columns, where they differ from the new.")
    ]
    cluster: shared.Cluster
    tolerance: Annotated[
        float | str | None,
        Keyword(SCALAR, "0.01|2%", "How much worse than --baseline or --against may pass."),
    ]
    worst: shared.Worst
    per_sample: shared.PerSample
    scheduler: shared.Scheduler


@overload
def check(*, predictions: Any, **keywords: Unpack[CheckKeywords]) -> CheckResult: ...
@overload
def check(
    *, config: FilePath | None = None, only: str | Sequence[str] = (), strict: bool = False
) -> "SuiteResult": ...
@overload
def check(
    *,
    config: FilePath | None = None,
    only: str | Sequence[str] = (),
    update_baselines: Literal[True],
    strict: bool = False,
) -> "UpdateResult": ...
@verb
def check(
    *,
    predictions: shared.Predictions = None,
    config: Annotated[
        FilePath | None,
        Keyword(PATH, "FILE", "Without PREDS, the checks.  [default: losscli.toml]", is_input=True),
    ] = None,
    only: Annotated[
        str | Sequence[str], Keyword(_NAMES, "NAME", "Run just this check of the file.")
    ] = (),
    update_baselines: Annotated[
        bool, shared.flag("Write each check's baseline from today's predictions.")
    ] = False,
    **keywords: Unpack[CheckKeywords],
) -> "CheckResult | SuiteResult | UpdateResult":
    """Judge every gate. A failed gate is a result; only bad input raises `InputError`.

    Without `predictions`, run the checks of a TOML file.

    >>> limits = {"mse": 4, "mae": 2}
    >>> losscli.check(predictions=[1, 5], targets=[1, 2], loss=["mse", "mae"], max=limits).passed
    False
    """
    if predictions is None:
        strict = bool(keywords.pop("strict", False))
        if stray := [option_name(name) for name, value in keywords.items() if value is not False]:
            raise Fault.BAD_OPTION(
                f"no PREDS is given for {listed(stray)}.",
                "Give the predictions. The checks of a file take their options from it.",
            )
        return _check_file(config, several(only), update_baselines, strict)
    if config is not None or only or update_baselines:
        raise Fault.BAD_OPTION(
            "--config, --only and --update-baselines are for the checks of a file.",
            "Leave out PREDS. For one baseline, use: losscli compute ... --output baseline.json",
        )
    return _check_one(predictions, keywords)


def _check_one(predictions: Any, keywords: CheckKeywords) -> CheckResult:
    min_rows = keywords.pop("min_rows", 1)
    inputs = {name: x for name, x in keywords.items() if name in InputKeywords.__annotations__}
    options = read_options(inputs, cluster=keywords.get("cluster"))
    baseline, tolerance = keywords.get("baseline"), keywords.get("tolerance")
    measures = shared.measures(keywords.get("loss", ()), has_default=baseline is not None)
    source = os.fspath(baseline) if isinstance(baseline, os.PathLike) else baseline
    saved = None if source is None else load_baseline(source, measures)
    if saved and not measures:
        measures = shared.measures([measure.spec for measure in saved.measures])
    limits = Limits(
        parse_limits(keywords.get("max"), measures, "--max")
        + parse_limits(keywords.get("min"), measures, "--min"),
        parse_limits(keywords.get("max_row"), measures, "--max-row"),
        parse_limits(keywords.get("max_group"), measures, "--max-group")
        + parse_limits(keywords.get("min_per_group"), measures, "--min-per-group"),
        min_rows,
        keywords.get("expect_rows"),
        None if tolerance is None else Tolerance.parse(tolerance),
    )
    # The new model stays first, so that rows are numbered as in its file.
    models = [Model("predictions", predictions)]
    against, pred_b = keywords.get("against"), keywords.get("pred_b")
    if against is not None:
        models.append(Model("against", against, shared.names(pred_b), "--pred-b"))
    elif pred_b is not None:
        raise Fault.BAD_OPTION("--pred-b names the old model's columns.", "Add --against OLD.")
    targets, scheduler = keywords.get("targets"), keywords.get("scheduler")
    request = Request(models, targets, measures, options, scheduler, reference=len(models) - 1)
    with per_sample_sink(keywords.get("per_sample")) as sink:
        return judge(request, limits, saved, keywords.get("worst"), sink)


def _check_file(
    config: FilePath | None, only: Sequence[str], updates: bool, strict: bool
) -> "SuiteResult | UpdateResult":
    # Imported here, so that a single check starts no slower for them.
    from losscli.commands.check import suite, update
    from losscli.commands.check.config import (
        OWN_FILE,
        chosen,
        find_config,
        load_config,
        mentioned_files,
    )

    path = Path(OWN_FILE if config is None else config)
    keys = {name: each for name, (each, _) in declared(check).items() if name not in _OF_THE_RUN}
    try:
        path = find_config() if config is None else path
        every = load_config(path, keys)
        if strict:
            every = [replace(e, keywords={**e.keywords, "strict": True}) for e in every]
        entries = update.writers(chosen(every, only)) if updates else chosen(every, only)
    except InputError as error:
        outcome = suite.Outcome(str(path), error=error)
        refusal = suite.refusal([outcome], update.NOT_WRITTEN if updates else "")
        try:
            require_safe_outputs((), [path, *mentioned_files(path, keys)], is_rerun=True)
        except InputError as unsafe:
            refusal.others, refusal.result = [unsafe], None  # so that no report is written
        raise refusal from None
    read = [
        path,
        *(x for e in every for x in inputs_among(check, {**e.keywords, "baseline": None})),
    ]
    inputs = [*read, *(e.keywords.get("baseline") for e in every)]
    require_safe_outputs((), inputs, is_rerun=True)
    if updates:
        return update.update_baselines(entries, every, read)
    return suite.run_checks(entries, check, inputs)
