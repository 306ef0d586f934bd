"""The examples in the manual and in the docstrings."""

import doctest
import importlib

import pytest
from conftest import ROOT


@pytest.mark.parametrize(("page", "folder"), [("README.md", ".."), ("docs/python.md", ".")])
def test_a_page_shows_what_happens(page: str, folder: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(folder)
    outcome = doctest.testfile(str(ROOT / page), module_relative=False, encoding="utf-8")
    assert outcome.attempted > 0 and outcome.failed == 0


@pytest.mark.parametrize("module", ["xsm", "xsm._commands", "xsm._query"])
def test_a_docstring_shows_what_happens(module: str) -> None:
    outcome = doctest.testmod(importlib.import_module(module))
    assert outcome.attempted > 0 and outcome.failed == 0
