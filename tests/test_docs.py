"""The manual's commands run, and print what it says they do."""

import doctest
import json
import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
# The examples of errors.md need a set-up, and are run by tests/manual/test_reference.py.
WITH_SESSIONS = [
    page for page in PAGES if "```console" in page.read_text("utf-8") and page.name != "errors.md"
]


def fenced(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def short_name(page):
    return page.relative_to(ROOT).as_posix()


def anchors(page):
    """Return the anchors that GitHub makes of a page's headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Yield the file and the anchor of each link that stays within the project."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8")):
        path, _, anchor = target.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", WITH_SESSIONS, ids=short_name)
def test_console_blocks(cli, page):
    for block in fenced(page.read_text("utf-8"), "console"):
        for session in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, _, shown = session.partition("\n")
            outcome = cli(command.removeprefix("losscli"))
            printed = outcome.refusal if shown.startswith("Error:") else outcome.out
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), (
                f"{command}\n{outcome.out}{outcome.err}"
            )


def test_python_page():
    [block] = fenced((ROOT / "docs/guides/python.md").read_text(), "pycon")
    test = doctest.DocTestParser().get_doctest(block, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted) == (0, block.count(">>>"))


@pytest.mark.parametrize("page", PAGES, ids=short_name)
def test_links_lead_somewhere(page):
    broken = [
        (file, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_index_links_to_every_page():
    index = ROOT / "docs/README.md"
    linked = {file for file, _ in links(index)}
    assert set((ROOT / "docs").rglob("*.md")) - linked == {index}


def saving_recipe(title):
    """Return the lines that save predictions, and the arguments that then score them."""
    section = (ROOT / "docs/guides/saving.md").read_text().split(f"## {title}\n")[1]
    return fenced(section, "python")[0], fenced(section, "sh")[0].strip().removeprefix("losscli")


class Tensor:
    """Stands in for torch, which is too large to install for two lines."""

    def __init__(self, array):
        self.numpy = lambda: array
        self.detach = self.float = self.cpu = lambda: self


@pytest.mark.parametrize("framework", ["scikit-learn", "PyTorch", "Keras", "Hugging Face"])
def test_saving_recipes(cli, framework):
    logits, labels = np.random.default_rng(0).normal(size=(6, 3)), np.arange(6) % 3
    p, names = softmax(logits, axis=1), np.array(["oak", "elm", "ash"])
    output = SimpleNamespace(predictions=logits, label_ids=labels)
    model = SimpleNamespace(predict_proba=lambda _: p, predict=lambda _: p, classes_=names)
    scope = {
        "np": np,
        "pd": pd,
        "model": model,
        "trainer": SimpleNamespace(predict=lambda _: output),
    }
    scope |= {"logits": Tensor(logits), "labels": Tensor(labels), "y": names[labels]}
    scope |= {"y_test": np.eye(3)[labels], "X": None, "x_test": None, "dataset": None}
    code, command = saving_recipe(framework)
    exec(code, scope)
    assert cli(f"{command} -f value").json == pytest.approx(log_loss(labels, p))


class Fake(np.ndarray):
    """As much of a torch tensor as the lines for language models use."""

    detach = float = cpu = numpy = lambda self: self

    def log_softmax(self, axis):
        return np.log(softmax(self, axis))


@pytest.mark.parametrize("recipe", ["A causal model's tokens", "A causal model's padded batch"])
def test_saving_from_a_language_model(cli, recipe):
    table = np.random.default_rng(0).normal(size=(5, 5))  # the logits that follow each token
    ids, mask = np.array([[0, 3, 1, 4], [0, 2, 2, 1]]), np.array([[1, 1, 1, 1], [0, 1, 1, 1]])

    def tokenizer(text, return_tensors):
        return SimpleNamespace(input_ids=np.array([list(map(int, text))]))

    tokenizer.decode = lambda tokens: str(tokens[0])
    scope = {"np": np, "json": json, "texts": ["0314", "221"], "tokenizer": tokenizer}
    scope["model"] = lambda ids, **_: SimpleNamespace(logits=table[ids].view(Fake))
    scope["batch"] = {"input_ids": ids.view(Fake), "attention_mask": mask.view(Fake)}
    code, command = saving_recipe(recipe)
    exec(code, scope)
    expected = log_loss([3, 1, 4, 2, 1], softmax(table[[0, 3, 1, 2, 2]], 1), labels=range(5))
    assert cli(f"{command} -f value").json == pytest.approx(expected)
