"""Commands spare the user's files, and exit with a verdict's code only for a verdict."""

import io
import json
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import theorykit as tk
from theorykit.cli.main import main

ERRORS = "n,error\n100,0.8\n200,0.4\n400,0.2\n800,0.1\n"
STUDY = 'sizes = [20]\nreplicates = 1\n[truth]\nbeta = 1\n[estimator]\nname = "exact-gp"\n'
SLOPE = ["slope", "e.csv", "--predicted", "-1"]
FIT = "fit d.csv --target y --sites lon,lat --nu 0.5 --mean constant --no-per-axis --folds 2"


@pytest.fixture(autouse=True)
def wells(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform([5, 59, 0], [25, 69, 1], (40, 3)), columns=["lon", "lat", "x"])
    frame = frame.assign(y=np.sin(frame.lon / 3) + frame.x).round(3)
    frame.to_csv("d.csv", index=False)
    frame[:3].to_csv("new.csv", index=False)
    Path("e.csv").write_text(ERRORS)
    Path("s.toml").write_text(STUDY)
    return frame


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} --predict new.csv --export new-predictions.csv",
        f"{FIT} --predict new.csv --predictions p.csv --export P.csv",
        f"{FIT} --predict new.csv --predictions new.csv",
        f"{FIT} --predict new.csv --export new.csv",
        f"{FIT} --export d-report.pdf",
        "slope e.csv --predicted -1 --export hard.csv",
        "slope e.csv --predicted -1 --export soft.csv",
        "slope soft.csv --predicted -1 --export here/e.csv",
        "slope e.csv --predicted -1 --export ~/e.csv",
        "slope e.csv --predicted -1 --out ~/a.pdf --export a.pdf",
        "slope e.csv --predicted -1 --export a.tex --export here/a.tex",
        "slope e.pdf --predicted -1 --out e.pdf",
        "slope linked.csv --predicted -1",
        "check s.json --export s.json",
        "check s.toml --export s-store/latest.json",
        "check s.toml --store r.pdf --out r.pdf",
        "check s-store/latest.json --store s-store",
        "verify housing --data d.csv --export d.csv",
        "verify control --store s-store --export s-store/checks/a.json",
        "report kept --export kept/latest.json",
        "report kept/latest.json --export kept/latest.json",
        "new s.toml",
    ],
)
def test_no_output_replaces_an_input_or_another_output(line, capsys, monkeypatch):
    monkeypatch.setenv("HOME", os.getcwd())
    os.link("e.csv", "hard.csv")
    os.makedirs("s-store/checks")
    os.mkdir("kept")
    for link, target in [("soft.csv", "e.csv"), ("linked.csv", "linked-report.pdf")]:
        os.symlink(target, link)
    Path("here").symlink_to(".")
    for name in ("e.pdf", "linked-report.pdf"):
        Path(name).write_text(ERRORS)
    for name in ("s.json", "s-store/latest.json"):
        Path(name).write_text(STUDY)
    Path("kept/latest.json").write_text(tk.check_slope([1, 2], [2, 1], -1).to_json())
    before = contents()
    assert main(line.split()) == 2
    assert "give another" in capsys.readouterr().err
    assert contents() == before


def test_an_export_does_not_replace_standard_output(monkeypatch):
    with open("a.json", "w") as stream:
        monkeypatch.setattr(sys, "stdout", stream)
        assert main([*SLOPE, "--json", "--export", "a.json"]) == 2


@pytest.mark.parametrize(
    ("fault", "code"),
    [
        (ValueError, 4),
        (TypeError, 4),
        (FileNotFoundError, 4),
        (EOFError, 4),
        (tk.InputError, 2),
        (KeyboardInterrupt, 130),
    ],
)
@pytest.mark.parametrize(
    ("line", "function"),
    [
        ("slope e.csv --predicted -1", "theorykit.core.tables.find_layout"),
        ("check s.toml", "theorykit.studies.study_file.CompositionalClass"),
        ("check s.toml --jobs 1", "theorykit.gp.exact.DenseSolver.model"),
    ],
)
def test_only_bad_input_exits_2(monkeypatch, line, function, fault, code):
    def fail(*args, **kwargs):
        raise fault("a fault")

    monkeypatch.setattr(function, fail)
    assert main([*line.split(), "--json"]) == code


def test_a_singular_covariance_is_bad_input(capsys):
    fixed = "tune = false\nnoise_variance = 1e-30\nkernel = { nu = 20, length_scale = 10 }"
    Path("s.toml").write_text(STUDY + fixed)
    assert main(["check", "s.toml", "--json"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "singular" in line


@pytest.mark.parametrize("words", [SLOPE, [*SLOPE, "--json"], ["--help"]])
@pytest.mark.parametrize("name", ["stdout", "stderr"])
def test_a_closed_pipe_is_no_verdict(monkeypatch, words, name):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", sys.stdout)  # Typer replaces both
        patch.setattr(sys, "stderr", sys.stderr)
        patch.setattr(sys, name, stream)
        assert main(words if name == "stdout" else [*words[:1], "--nonsense"]) == 141


@pytest.mark.parametrize("encoding", ["cp1252", "ascii", "cp437"])
def test_signs_survive_any_encoding(monkeypatch, encoding):
    written = io.BytesIO()
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(written, encoding))
    assert main([*SLOPE, "--title", "β ≤ 2"]) == 0
    assert main(["analyze", "sqrt(x1)"]) == 0
    text = written.getvalue().decode(encoding)
    assert all(words in text for words in ("-1.000", "beta", "n^(-1/2)"))
    assert "?" not in text


def test_windows_does_not_expand_a_formula(monkeypatch, capsys):
    Path("x1 and x2").touch()
    tk.analyze("x1")
    monkeypatch.setattr("typer.core.os", type("Windows", (), {**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["theorykit", "analyze", "x1*x2", "--json"])
    assert main() == 0
    assert json.loads(capsys.readouterr().out)["formula"] == "x1*x2"


def fitted(capsys, *words):
    assert main([*FIT.split(), "--json", *words]) == 0
    return json.loads(capsys.readouterr().out)[0]


def test_latitude_and_longitude_go_by_name(capsys, wells):
    right = fitted(capsys, "--lonlat")["table"]
    assert fitted(capsys, "--lonlat", "--sites", "lat,lon")["table"] == right
    wells.rename(columns={"lon": "a", "lat": "b"}).assign(c=wells.lon + 100).to_csv("d.csv")
    assert fitted(capsys, "--lonlat", "--sites", "b,a")["table"] != right
    assert main([*FIT.split(), "--lonlat", "--sites", "b,c"]) == 2
    assert "line 2: c is '117" in capsys.readouterr().err


def test_fit_reads_units_totals_and_printed_frames(capsys, wells):
    right = fitted(capsys, "--covariates", "x")["table"]
    named = wells.rename(columns={"x": "depth, m"}).rename_axis("well")
    header, *rows = named.to_csv().splitlines()
    sums = ",".join(map(str, wells.sum()))
    for text in ("\n".join([header, ",°E,°N,m,K", *rows, f"Total,{sums}"]), named.to_string()):
        Path("d.csv").write_text(text, "utf-8")
        check = fitted(capsys, "--covariates", "depth, m")
        assert check["table"] == right
        assert ("line 43 (Total)" in " ".join(check["notes"])) == ("Total" in text)
