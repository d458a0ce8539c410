"""``theorykit slope`` tells a table's curves, runs and steps from its columns."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import theorykit as tk
from theorykit.cli.main import main

SIZES = [100, 200, 400, 800, 1600]
RNG = np.random.default_rng(0)


@pytest.fixture
def slope(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(table, line="--predicted -1"):
        Path("e.csv").write_text(
            table if isinstance(table, str) else table.to_csv(index=False), "utf-8"
        )
        code = main(["slope", "e.csv", "--json", *shlex.split(line)])
        out, err = capsys.readouterr()
        return code, json.loads(out) if out else err

    return run


def curves(name, labels, orders=(1, 2)):
    rows = [
        (label, n, n**-order) for label, order in zip(labels, orders, strict=True) for n in SIZES
    ]
    return pd.DataFrame(rows, columns=[name, "n", "error"])


def slopes(checks):
    return [round(check["measured"], 6) for check in checks]


TWO = curves("method", ["Euler", "Heun"])


@pytest.mark.parametrize(
    "table",
    [
        TWO,
        TWO.sort_values("n", kind="stable"),
        TWO.assign(seconds=RNG.random(10), label=TWO.method.str.upper(), code=[1] * 5 + [2] * 5),
        TWO.assign(n=SIZES + [3 * n for n in SIZES]),
        TWO.assign(method=["Euler", *[""] * 4, "Heun", *[""] * 4]),
        TWO.to_csv(index=False) + "Total,6200,0.02\n",
        curves("degree", [1, 2]),
        curves("integrator", ["forward Euler", "Heun"]).to_string(),
        curves("estimator", ["mean", "median"]),
        TWO.set_index(["method", "n"]).to_string(float_format="%.12g"),
        TWO.set_index("method").rename_axis(None).to_csv(),
    ],
    ids=range(11),
)
def test_each_method_gets_its_own_check(slope, table):
    code, checks = slope(table)
    assert code == 1
    assert [check["verdict"] for check in checks] == ["supported", "contradicted"]
    assert slopes(checks) == pytest.approx([-1, -2], abs=0.02)


def test_groups_cross_and_are_named(slope):
    table = pd.concat(
        [TWO.assign(problem="disc"), TWO.assign(problem="slit", error=TWO.error**0.5)]
    )
    for line in ("", "--by method", "--by method,problem", "--by method --by problem"):
        checks = slope(table, f"--predicted -1 {line}")[1]
        assert slopes(checks) == [-1, -2, -0.5, -1]
        assert checks[2]["title"].startswith("method Euler, problem slit")
    assert len(slope(table, "--predicted -1 --ignore problem")[1]) == 2


@pytest.mark.parametrize(
    "table",
    [curves("alpha", [0.1, 0.5]), curves("time", [1, 2]), curves("tweak", ["", "corrected"])],
    ids=range(3),
)
def test_an_unclear_column_is_refused_until_it_is_explained(slope, table):
    name = table.columns[0]
    code, message = slope(table)
    assert code == 2
    assert f"--by {name}" in message
    assert len(slope(table, f"--predicted -1 --ignore {name}")[1]) == 1
    if name != "tweak":
        assert slopes(slope(table, f"--predicted -1 --by {name}")[1]) == [-1, -2]


def test_measurements_make_no_groups(slope):
    n = np.repeat(SIZES, 4)
    table = pd.DataFrame({"n": n, "error": RNG.uniform(0.99, 1.01, 20) / n, "run": range(20)})
    table = table.assign(seconds=RNG.integers(1, 4, 20), loss=RNG.random(20), dofs=n**2, host="a")
    (check,) = slope(table)[1]
    assert check["interval"] == pytest.approx(tk.check_slope(n, table.error, -1).interval)
    assert check["notes"][0] == (
        "Rows of one size are replicates, whatever their seconds and loss."
    )


@pytest.mark.parametrize(
    ("name", "form", "line"),
    [("seed", "{}", ""), ("Replicate", "{}", ""), ("id", "run{}", ""), ("k", "{}", "--paths k")],
)
def test_labels_that_recur_across_sizes_are_paths(slope, name, form, line):
    run = np.repeat(range(4), 5)
    n = np.tile(SIZES, 4)
    errors = 2.0**run * RNG.uniform(0.99, 1.01, 20) / n
    table = pd.DataFrame({name: [form.format(k) for k in run], "n": n, "error": errors})
    (check,) = slope(table, f"--predicted -1 {line}")[1]
    assert check["interval"] == pytest.approx(tk.check_slope(n, errors, -1, paths=run).interval)
    assert check["interval"] != pytest.approx(tk.check_slope(n, errors, -1).interval)


@pytest.mark.parametrize(
    ("name", "line"),
    [("h", ""), ("dt", ""), ("Δt (s)", ""), ("width", "--n-column width --limit 0")],
)
def test_a_step_goes_to_zero_even_from_above_one(slope, name, line):
    steps = 64 * 0.5 ** np.arange(6)
    for order, code in [(1, 1), (3, 0)]:
        table = pd.DataFrame({name: steps, "error": steps**order})
        assert slope(table, f"--predicted 2 --bound {line}")[0] == code
    assert slope(table, f"--predicted 2 --bound {line} --limit inf")[0] == 1


def test_a_table_with_several_kinds_of_size(slope):
    table = pd.DataFrame({"n": SIZES, "h": 1 / np.array(SIZES)}).eval("error = h**2")
    assert slopes(slope(table, "--predicted -2")[1]) == [-2]
    assert "could be n or h" in slope(table, "--predicted 2")[1]
    assert slopes(slope(table.assign(n=50, dt=0.1), "--predicted 2")[1]) == [2]


def test_floor_and_the_command_to_reproduce(slope):
    n = 2 ** np.arange(2, 12)
    table = pd.DataFrame({"n": n, "error": np.maximum(n**-2.0, 1e-4)})
    code, (check,) = slope(table, "--predicted -2 --floor 1e-4")
    assert (code, slopes([check])) == (0, [-2])
    assert check["reproduce"] == "theorykit slope e.csv --predicted -2 --floor 0.0001"


def test_a_run_with_two_rows_at_a_size_has_lost_a_column(slope):
    table = pd.concat([TWO.assign(seed=1), TWO.assign(seed=2)])
    assert slopes(slope(table)[1]) == [-1, -2]
    assert "lines 2 and 7 have the same size and seed" in slope(table.drop(columns="method"))[1]
    assert len(slope(table.drop(columns="method"), "--predicted -1 --ignore seed")[1]) == 1


def test_a_group_names_the_lines_of_the_file(slope):
    n = 2 ** np.arange(3, 10)
    good = pd.DataFrame({"method": "a", "n": n, "error": 5 / n**2})
    wild = good.assign(method="b", error=[1e25, *good.error[1:]])
    checks = slope(pd.concat([good, wild]), "--predicted -2")[1]
    assert "line 9" in " ".join(checks[1]["notes"])
    from_one = pd.concat([good, good.assign(method="b", n=n // 8)])
    assert "line 9" in slope(from_one, "--predicted -2 --log-power 1")[1]


def test_groups_with_nothing_to_plot_still_get_a_report(slope):
    assert slope(TWO.assign(error=0), "--predicted -1 --out a.pdf --export a.png")[0] == 3
