"""The ``theorykit`` command. Heavy imports wait until a command needs them."""

import shlex
import sys
import warnings
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import theorykit as tk
from theorykit.cli.delivery import Delivery, Exit, resources, study_checks
from theorykit.core.files import destination, write_whole

app = typer.Typer(
    help="Find out whether a convergence rate really holds.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

Out = Annotated[Path | None, Option(help="The PDF to write. By default NAME-report.pdf, here.")]
Json = Annotated[
    bool, Option("--json", help="Print the checks as JSON; write a PDF only if --out is given.")
]
Export = Annotated[
    list[Path] | None,
    Option(help="Also write a table (.csv, .tex), figure (.pdf, .png, .svg) or .json. May repeat."),
]
StorePath = Annotated[
    Path | None, Option(help="The folder of results to reuse and add to. By default NAME-store.")
]
Jobs = Annotated[int | None, Option(help="Cores to use here; by default all.")]
Scheduler = Annotated[str | None, Option(help="A Dask scheduler's address, or its scheduler file.")]
Title = Annotated[str | None, Option(help="Title of the report.")]


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, Option("--version", help="Show the version.")] = False,
) -> None:
    if version or context.invoked_subcommand is None:
        print(f"theorykit {tk.__version__}" if version else context.get_help())
        raise typer.Exit


