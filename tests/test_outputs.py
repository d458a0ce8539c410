"""Reports, exports and the plugin work whatever the user's settings and text."""

import ast
import io
import re
import shutil
import subprocess
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.texmanager import TexManager
from pypdf import PdfReader

import theorykit as tk
from theorykit.evidence.figure import Panel, Trace
from theorykit.reporting.symbols import _SIGNS, as_ascii, as_latex

pytest_plugins = ["pytester"]
PACKAGE = Path(tk.__file__).parent
TITLE = "Hölder ‖f‖ ≲ x⁴"


@pytest.fixture(scope="module")
def check():
    return tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], -1, title=TITLE, name="‖f̂ − f‖₂² in %")


def test_latex_exports_are_ascii(check, tmp_path):
    several = tk.export([check, check], tmp_path / "a.tex").read_text("ascii")
    assert r"H\"{o}lder $\|$f$\|$ " in several
    one = tk.export(check, tmp_path / "b.tex").read_text("ascii")
    assert r"\^{f} $-$ f$\|$\textsubscript{2}" in one
    with pytest.warns(UserWarning, match=r"U\+4E2D"):
        assert as_latex("中") == r"\texttt{U+4E2D}"


@pytest.mark.filterwarnings("ignore:LaTeX has no")
@given(st.text())
def test_any_text_is_spelt_in_ascii_with_balanced_braces(text):
    assert as_ascii(text).isascii()
    latex = as_latex(text)
    bare = re.sub(r"\\.", "", latex)
    assert latex.isascii()
    assert (bare.count("{"), bare.count("$") % 2) == (bare.count("}"), 0)
    assert not set(bare) & set("%&#")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.filterwarnings("ignore:LaTeX has no")
def test_latex_exports_compile(check, tmp_path):
    ours = {c for path in PACKAGE.rglob("*.py") for c in path.read_text("utf-8")}
    latin = map(chr, range(0x250))
    titles = [TITLE, r"[1] \input{x} Erdős β̂", *sorted({*ours, *latin, *_SIGNS, "中", "😀"})]
    rows = [replace(check, title="".join(titles[k : k + 9])) for k in range(0, len(titles), 9)]
    tk.export(rows, tmp_path / "several.tex")
    tk.export(check, tmp_path / "one.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{one}\par\input{several}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    text = "".join(page.extract_text() for page in PdfReader(tmp_path / "paper.pdf").pages)
    assert "lder" in text


def test_the_report_shows_each_basis(check, tmp_path):
    checks = [replace(check, basis=basis) for basis in ("proof", "simulation")]
    first, *own = (p.extract_text() for p in PdfReader(tk.report(checks, tmp_path / "a.pdf")).pages)
    assert re.findall(r"\d\s+supported\s+(proof|simulation)", first) == ["proof", "simulation"]
    assert [re.findall(r"supported\s+by (\w+)", page) for page in own] == [
        ["proof"],
        ["simulation"],
    ]


def test_a_users_settings_do_not_reach_our_files(check, tmp_path):
    formula = tk.analyze("sqrt(x1)")

    def pictures():
        return tk.export(check, tmp_path / "a.png").read_bytes(), formula.diagram("png")

    settings = {"text.usetex": True, "font.size": 30, "savefig.facecolor": "black"}
    plain = pictures()
    with matplotlib.rc_context(settings):
        assert pictures() == plain
        assert {name: matplotlib.rcParams[name] for name in settings} == settings


def test_plots_keep_a_users_style_but_never_call_latex(check, monkeypatch):
    monkeypatch.setattr(TexManager, "make_dvi", lambda *_: pytest.fail("LaTeX was called"))
    sites = np.random.default_rng(0).random((50, 2))
    chart = Panel(
        "x_1", "β", (Trace.map("50% of y", sites, 1e9 * sites[:, 0]),), "linear", "linear"
    )
    with matplotlib.rc_context({"text.usetex": True, "axes.labelsize": 17}):
        axes = [check.plot(), chart.draw(plt.subplots()[1]), tk.analyze("sqrt(x1)").plot()]
        for ax in axes:
            ax.figure.savefig(io.BytesIO(), format="svg")
            plt.close(ax.figure)
    assert axes[0].xaxis.label.get_size() == 17


def test_every_import_is_declared():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    declared = {re.match(r"[\w-]+", line)[0] for line in project["dependencies"]}
    optional = {"distributed", "pytest"}  # an extra, and the host of the plugin
    imported = set()
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                imported.update(alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.split(".")[0])
    outside = imported - {"theorykit", *sys.stdlib_module_names, *optional}
    distributions = {"sklearn": "scikit-learn", "lazy_loader": "lazy-loader"}
    assert {distributions.get(name, name) for name in outside} <= declared


def test_the_plugin_uses_no_hook_option_that_old_pluggy_lacks():
    from theorykit.pytest_plugin import _Gatherer

    hooks = [hook for hook in vars(_Gatherer).values() if hasattr(hook, "pytest_impl")]
    assert hooks
    assert not any(hook.pytest_impl.get("wrapper") for hook in hooks)


@pytest.mark.slow
def test_a_check_that_every_worker_makes_is_reported_once(pytester):
    pytester.makepyfile(
        test_mine="""
        import pytest, theorykit as tk
        def check(title): return tk.check_slope([1, 2, 4, 8], [8, 4, 2, 1], -1, title=title)
        check("At import")
        @pytest.fixture(scope="session")
        def shared(): return check("Shared")
        @pytest.mark.parametrize("k", range(2))
        def test_own(shared, k): check("Own")
        """
    )
    pytester.runpytest_subprocess("--theory-report", "out.pdf", "-n", "2").assert_outcomes(passed=2)
    pages = [page.extract_text() for page in PdfReader(pytester.path / "out.pdf").pages[1:]]
    assert sorted(re.search(r"Made in\s+(.*)", page)[1] for page in pages) == [
        "test_mine.py",
        "test_mine.py::test_own[0]",
        "test_mine.py::test_own[1]",
        "the fixture shared",
    ]
