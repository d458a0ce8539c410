"""A new kind of check is one short file and one line, and then works in every interface."""

import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pypdf import PdfReader
from scipy import stats

import theorykit as tk
from theorykit.core import observers

FILE = Path(__file__).parent / "extensions" / "new_check.py"
check_coverage = runpy.run_path(str(FILE))["check_coverage"]


def intervals(z):
    centres = np.random.default_rng(0).standard_normal(2000)
    return centres - z, centres + z


def test_it_is_under_forty_lines():
    assert len(FILE.read_text(encoding="utf-8").splitlines()) < 40


def test_one_line_in_the_stub_makes_it_public(tmp_path):
    package = tmp_path / "theorykit"
    shutil.copytree(Path(tk.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(FILE, package / "evidence" / "coverage.py")
    with (package / "__init__.pyi").open("a", encoding="utf-8") as stub:
        stub.write("from .evidence.coverage import check_coverage as check_coverage\n")
    program = (
        "import numpy as np, theorykit as tk\n"
        "print(tk.check_coverage(np.ones(50), 2 * np.ones(50), truth=0).verdict)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.strip() == "contradicted"


@pytest.mark.parametrize(("z", "verdict"), [(2.5, "supported"), (1.5, "contradicted")])
def test_it_agrees_with_the_exact_binomial_interval(z, verdict):
    check = check_coverage(*intervals(z), truth=0)
    exact = stats.binomtest(check.table["covering"][0], 2000).proportion_ci()
    assert check.verdict == verdict
    assert check.interval == pytest.approx(exact)


def test_notebooks_pytest_and_reports_need_nothing_more(tmp_path, monkeypatch):
    seen_by_the_plugin = []
    monkeypatch.setattr(observers, "LISTENERS", [seen_by_the_plugin.append])
    check = check_coverage(*intervals(1.5), truth=0)
    assert seen_by_the_plugin == [check]
    assert check.reason in check._repr_html_()
    assert tk.Check.from_json(check.to_json()) == check
    with pytest.raises(AssertionError, match="of 2000 do"):
        check.require()
    tk.report([check], tmp_path / "coverage.pdf")
    text = " ".join(page.extract_text() for page in PdfReader(tmp_path / "coverage.pdf").pages)
    assert check.reason in text
