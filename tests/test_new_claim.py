"""A new claim takes one short file, and one line in the catalogue."""

from pathlib import Path

import pytest
from pypdf import PdfReader

import theorykit as tk
from theorykit.claims.catalogue import CATALOGUE, Entry
from theorykit.cli.main import main

EXAMPLE = Path(__file__).parent / "extensions" / "new_claim.py"


@pytest.fixture(autouse=True)
def catalogued(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLE.parent)
    monkeypatch.setitem(CATALOGUE, "hoeffding", Entry("A coin's tail is thin", "new_claim:checks"))


def test_the_file_is_short():
    assert len(EXAMPLE.read_text("utf-8").splitlines()) < 40


def test_python_runs_it():
    (check,) = tk.verify("hoeffding", rng=7, full=True)
    assert check.verdict == "supported"
    assert check.reproduce == "theorykit verify hoeffding --seed 7"


def test_the_command_lists_it(capsys):
    assert main(["verify", "--list"]) == 0
    assert "hoeffding        A coin's tail is thin" in capsys.readouterr().out.splitlines()


def test_the_report_shows_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["verify", "hoeffding"]) == 0
    verdicts, evidence = (page.extract_text() for page in PdfReader("verify-report.pdf").pages)
    assert "Hoeffding's inequality" in verdicts
    assert "The share of heads" in evidence
    assert "theorykit verify hoeffding" in evidence
