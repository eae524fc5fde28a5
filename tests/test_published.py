"""The tables in the READMEs and docs are those of the published studies."""

import runpy
from pathlib import Path

import pytest

TABLES = runpy.run_path(str(Path(__file__).parents[1] / "results" / "tables.py"))


@pytest.mark.parametrize("page", TABLES["PAGES"], ids=lambda page: page.parent.name)
def test_a_pages_tables_are_current(page):
    text = page.read_text(encoding="utf-8")
    assert TABLES["BLOCK"].search(text)
    assert TABLES["filled"](text) == text, "run `make tables`"
