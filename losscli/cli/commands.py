"""The commands, as the command line presents them. Their options come from their keywords."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from losscli.output.formats import IMAGE_SUFFIXES


class Purpose(Enum):
    """The headings of the first help page, in their order."""

    JUDGE = "Judge a model"
    CHOOSE = "Choose among models, and gate them"
    LEARN = "Learn about losses"


class Command(NamedTuple):
    function: str  # within `losscli.commands`; imported only if it runs
    question: str
    example: str
    help: str
    arguments: Sequence[str]  # the keywords that are positional
    suffixes: Sequence[str] = ()  # that --output takes beyond those of text
    has_value: bool = False  # for --format value
    common: str = ""  # the keywords that -h shows. A refusal names any other that is needed
    purpose: Purpose = Purpose.JUDGE


COMMANDS = {
    "compute": Command(
        "compute.command.compute",
        "How large is the loss, and where?",
        "--loss hinge preds.csv labels.csv",
        "Score PREDS against TARGETS. Without TARGETS, PREDS holds both. Either may be - for "
        "standard input, a folder or quoted glob of shards, or JSON such as '[1, 2, 3]'.",
        ["predictions", "targets"],
        IMAGE_SUFFIXES,
        has_value=True,
        common="loss interval worst by where weight pred target from_ per_sample",
    ),
    "diagnose": Command(
        "diagnose.command.diagnose",
        "Why is the loss this large?",
        "samples/churn.csv samples/customers.csv",
        "Say whether the loss is good, what it is made of, whether the predictions are calibrated, "
        "and on which rows and slices it is high. Each finding is backed by a test.",
        ["predictions", "targets"],
        IMAGE_SUFFIXES,
        has_value=True,
        common="loss full against features by where pred target from_",
    ),
    "explain": Command(
        "explain.explain",
        "How did this sample get its number?",
        "--loss hinge preds.csv labels.csv --row 2",
        "Show the arithmetic of a sample's loss, with its own numbers. By default that is every "
        "row up to five, and else the worst one. PREDS and TARGETS may be JSON, as in '[1, 2]'.",
        ["predictions", "targets"],
        common="loss row sample gradient pred target from_",
    ),
    "compare": Command(
        "compare.compare",
        "Is model B significantly better than A on the same rows?",
        "--loss mse old.csv new.csv targets.csv",
        "Score two models on the same rows, and give the difference with its paired 95% CI. "
        "Without TARGETS, A holds them. Without B, A holds both models: see --pred and --pred-b.",
        ["a", "b", "targets"],
        has_value=True,
        purpose=Purpose.CHOOSE,
        common="loss by where cluster pred pred_b target from_",
    ),
    "rank": Command(
        "rank.command.rank",
        "Which of many models is best, and which are as good?",
        "--loss mae runs/*.csv --targets labels.csv",
        "Score every model on the same rows, order them by the first loss, and test each against "
        "the leader. The models are files, one file's columns (--pred), or its rows (--model).",
        ["models"],
        IMAGE_SUFFIXES,
        has_value=True,
        purpose=Purpose.CHOOSE,
        common="loss targets pred model runs by where target",
    ),
    "check": Command(
        "check.command.check",
        "Pass or fail?",
        "--loss hinge preds.csv labels.csv --max 4\n--config gates.toml -o report.xml",
        "Judge every gate. Exit 0 if all pass, 1 if one fails, and 2 if they cannot be judged. "
        "Without PREDS, run the checks in losscli.toml, or else in pyproject.toml.",
        ["predictions", "targets"],
        [".xml"],
        purpose=Purpose.CHOOSE,
        common="loss max min against baseline tolerance update_baselines config by pred target",
    ),
    "threshold": Command(
        "threshold.command.threshold",
        "Where should the scores of two classes be cut?",
        "samples/churn.csv samples/customers.csv --cost fp=1,fn=5",
        "Find the threshold with the best score or the least cost, within any limits. Say also "
        "how such a cut does on rows that did not choose it.",
        ["predictions", "targets"],
        IMAGE_SUFFIXES,
        has_value=True,
        common="loss cost min by where pred target positive from_",
    ),
    "fit": Command(
        "fit.command.fit",
        "Which linear coefficients minimise this loss?",
        "samples/line.csv --target y --loss bisquare",
        "Fit a linear model by iteratively reweighted least squares. Show it beside ordinary least "
        "squares, with the rows that it down-weighted and, for one feature, a chart.",
        ["data"],
        IMAGE_SUFFIXES,
        purpose=Purpose.LEARN,
        common="loss target features no_intercept trace per_sample",
    ),
    "entropy": Command(
        "entropy.entropy",
        "How uncertain is this distribution?",
        "--probs 1/6,1/6,1/6,1/6,1/6,1/6 --base 2",
        "Show each outcome's surprise and their expectation. With FILE, measure each row of a "
        "model's scores; with FILE and --target, the balance of a column of labels.",
        ["data"],
        IMAGE_SUFFIXES,
        has_value=True,
        purpose=Purpose.LEARN,
        common="probs base pred target by",
    ),
    "shape": Command(
        "shape.command.shape",
        "What does this loss do to a residual, or a margin?",
        "mse mae huber",
        "Draw losses against the residual, and test each for the five properties of a good loss. "
        "An automatic k uses a scale of 1. Losses on classes, such as hinge, are drawn against the "
        "margin: the true class's one score or logit.",
        ["loss"],
        IMAGE_SUFFIXES,
        purpose=Purpose.LEARN,
        common="of range",
    ),
    "curve": Command(
        "curve.command.curve",
        "How did training go?",
        "samples/learning.csv samples/stalled.csv",
        "Chart the losses of training runs, and say where one levelled off, began to overfit or "
        "diverged. Reads the logs of Keras, Lightning, Hugging Face, TensorBoard, Weights & Biases "
        "and Ultralytics.",
        ["logs"],
        IMAGE_SUFFIXES,
        common="log smooth x y",
    ),
    "list": Command(
        "catalogue.list_losses",
        "Which losses exist, with what formula and parameters?",
        "hinge",
        "List the losses or, for one NAME, its formula, its parameters, and the spec that equals "
        "each framework's function.",
        ["name"],
        purpose=Purpose.LEARN,
    ),
}
