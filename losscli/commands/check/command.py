"""The keywords of `check`, and its two uses: one check from them, or many from a file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, overload

from losscli.commands.check.baseline import load_baseline
from losscli.commands.check.gates import Limits, band_limits, row_limits
from losscli.commands.check.judging import judge
from losscli.commands.check.options import CheckOptions
from losscli.commands.check.result import CheckResult
from losscli.commands.common import shared
from losscli.commands.common.shared import FilePath, per_sample_sink, read_options
from losscli.commands.common.verbs import declared, inputs_among, stated_options, verb
from losscli.core.errors import Fault, InputError, listed
from losscli.core.keywords import (
    NAME,
    PATH,
    Keyword,
    Section,
    build,
    flag,
    keywords_of,
    one_or_more,
    several,
)
from losscli.output.files import require_safe_outputs
from losscli.scoring.request import Model, Request

if TYPE_CHECKING:
    from losscli.commands.check.suite import SuiteResult
    from losscli.commands.check.update import UpdateResult

__all__ = ["CheckResult", "check"]

_NAMES = one_or_more(NAME, repeats=True)
_OF_THE_RUN = ("config", "only", "update_baselines")  # so they are not keys of a file


_CheckKeywords = Annotated[Any, keywords_of(CheckOptions) | shared.INPUT_OPTIONS]


@overload
def check(
    *, predictions: Any, update_baselines: Literal[True], **keywords: Any
) -> "UpdateResult": ...
@overload
def check(*, predictions: Any, **keywords: Any) -> CheckResult: ...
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
        Keyword(
            PATH,
            "FILE",
            "Without PREDS, the checks.  [default: losscli.toml]",
            Section.CHECKS,
            is_input=True,
        ),
    ] = None,
    only: Annotated[
        str | Sequence[str],
        Keyword(_NAMES, "NAME", "Run just this check of the file.", Section.CHECKS),
    ] = (),
    update_baselines: Annotated[
        bool, flag("Judge nothing, and save each baseline from these predictions.", Section.CHECKS)
    ] = False,
    **keywords: _CheckKeywords,
) -> "CheckResult | SuiteResult | UpdateResult":
    """Judge every gate. A failed gate is a result; only bad input raises `InputError`.

    Without `predictions`, run the checks of a TOML file.

    >>> limits = {"mse": 4, "mae": 2}
    >>> losscli.check(predictions=[1, 5], targets=[1, 2], loss=["mse", "mae"], max=limits).passed
    False
    """
    if predictions is None:
        strict = bool(keywords.pop("strict", False))
        stray = stated_options(keywords)
        if stray:
            raise Fault.BAD_OPTION(
                f"no PREDS is given for {listed(stray)}.",
                "Give the predictions. The checks of a file take their options from it.",
            )
        return _check_file(config, several(only), update_baselines, strict)
    if config is not None or only:
        raise Fault.BAD_OPTION(
            "--config and --only are for the checks of a file.", "Leave out PREDS."
        )
    if update_baselines:
        from losscli.commands.check.update import update_one

        keywords = {"predictions": predictions, **keywords}
        return update_one(keywords, inputs_among(check, {**keywords, "baseline": None}))
    return _check_one(predictions, keywords)


def _check_one(predictions: Any, keywords: dict[str, Any]) -> CheckResult:
    """Judge one model's predictions by the gates among the keywords."""
    asked = build(CheckOptions, keywords)
    min_rows = keywords.pop("min_rows", None)  # small groups go unjudged, but are still reported
    options = read_options(keywords, cluster=asked.cluster)
    measures = shared.measures(asked.loss, has_default=asked.baseline is not None)
    saved = None if asked.baseline is None else load_baseline(asked.baseline, measures)
    if saved and not measures:
        measures = shared.measures([measure.spec for measure in saved.measures])
    limits = Limits(
        values=band_limits(measures, asked.max, asked.min, ("--max", "--min")),
        rows=row_limits(measures, asked.max_row),
        groups=band_limits(
            measures, asked.max_group, asked.min_per_group, ("--max-group", "--min-per-group")
        ),
        min_rows=min_rows,
        expect_rows=asked.expect_rows,
        tolerance=asked.tolerance,
    )
    # The new model stays first, so that rows are numbered as in its file.
    models = [Model("predictions", predictions)]
    if asked.against is not None:
        models.append(Model("against", asked.against, asked.pred_b, "--pred-b"))
    elif asked.pred_b is not None:
        raise Fault.BAD_OPTION("--pred-b names the old model's columns.", "Add --against OLD.")
    request = Request(
        models,
        asked.targets,
        measures,
        options,
        asked.scheduler,
        has_intervals=len(models) > 1,
        reference=len(models) - 1,
    )
    with per_sample_sink(asked.per_sample) as sink:
        return judge(request, limits, saved, asked.worst, sink)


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
        outcome = suite.CheckOutcome(str(path), error=error)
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
