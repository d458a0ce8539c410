"""What a released version stored still opens, whole."""

import json
import shutil
from pathlib import Path

import pytest

import theorykit as tk
from theorykit.cli.main import main

FORMAT_1 = Path(__file__).parent / "values" / "format-1"
FILES = [FORMAT_1 / "checks.json", *FORMAT_1.glob("store/checks/*.json")]


@pytest.mark.parametrize("file", FILES, ids=["checks", "store"])
def test_format_1_opens_whole(file):
    stored = json.loads(file.read_text())
    stored = stored if isinstance(stored, list) else [stored]
    for old, check in zip(stored, tk.load(file), strict=True):
        assert json.loads(check.to_json()) == old | {
            "format": 2,
            "basis": check.basis,
            "withheld": False,
        }


def test_format_1_gets_its_basis():
    simulated = [check.basis == "simulation" for file in FILES for check in tk.load(file)]
    assert simulated == [False, False, True, False, True, False, False, False, True, True]


def test_a_format_1_store_is_reported_and_added_to(tmp_path):
    store = shutil.copytree(FORMAT_1 / "store", tmp_path / "store")
    before = {path: path.read_bytes() for path in store.rglob("*.json")}
    (old,) = tk.load(store)
    assert main(["report", str(store), "--out", str(tmp_path / "old.pdf")]) == 0
    new = tk.check_rate(tk.Holder(1).sample(0), tk.NormingGP(), [9, 17, 33, 65], 2, store=store)
    assert tk.load(store) == [old, new]
    assert len(before) == 11
    assert all(path.read_bytes() == content for path, content in before.items())
