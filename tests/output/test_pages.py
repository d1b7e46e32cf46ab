"""An HTML page stands alone, and users' text in it stays text."""

import base64
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import losscli

AWKWARD = '<script>"$x$&'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.sources += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)

    @property
    def drawn_texts(self):
        images = (source.removeprefix("data:image/svg+xml;base64,") for source in self.sources)
        return [t for x in images for t in ElementTree.fromstring(base64.b64decode(x)).itertext()]


def test_text_stays_text_in_tables_and_charts(cli):
    files = {"p.tsv": f"label\tpred\n{AWKWARD}\t{AWKWARD}\nb\t{AWKWARD}\nb\tb\n"}
    cli("diagnose p.tsv -o r.html", files)
    page = Page(Path("r.html").read_text())
    assert page.tags.isdisjoint({"script", "link"})
    assert AWKWARD in page.texts
    assert AWKWARD in page.drawn_texts


@pytest.mark.parametrize(
    ("command", "text", "charts"),
    [
        ("compute -l hinge samples/preds.csv samples/labels.csv --precision 2", "3.7", 0),
        (
            "explain -l hinge samples/preds.csv samples/labels.csv",
            "losscli explain: dog, cat, panda in samples/preds.csv",
            0,
        ),
        ("check -l hinge samples/preds.csv samples/labels.csv --max 4", "3.72", 0),
        ("rank -l mae samples/sales.csv", "pred_boost", 1),
        ("list", "cross-entropy", 0),
    ],
)
def test_other_commands_write_pages(cli, command, text, charts):
    assert cli(f"{command} -o r.html").code == 0
    page = Page(Path("r.html").read_text())
    assert (text in page.texts, len(page.sources)) == (True, charts)


def test_a_notebook_has_the_charts_or_says_how_to_get_them(monkeypatch):
    result = losscli.diagnose(predictions=["a", "b", "b"], targets=["a", "b", "a"])
    assert "Confusions" in Page(result._repr_html_()).drawn_texts
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    page = Page(result._repr_html_())
    assert (page.sources, "plot extra" in "".join(page.texts)) == ([], True)
