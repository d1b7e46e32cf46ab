"""What losscli says beside a number. Every code that a note can have is listed here.

A note may only say something true about a right number. A reading that may be wrong is settled
from the data, or refused.
"""

from collections.abc import Sequence
from dataclasses import field
from enum import Enum

from losscli.core.errors import Fault
from losscli.core.fixes import NO_FIX, Fix
from losscli.core.records import record


@record
class Note:
    """Something that the reader of a result should know. Programs match on `code`."""

    code: str
    message: str
    doubt: "Doubt | None" = field(default=None, repr=False, compare=False)
    fix: Fix = field(default=NO_FIX, repr=False, compare=False)  # states the doubted reading
    option: str = field(default="", repr=False, compare=False)  # that had no effect


class Remark(Enum):
    """A note that --strict accepts. Calling one makes the note, with its value as the code."""

    # Which rows were scored
    BASELINE_ROWS = "baseline-rows"
    BASELINE_WITHOUT_IDS = "baseline-without-ids"
    DROPPED_ABSENT = "dropped-absent"
    DROPPED_MISSING = "dropped-missing"
    FILLED_MISSING = "filled-missing"
    GROUP_DROPPED = "group-dropped"
    IGNORED_LABEL = "ignored-label"
    INDEX_ALIGNED = "index-aligned"
    INDEX_DIFFERS = "index-differs"
    NO_POSITIONS = "no-positions"
    SMALL_GROUPS = "small-groups"
    SUBSET = "subset"
    TOTALS_ROW = "totals-row"

    # What the columns hold
    COLUMNS_BY_POSITION = "columns-by-position"
    CROSSED_QUANTILES = "crossed-quantiles"
    FROM_LOGITS = "from-logits"
    HARD_PREDICTIONS = "hard-predictions"
    HIDDEN_LABELS = "hidden-labels"
    NO_SKILL = "no-skill"
    PERFECT_SCORE = "perfect-score"
    LEVEL_OVERRIDDEN = "level-overridden"
    POINT_AS_MEDIAN = "point-as-median"
    POINT_FORECAST = "point-forecast"
    SCORES_ARE_PROBABILITIES = "scores-are-probabilities"
    UNUSED_CLASS = "unused-class"

    # What a loss did
    AUTOMATIC_K = "automatic-k"
    CLIPPED = "clipped"
    DEFAULT_LOSS = "default-loss"
    NO_SCORE = "no-score"
    NUMERICAL_GRADIENT = "numerical-gradient"
    PER_SAMPLE = "per-sample"
    PER_SAMPLE_FIGURE = "per-sample-figure"
    ROUNDED = "rounded"
    ZERO_RATIO = "zero-ratio"

    # Intervals and diagnoses
    CHOSEN_BY_TARGET = "chosen-by-target"
    CLUSTERED_APART = "clustered-apart"
    FEW_CLUSTERS = "few-clusters"
    HEAVY_WEIGHTS = "heavy-weights"
    LOSSES_ONLY = "losses-only"
    NO_COVERAGE = "no-coverage"
    NO_INTERVAL = "no-interval"
    UNSEARCHED_COLUMN = "unsearched-column"

    # Fits
    COLUMNS_LEFT_OUT = "columns-left-out"
    EXACT_FIT = "exact-fit"
    NEARLY_DEPENDENT = "nearly-dependent"
    NO_STANDARD_ERRORS = "no-standard-errors"
    NOT_CONVERGED = "not-converged"
    ZERO_SCALE = "zero-scale"

    # Training curves
    COLUMN_EMPTY = "column-empty"
    LOG_RESUMED = "log-resumed"
    LOG_SORTED = "log-sorted"
    LOSS_ASSUMED = "loss-assumed"
    LOSS_ROSE = "loss-rose"
    NOT_FINITE = "not-finite"
    NOT_JUDGED = "not-judged"
    OWN_COUNTER = "own-counter"
    VALIDATION_SPREAD = "validation-spread"
    X_DIFFERS = "x-differs"

    def __call__(self, message: str) -> Note:
        return Note(self.value, message)


_RENAME = "Where options cannot settle it, give the columns usual names, as prediction and target."


class Doubt(Enum):
    """A note that --strict refuses: its code, and what to do where no options settle it.

    A code that is also a `Remark` is a doubt only while no option names the columns.
    """

    # A role that no option, usual name or structure proves
    COLUMN_ASSUMED = "column-assumed", _RENAME
    COLUMNS_BY_POSITION = "columns-by-position", _RENAME
    LABELS_AS_POSITIONS = "labels-as-positions", ""
    NOT_A_MODEL = "not-a-model", "Name the models with --pred."
    POINT_FORECAST = "point-forecast", _RENAME
    UNUSED_CLASS = "unused-class", _RENAME

    # An option without an effect
    IDLE_OPTION = "idle-option", "Leave that option out."
    NO_GATE = "no-gate", "Give it a limit, or leave out its --loss."
    UNMATCHED_VALUE = "unmatched-value", "Leave that value out of --where."

    def __init__(self, code: str, advice: str) -> None:
        self.code = code
        self.advice = advice

    def __call__(self, message: str, fix: Fix = NO_FIX) -> Note:
        return Note(self.code, message, self, fix)


def idle_option(option: str, why: str) -> Note:
    """Return the note that an option had no effect."""
    doubt = Doubt.IDLE_OPTION
    return Note(doubt.code, f"{option} had no effect: {why}.", doubt, option=option)


def refuse_doubts(notes: Sequence[Note], stated: Sequence[str]) -> None:
    """Apply --strict: refuse any doubt, and offer the options that are not yet `stated`."""
    doubted = [(note, note.doubt) for note in notes if note.doubt]
    if not doubted:
        return
    fix = Fix.agreed(note.fix for note, _ in doubted).without(stated)
    messages = [note.message for note, _ in doubted]
    advice = [doubt.advice for note, doubt in doubted if doubt.advice and not (fix and note.fix)]
    hint = " ".join(dict.fromkeys([*messages, *advice]))
    raise Fault.STRICT(
        "--strict needs every role proven, and every option used.", hint, fixes=[fix]
    )
