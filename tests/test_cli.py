import json
import os
import subprocess
import sys

import numpy as np
import pytest
from pypdf import PdfReader

import theorykit as tk
from theorykit.cli.main import main
from theorykit.studies.study_file import ESTIMATORS, read_study

CLEAN = "n,error\n100,0.8\n200,0.41\n400,0.2\n800,0.099\n1600,0.05\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
STUDY = """title = "Lipschitz truth"
noise = 0.5
[truth]
beta = [1]
active = [1]
dim = 1
[estimator]
name = "norming-gp"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line, text=""):
        (tmp_path / "in").write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(line.split()), *capsys.readouterr()

    return command


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


@pytest.mark.parametrize(
    "text",
    [
        SEMICOLONS,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "My results; run 2\n\n" + SEMICOLONS.replace("n;error", "N ; Error") + ";\n\n",
        CLEAN.replace(",", "\t").replace("1600", "1 600"),
        CLEAN.replace(",", "   "),
        '"","n","error"\n' + "".join(f'"{i}",{row}\n' for i, row in enumerate(CLEAN.split()[1:])),
    ],
)
def test_tables_as_people_save_them(run, text):
    line = "slope in --predicted -1 --json"
    assert run(line, text)[:2] == run(line, CLEAN)[:2]


@pytest.mark.parametrize(
    ("line", "text", "message"),
    [
        ("slope in --predicted -1", CLEAN.replace("0.2", "nan"), "line 4: error is 'nan'"),
        ("slope in --predicted -1", CLEAN.replace("0.2", "-0.2"), "line 4"),
        ("slope in --predicted -1", CLEAN.replace("0.2", ""), "line 4"),
        ("slope in --predicted -1", CLEAN.replace(".", ","), "line 2: more cells"),
        ("slope in --predicted -1", SEMICOLONS.replace("1600", "1.600"), "ambiguous"),
        ("slope in --predicted -1", CLEAN.encode("utf-16"), "UTF-8"),
        ("slope in --predicted -1", "n,mse\n1,2", "columns n, error"),
        ("slope in --predicted -1", "n,error,error\n1,2,3", "two columns"),
        ("slope in --predicted -1", "", "empty"),
        ("slope in --predicted fast", CLEAN, "--predicted"),
        ("slope in --bound", CLEAN, "--predicted"),
        ("slope missing --predicted -1", "", "missing: No such file"),
        ("verify nromig-gp", "", "did you mean 'norming-gp'"),
        ("check in", "noise = ", "in: Invalid value"),
        ("check in", STUDY.replace("noise", "nosie"), "did you mean 'noise'"),
        ("check in", STUDY + "replicates = 3", "move it above"),
        ("check in", STUDY.replace("0.5", '"high"'), "noise must be a number"),
        ("check in", STUDY.replace("norming-gp", "os.system"), "unknown estimator"),
        ("check in", STUDY.replace("norming-gp", "knn") + "n_neighbors = -1", "n_neighbors"),
        ("check in", STUDY.replace("[1]", "[-1]", 1), "beta[0] must be positive"),
        ("check in", STUDY.replace('"Lipschitz truth"', "3"), "title must be text"),
        ("check in", STUDY.replace("norming-gp", "nngp") + "random_state = -1", "random_state"),
        ("check in", "sizes = [20]\n" + STUDY + 'site_columns = ["a"]', "no column names"),
        ("check in", STUDY + '[field]\nkernel = "cauchy"', "needs theta"),
        ("check in", STUDY + 'n_parents = { power = "inf" }', "power must be"),
        ("check .", "", "is a folder"),
        ("report missing", "", "missing: No such file"),
        ("verify housing --data missing", "", "missing: No such file"),
        ("check in --export " + "x" * 300 + ".csv", STUDY, "cannot write"),
        ("check in", "sizes = " + "[" * 5000, "nest"),
        ("check in", "sizes = [1e12]\n" + STUDY, "at most"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_bad_input_gets_one_line_and_spares_the_report(run, tmp_path, line, text, message):
    (tmp_path / "old.pdf").write_text("old")
    code, out, err = run(f"{line} --out old.pdf", text)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert (tmp_path / "old.pdf").read_text() == "old"


@pytest.mark.parametrize("out", ["in", "nowhere/a.pdf"])
def test_an_impossible_report_is_refused_before_the_run(run, out):
    assert run(f"check in --out {out}", STUDY)[:2] == (2, "")


def test_exit_codes(run, monkeypatch):
    options = ["-1", "-2/3", "-1.08", "-0.5 --bound"]
    assert [run(f"slope in --json --predicted {o}", CLEAN)[0] for o in options] == [0, 1, 3, 0]
    monkeypatch.setattr(tk, "check_slope", lambda *a, **k: 1 / 0)
    assert run("slope in --predicted -1", CLEAN)[0] == 4


def test_study_file_to_json_and_pdf(run):
    code, out, _ = run("check in --json --out study.pdf", STUDY)
    (data,) = json.loads(out)
    check = tk.Check.from_json(json.dumps(data))
    in_python = tk.check_rate(tk.Holder(1), tk.NormingGP(), store="in-store")
    assert (code, check.measured) == (0, in_python.measured)
    first, second = pages("study.pdf")
    assert all(words in first for words in ("Lipschitz truth", "supported", check.figures()[1]))
    assert all(words in second for words in ("Claim", "16385", "noise sd", "theorykit check in"))


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_listed_estimator_runs(run, name):
    study = "sizes = [20]\nreplicates = 1\n" + STUDY.replace("norming-gp", name)
    code, out, _ = run("check in --json", study)
    assert code == 3
    assert 0 < json.loads(out)[0]["table"][0]["risk"] < 2


def test_study_file_options(tmp_path):
    (tmp_path / "s").write_text(
        '\ufeff[truth]\nbeta = [1, inf]\nactive = [1, 2]\ndim = 2\nfamily = "spline"\nmembers = 2\n'
        '[estimator]\nname = "exact-gp"\ntune = false\nkernel = { nu = 0.5, length_scale = 2 }',
        encoding="utf-8",
    )
    (study,) = read_study(tmp_path / "s")[1]
    assert ["spline" in f.name for f in study["f"]] == [True, True]
    assert all(f.function_class.rate == tk.Rate(-2 / 3) for f in study["f"])
    assert study["estimator"].kernel == tk.Matern(0.5, 2)


def test_verify_reports_a_contradiction_as_a_finding(run):
    assert "control" in run("verify --list")[1]
    assert run("verify control")[0] == 0
    assert "contradicted" in pages("verify-report.pdf")[0]


@pytest.mark.slow
def test_the_whole_catalogue(run):
    code, out, _ = run("verify --json --out all.pdf")
    checks = json.loads(out)
    assert code == 0
    assert len(pages("all.pdf")) > len(checks)
    assert not any(row.get("failed") for check in checks for row in check["table"])


def test_users_text_is_printed_as_typed(tmp_path):
    title = '#panic("x") $a_b$ *β* n^(2) <b> -- \\'
    n = np.geomspace(10, 1e4, 200)
    check = tk.check_slope(n, 1 / n, -1, title=title)
    first, *rest = pages(
        tk.report([check, tk.check_slope([1], [0], -1)], tmp_path / "a.pdf", title)
    )
    assert first.count(title) == 2
    assert "22 of its 200 rows" in " ".join(rest)
    assert os.listdir(tmp_path) == ["a.pdf"]
    with pytest.warns(UserWarning, match="box"):
        tk.report(check, tmp_path / "a.pdf", "\U0010fffd")


@pytest.mark.parametrize("words", [["--help"], ["verify", "--list"]])
def test_help_and_the_list_of_claims_load_nothing_heavy(words):
    code = (
        f"import sys, theorykit.cli.main as m; sys.exit(m.main({words}) or 'numpy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_kernels_compile_where_no_cache_can_be_written():
    from theorykit.core.compiled.jit import jit

    scope = {}
    exec("def double(x): return 2 * x", scope)  # no file, so Numba finds no place for a cache
    assert jit(scope["double"])(4) == 8


def test_analyze(run, tmp_path):
    code, out, _ = run("analyze -abs(g(x1,x2))^1.5 --unknown g=2 --domain -1,1 --json --out a.png")
    assert (code, json.loads(out)["exponent"], json.loads(out)["r_star"]) == (0, -2 / 3, 2)
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert "n^(−1/2) is guaranteed" in run("analyze sqrt(x1)")[1]
    code, _, err = run("analyze log(x1)")
    assert (code, err.count("\n"), "log(x1) is unbounded" in err) == (2, 1, True)


@pytest.mark.slow
def test_a_formula_in_a_study_file(run):
    study = '[truth]\nformula = "abs(x1)^0.5"\ndomain = [-1, 1]\n[estimator]\nname = "norming-gp"'
    code, out, _ = run("check in --json", study)
    assert (code, json.loads(out)[0]["predicted"]) == (0, -0.5)
    assert "at least as fast" in json.loads(out)[0]["claim"]


def test_a_field_in_a_study_file(run):
    field = '[field]\nkernel = "cauchy"\ntheta = 0.5\nscale = 2'
    study = f"sizes = [65, 129]\nreplicates = 1\n{STUDY}{field}"
    (check,) = json.loads(run("check in --json", study)[1])
    assert (check["predicted"], check["settings"]["scale"]) == (-0.4, 2)
