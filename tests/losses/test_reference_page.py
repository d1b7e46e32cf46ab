import runpy
from pathlib import Path


def test_the_reference_page_is_current():
    generator = runpy.run_path(str(Path(__file__).with_name("reference_page.py")))
    is_current = generator["PAGE"].read_text("utf-8") == generator["page"]()
    assert is_current, "docs/losses.md is stale. Run: python tests/losses/reference_page.py"
