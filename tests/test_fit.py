import json
import time

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import theorykit as tk
from theorykit.cli.main import main


@pytest.fixture
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    S = rng.uniform([-125, 30], [-115, 40], (300, 2))
    x = rng.standard_normal(300)
    field = tk.sample_field(tk.Matern(0.5, 300, metric="lonlat"), S)[0]
    y = 2 * x + field + 0.1 * rng.standard_normal(300)
    return pd.DataFrame({"lon": S[:, 0], "lat": S[:, 1], "=x": x, "one": 1, "y": y})


COMMAND = ["fit", "d.csv", "--target", "y", "--sites", "lon,lat", "--covariates", "=x,one"]


@pytest.mark.parametrize("model", ["nngp", "norming", "network"])
def test_fit_predicts_and_reports(frame, capsys, model):
    frame.loc[[3, 290], "=x"] = np.nan
    frame[:250].to_csv("d.csv", index=False)
    frame[250:].drop(columns="y").to_csv("new.csv", index=False, na_rep="NA")
    options = ["--lonlat", "--predict", "new.csv", "--model", model, "--nu", "0.5"]
    assert main([*COMMAND, *options]) == 0
    assert "Left out 1 rows of d.csv" in capsys.readouterr().err
    table = pd.read_csv("new-predictions.csv")
    assert list(table) == ["lon", "lat", "'=x", "one", "mean", "sd", "lower", "upper"]
    assert table["mean"].isna().tolist() == [row == 40 for row in range(50)]
    assert ((table["mean"] - frame["y"][250:].to_numpy()) ** 2).mean() < 0.3
    assert "lengths in km" in PdfReader("d-report.pdf").pages[1].extract_text()


@pytest.mark.parametrize(
    "save",
    [
        lambda f: (
            '"Survey 2020\r\n\r\n'
            + f.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
        ),
        lambda f: "\ufeff" + f.rename(columns=str.upper).to_csv(sep="\t") + "\n\n",
        lambda f: "sep=,\r" + f.to_csv(index=False, quoting=1, lineterminator="\r"),
    ],
)
def test_files_as_people_save_them(frame, capsys, save, tmp_path):
    results = []
    for text in (frame.round(3).to_csv(index=False), save(frame.round(3))):
        tmp_path.joinpath("d.csv").write_bytes(text.encode())
        assert main([*COMMAND, "--json", "--nu", "0.5", "--no-per-axis"]) == 0
        results.append(json.loads(capsys.readouterr().out)[0]["table"])
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--sites", "y,one", "--target", "lat", "--covariates", "z"], "no column 'z'"),
        (["--target", "z"], "no header with the columns"),
        (["--target", "lon"], "named twice"),
        (["--predict", "d.csv", "--predictions", "d.csv"], "one of the inputs"),
        (["--model", "nnpg"], "did you mean 'nngp'"),
        (["--block", "100"], "too few for 5 folds"),
    ],
)
def test_bad_input(frame, capsys, extra, message):
    frame.to_csv("d.csv", index=False)
    assert main([*COMMAND, *extra]) == 2
    assert message in capsys.readouterr().err


def test_an_open_quote_loses_no_rows_in_silence(frame, capsys, tmp_path):
    lines = frame.assign(note="fine").to_csv(index=False).splitlines()
    lines[200] = lines[200].replace("fine", '"so-so')
    tmp_path.joinpath("d.csv").write_text("\n".join(lines))
    assert main(COMMAND) == 2
    assert "from line 201; check its quotes" in capsys.readouterr().err


def test_intervals_that_miss_are_contradicted():
    rng = np.random.default_rng(0)
    X = rng.random((6000, 1))
    options = {"nu": 0.5, "mean": "constant", "n_neighbors": 10}
    assert tk.fit_spatial(X, rng.standard_normal(6000), **options).check
    check = tk.fit_spatial(X, 1.0 * (rng.random(6000) < 0.12), **options).check
    assert check.verdict == "contradicted"
    assert tk.Check.from_json(check.to_json()) == check


@pytest.mark.slow
@pytest.mark.parametrize("m", [10, pytest.param(30, marks=pytest.mark.xfail(reason="RMSE 1.71"))])
def test_heaton(public_data, m):
    train, test = (
        part for _, part in pd.read_csv(public_data("heaton_modis_lst.csv")).groupby("test")
    )
    sites = ["lon", "lat"]
    start = time.perf_counter()
    _, check, table = tk.fit_spatial(train[sites], train["temp"], new=test[sites], n_neighbors=m)
    errors = table["mean"] - test["temp"].to_numpy()
    rmse = (errors**2).mean() ** 0.5
    coverage = (errors.abs() < 1.96 * table["sd"]).mean()
    print(
        check,
        check.setup,
        f"\nRMSE {rmse:.3f}, {coverage:.3f}, {time.perf_counter() - start:.1f} s",
    )
    assert rmse <= 1.63
    assert 0.93 <= coverage <= 0.97


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("argo2016.csv", "--target temp100 --sites lon,lat"),
        (
            "california_housing.csv",
            "--target median_house_value --sites longitude,latitude "
            "--covariates median_income,total_bedrooms,households,population",
        ),
    ],
)
def test_public_data_need_no_cleaning(public_data, capsys, name, words):
    path = public_data(name)
    assert main(["fit", str(path), *words.split(), "--lonlat", "--json"]) == 0
    (check,) = json.loads(capsys.readouterr().out)
    assert check["findings"]["RMSE"] < 0.5 * pd.read_csv(path)[words.split()[1]].std()