@app.command()
def verify(
    claims: Annotated[
        list[str] | None, Argument(help="Names from --list; by default the usual ones.")
    ] = None,
    list_: Annotated[bool, Option("--list", help="List the claims.")] = False,
    seed: Annotated[int, Option(help="Draws other truths and data.")] = 0,
    full: Annotated[bool, Option("--full", help="Add the long claims, all at full size.")] = False,
    data: Annotated[Path | None, Option(help="The California housing file.")] = None,
    store: StorePath = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> None:
    """Check the papers' claims. A contradiction is a finding, so this exits 0."""
    from theorykit.claims.catalogue import CATALOGUE, each_check

    if list_:
        for name, entry in CATALOGUE.items():
            print(f"{name:<17}{entry.summary}" + " (long)" * (entry.when == "full"))
        return
    title = "The claims of Li et al. (2023) and Szabó (2025)"
    deliver = Delivery("verify", title, out, json, export, (data,))
    with resources(store or Path("verify-store"), jobs, scheduler) as saved:
        deliver(each_check(*claims or (), rng=seed, full=full, data=data), saved, brief=True)


@app.command()
def check(
    study: Annotated[Path, Argument(help="A study file in TOML.")],
    budget: Annotated[float | None, Option(help="Seconds to spend on deciding each check.")] = None,
    store: StorePath = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> Exit:
    """Run your own study. Exits 0 if supported, 1 if contradicted, 3 if inconclusive."""
    from theorykit.studies.study_file import read_study

    title, sweep = read_study(study)
    sweep = [options | ({} if budget is None else {"budget": budget}) for options in sweep]
    deliver, several = Delivery(study.stem, title, out, json, export), len(sweep) > 1
    with resources(store or Path(f"{study.stem}-store"), jobs, scheduler) as saved:
        return deliver(study_checks(study, sweep), saved, brief=several, compare=several)


@app.command()
def new(study: Annotated[Path, Argument(help="The file to write.")] = Path("study.toml")) -> None:
    """Write a commented study file to start from."""
    starter = files("theorykit").joinpath("studies", "starter.toml").read_bytes()
    with study.open("xb") as file:
        file.write(starter)
    print(f"Wrote {study}. Edit it, then run: {shlex.join(['theorykit', 'check', str(study)])}")


@app.command()
def report(
    source: Annotated[Path, Argument(help="A store, or a file that --json printed.")],
    all_: Annotated[
        bool, Option("--all", help="Every check in the store, not the last run's.")
    ] = False,
    title: Title = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> None:
    """Redraw a report from stored results, without running anything."""
    latest, name = source / "latest.json", source.resolve().stem.removesuffix("-store")
    checks = tk.load(latest if latest.is_file() and not all_ else source)
    sweep = len(checks) > 1 and all("estimator" in check.settings for check in checks)
    Delivery(name, title or name, out, json, export, (source,))(checks, brief=True, compare=sweep)


@app.command()
def slope(
    table: Annotated[Path, Argument(help="A table with the columns n and error.")],
    predicted: Annotated[str, Option(help="The signed exponent, such as -0.8 or -2/3.")],
    tolerance: Annotated[float | None, Option(help="Half-width of the band of slopes.")] = None,
    bound: Annotated[bool, Option("--bound", help="Claim only 'at least this fast'.")] = False,
    log_power: Annotated[float, Option(help="Divide out (log n) to this power.")] = 0,
    n_column: Annotated[str, Option(help="The column of sizes.")] = "n",
    error_column: Annotated[str, Option(help="The column of errors.")] = "error",
    title: Title = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> Exit:
    """Check the slope of your own errors. Exits as check does."""
    from theorykit.core.arguments import number
    from theorykit.core.tables import Table

    exponent = number("--predicted", predicted)
    data = Table(table, [n_column, error_column])
    n, errors = data.numbers(n_column, counts=True), data.numbers(error_column)
    for row, (size, error) in enumerate(zip(n, errors, strict=True)):
        if size <= bool(log_power):
            raise data.refuse(n_column, row, f"but must be above {int(bool(log_power))}")
        if error < 0:
            raise data.refuse(error_column, row, "but an error cannot be negative")
    title = title or f"Errors in {table.name}"
    result = tk.check_slope(n, errors, exponent, tolerance, bound, log_power, title=title)
    words = ["theorykit", "slope", table.name, "--predicted", predicted, *["--bound"] * bound]
    for name, value, default in [
        ("tolerance", tolerance, None), ("log-power", log_power, 0),
        ("n-column", n_column, "n"), ("error-column", error_column, "error"),
    ]:  # fmt: skip
        words += [f"--{name}", str(value)] * (value != default)
    deliver = Delivery(table.stem, title, out, json, export, (table,))
    return deliver([replace(result, reproduce=shlex.join(words))])


@app.command()
def fit(
    data: Annotated[Path, Argument(help="A table with a row for each observation.")],
    target: Annotated[str, Option(help="The column to model.")],
    sites: Annotated[str, Option(help="The columns of coordinates, such as lon,lat.")],
    lonlat: Annotated[bool, Option("--lonlat", help="They are longitude, latitude.")] = False,
    covariates: Annotated[list[str] | None, Option(help="Further columns, such as a,b.")] = None,
    predict: Annotated[Path | None, Option(help="A table of rows to predict.")] = None,
    predictions: Annotated[
        Path | None, Option(help="The CSV to write. By default NAME-predictions.csv, here.")
    ] = None,
    model: Annotated[str, Option(help="nngp, norming, or network (trend plus field).")] = "nngp",
    neighbors: Annotated[int, Option(help="Parents of each site.")] = 30,
    nu: Annotated[float | None, Option(help="Smoothness; by default chosen.")] = None,
    mean: Annotated[str | None, Option(help="zero, constant or linear; by default chosen.")] = None,
    per_axis: Annotated[bool | None, Option(help="A range an axis; by default chosen.")] = None,
    folds: Annotated[int, Option(help="Of the cross-validation.")] = 5,
    block: Annotated[float | None, Option(help="Side of the held-out blocks; 0 for rows.")] = None,
    seed: Annotated[int, Option(help="Of the folds and the network.")] = 0,
    title: Title = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> None:
    """Fit a spatial model to your data, cross-validate it, predict, and draw maps."""
    from theorykit.cli.fit import run

    options = {
        "model": model, "lonlat": lonlat, "n_neighbors": neighbors, "nu": nu, "mean": mean,
        "per_axis": per_axis, "folds": folds, "block": block, "rng": seed,
    }  # fmt: skip
    checks = run(data, target, sites, ",".join(covariates or ()), predict, predictions, options)
    title = title or f"{target} in {data.name}"
    Delivery(data.stem, title, out, json, export, (data, predict, predictions))(checks)


@app.command(context_settings={"ignore_unknown_options": True})  # a formula may start with -
def analyze(
    formula: Annotated[str, Argument(help='Such as "sqrt(abs(x1 - x2)) + sin(x3)".')],
    domain: Annotated[str, Option(help="LOW,HIGH for every variable.")] = "0,1",
    dim: Annotated[int | None, Option(help="Covariates, if some go unused.")] = None,
    unknown: Annotated[
        list[str] | None, Option(help="NAME=BETA: an unknown function's smoothness. May repeat.")
    ] = None,
    out: Annotated[Path | None, Option(help="Draw the layers in a PDF, SVG or PNG.")] = None,
    json: Annotated[bool, Option("--json", help="Print the analysis as JSON.")] = False,
) -> None:
    """Find the compositional class of a formula, and its rate."""
    from theorykit.core.arguments import number

    pairs = (declaration.partition("=") for declaration in unknown or ())
    declared = {name.strip(): number(f"BETA in --unknown {name}=BETA", b) for name, _, b in pairs}
    ends = [float(number("each end of --domain", end)) for end in domain.split(",")]
    result = tk.analyze(formula, ends, dim=dim, unknown=declared)  # type: ignore[arg-type]
    if out:
        write_whole(
            destination(out, ".pdf", ".svg", ".png"), result.diagram(out.suffix[1:].lower())
        )
    print(result.to_json() if json else result)


def _say(kind: str, message: Any) -> None:
    print(f"{kind}: {' '.join(str(message).split())[:600]}", file=sys.stderr)


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit code. Bad input gets one line, and no traceback."""
    for stream in (sys.stdout, sys.stderr):  # a Windows code page has no β
        getattr(stream, "reconfigure", lambda **_: None)(errors="replace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            return int(app(arguments, "theorykit", standalone_mode=False) or 0)
    except typer.TyperException as error:
        _say("error", error.format_message())
    except BrokenExecutor as error:
        _say("error", f"a worker died, perhaps for lack of memory; run again to resume. {error}")
        return Exit.CRASH
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (ValueError, TypeError) as error:
        _say("error", error)
    except Exception:
        sys.excepthook(*sys.exc_info())
        return Exit.CRASH
    return Exit.BAD_INPUT
