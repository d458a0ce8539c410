"""The cache of compiled kernels never serves old code, and never stops a computation."""

import errno
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest
from numba.core.caching import IndexDataCacheFile

import theorykit as tk

PROBE = """
from theorykit.core.compiled.jit import jit
from theorykit.helper import helper

@jit
def kernel():
    return helper()

print(kernel(), len(kernel.stats.cache_hits))
"""
HELPER = """
from theorykit.constant import VALUE
from theorykit.core.compiled.jit import inlined

@inlined
def helper():
    return {}
"""
DOUBLING = """
from theorykit.core.compiled.jit import jit

@jit
def double(x):
    return 2 * x
"""


@pytest.mark.slow
def test_a_change_in_a_helper_or_its_constant_is_compiled(tmp_path, monkeypatch):
    package = tmp_path / "theorykit"
    caches = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(tk.__file__).parent, package, ignore=caches)
    (package / "probe.py").write_text(PROBE)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)

    def value_and_hits(body, constant):
        (package / "helper.py").write_text(HELPER.format(body))
        (package / "constant.py").write_text(f"VALUE = {constant}")
        command = [sys.executable, "-c", "import theorykit.probe"]
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    assert value_and_hits("VALUE", 1) == "1 0"
    assert value_and_hits("VALUE", 1) == "1 1"
    assert value_and_hits("2 * VALUE", 1) == "2 0"
    assert value_and_hits("2 * VALUE", 3) == "6 0"
    assert len(list(package.rglob("probe*.nbc"))) == 1


def load_double(folder):
    """Import a small kernel afresh, so that it looks in its disk cache."""
    file = folder / "doubling.py"
    if not file.exists():
        file.write_text(DOUBLING)
    spec = importlib.util.spec_from_file_location("doubling", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.double


def test_code_stored_under_the_wrong_key_is_not_served(tmp_path, monkeypatch):
    """Two processes that save at once, for different types or processors, may pick one file."""
    monkeypatch.setitem(sys.modules, "doubling", ModuleType("doubling"))
    double = load_double(tmp_path)
    assert (double(4), double(0.25)) == (8, 0.5)
    for_integers, for_floats = sorted(Path(double.stats.cache_path).glob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())

    double = load_double(tmp_path)
    assert (double(0.25), double(4)) == (0.5, 8)
    assert len(double.stats.cache_hits) == 1


@pytest.mark.parametrize(
    ("method", "code"), [("_open_for_write", errno.ENOSPC), ("_load_index", errno.EACCES)]
)
def test_a_disk_that_refuses_stops_nothing(tmp_path, monkeypatch, method, code):
    refusals = []

    def refuse(*_):
        refusals.append(code)
        raise OSError(code, "refused")

    monkeypatch.setattr(IndexDataCacheFile, method, refuse)
    assert load_double(tmp_path)(4) == 8
    assert refusals
