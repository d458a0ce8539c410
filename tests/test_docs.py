import re
import shlex
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pytest
from distributed import LocalCluster
from nbclient import NotebookClient

import theorykit as tk
from theorykit.cli.main import main
from theorykit.studies.study_file import read_study

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


class Queue(LocalCluster):
    """Stands in for SLURM, with one worker on this machine."""

    def __init__(self, cores, processes, memory, walltime):
        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        super().__init__(
            n_workers=1, threads_per_worker=1, worker_dashboard_address="127.0.0.1:0", **local
        )

    def scale(self, n=1, jobs=None):
        return super().scale(n)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run(page, tmp_path, monkeypatch):
    """Python runs, study files are read, and commands end in a verdict."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "dask_jobqueue", SimpleNamespace(SLURMCluster=Queue))
    text = page.read_text(encoding="utf-8")
    scope = {}
    for kind, code in re.findall(r"(?s)```(\w+)\n(.*?)```", text):
        named = re.match(r"# (\S+\.\w+)\n", code)
        file = Path(named[1] if named else "example")
        file.write_text(code, encoding="utf-8")
        if kind == "python":
            exec(code, scope)
        elif kind == "toml":
            read_study(file)
        elif kind == "sh" and code.startswith("theorykit"):
            assert main(shlex.split(code)[1:]) in (0, 1, 3)
        elif kind == "sh" and code.startswith("pytest"):
            subprocess.run([sys.executable, "-m", *shlex.split(code)], check=True)
    if page.stem == "tutorial":
        verdicts = [check.verdict for check in tk.load("knn-store/latest.json")]
        assert verdicts == re.findall(r"\| `(\w+)` \|", text)
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_notebooks_run(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("<svg" in data.get("text/html", "") for data in shown)
