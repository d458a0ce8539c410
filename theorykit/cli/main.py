"""The ``theorykit`` command. Heavy imports wait until a command needs them."""

import os
import shlex
import sys
from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import theorykit as tk
from theorykit.cli.clashes import refuse_clashes, refuse_input_in_store
from theorykit.cli.delivery import Delivery
from theorykit.cli.exits import Exit, exit_code
from theorykit.cli.reproduce import command_line
from theorykit.cli.resources import resources
from theorykit.core.errors import InputError
from theorykit.core.files import destination, source, write_whole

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
    if version:
        print(f"theorykit {tk.__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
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
    from theorykit.claims.catalogue import CATALOGUE, When, each_check

    if list_:
        for name, entry in CATALOGUE.items():
            mark = " (long)" if entry.when is When.FULL else ""
            print(f"{name:<17}{entry.summary}{mark}")
        return
    title = "The claims of Li et al. (2023) and Szabó (2025)"
    store = store or Path("verify-store")
    inputs = [source(data)] if data else []
    refuse_input_in_store(inputs, store)
    delivery = Delivery(
        name="verify", title=title, out=out, json=json, exports=export, inputs=inputs, store=store
    )
    with resources(store, jobs, scheduler) as saved:
        names = claims or []
        delivery.deliver(each_check(*names, rng=seed, full=full, data=data), saved, brief=True)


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
    from theorykit.cli.study import run
    from theorykit.studies.study_file import read_study

    title, sweep = read_study(source(study))
    if budget is not None:
        sweep = [options | {"budget": budget} for options in sweep]
    store = store or Path(f"{study.stem}-store")
    refuse_input_in_store([study], store)
    delivery = Delivery(
        name=study.stem,
        title=title,
        out=out,
        json=json,
        exports=export,
        inputs=[study],
        store=store,
    )
    several = len(sweep) > 1
    with resources(store, jobs, scheduler) as saved:
        return delivery.deliver(run(study, sweep), saved, brief=several, compare=several)


@app.command()
def new(study: Annotated[Path, Argument(help="The file to write.")] = Path("study.toml")) -> None:
    """Write a commented study file to start from."""
    starter = files("theorykit").joinpath("studies", "starter.toml").read_bytes()
    path = destination(study)
    if os.path.lexists(path):
        raise InputError(f"{study} exists already; give another name")
    with path.open("xb") as file:
        file.write(starter)
    print(f"Wrote {study}. Edit it, then run: {shlex.join(['theorykit', 'check', str(study)])}")


@app.command()
def report(
    results: Annotated[
        Path, Argument(metavar="SOURCE", help="A store, or a file that --json printed.")
    ],
    all_: Annotated[
        bool, Option("--all", help="Every check in the store, not the last run's.")
    ] = False,
    title: Title = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> None:
    """Redraw a report from stored results, without running anything."""
    results = source(results, or_folder=True)
    name = results.resolve().stem.removesuffix("-store")
    latest = results / "latest.json"
    checks = tk.load(latest if latest.is_file() and not all_ else results)
    is_sweep = len(checks) > 1 and all("estimator" in check.settings for check in checks)
    store = results if results.is_dir() else None
    title = title or name
    delivery = Delivery(
        name=name, title=title, out=out, json=json, exports=export, inputs=[results], store=store
    )
    delivery.deliver(checks, brief=True, compare=is_sweep)


@app.command()
def slope(
    table: Annotated[Path, Argument(help="A table with the columns n (or h, or dt) and error.")],
    predicted: Annotated[
        str | None,
        Option(help="An exponent such as -2/3, or a formula such as d/n. With none, estimate it."),
    ] = None,
    rival: Annotated[
        list[str] | None, Option(help="Another formula, to tell from the first. May repeat.")
    ] = None,
    tolerance: Annotated[float | None, Option(help="Half-width of the band of slopes.")] = None,
    bound: Annotated[bool, Option("--bound", help="Claim only 'at least this fast'.")] = False,
    log_power: Annotated[float, Option(help="Divide out (log n) to this power.")] = 0,
    floor: Annotated[
        float | None, Option(help="Errors at or below this are round-off, and set aside.")
    ] = None,
    limit: Annotated[
        list[str] | None,
        Option(help="Where sizes go: 0, inf, or like h=0. May repeat."),
    ] = None,
    n_column: Annotated[
        str | None, Option(help="The column of sizes; by default n, or else a step.")
    ] = None,
    error_column: Annotated[
        str | None, Option(help="The column of errors; by default error, or else value.")
    ] = None,
    by: Annotated[
        list[str] | None, Option(help="A column such as method: one check a label. May repeat.")
    ] = None,
    paths: Annotated[
        str | None, Option(help="A column such as seed: rows with one label are one run.")
    ] = None,
    ignore: Annotated[
        list[str] | None, Option(help="A column that makes no groups or runs. May repeat.")
    ] = None,
    title: Title = None,
    out: Out = None,
    export: Export = None,
    json: Json = False,
) -> Exit:
    """Check or estimate the rate of your own errors. Exits as check does."""
    from theorykit.cli.parts import Columns
    from theorykit.cli.slope import Request

    flags = {
        "predicted": predicted,
        "rival": rival,
        "bound": bound,
        "tolerance": tolerance,
        "log-power": log_power or None,
        "floor": floor,
        "limit": limit,
        "n-column": n_column,
        "error-column": error_column,
        "by": by,
        "paths": paths,
        "ignore": ignore,
    }
    title = title or f"Errors in {table.name}"
    request = Request(
        path=source(table),
        predicted=predicted,
        rivals=rival or [],
        tolerance=tolerance,
        bound=bound,
        log_power=log_power,
        floor=floor,
        limits=limit or [],
        size=n_column,
        error=error_column,
        columns=Columns(by=by or [], paths=[paths] if paths else [], ignore=ignore or []),
        title=title,
        command=command_line(["slope", table.name], flags),
    )
    checks = list(request.checks())
    delivery = Delivery(
        name=table.stem, title=title, out=out, json=json, exports=export, inputs=[table]
    )
    share_a_figure = len(checks) > 1 and all(check.quantity == "slope" for check in checks)
    return delivery.deliver(checks, compare=share_a_figure)


@app.command()
def fit(
    data: Annotated[Path, Argument(help="A table with a row for each observation.")],
    target: Annotated[str, Option(help="The column to model.")],
    sites: Annotated[str, Option(help="The columns of coordinates, such as lon,lat.")],
    lonlat: Annotated[
        bool, Option("--lonlat", help="They are longitude, latitude; or as named.")
    ] = False,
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

    if predictions and not predict:
        raise InputError("--predictions needs --predict, the table of rows to predict")
    inputs = [source(data)]
    if predict:
        inputs.append(source(predict))
        predictions = predictions or Path(f"{predict.stem}-predictions.csv")
    checks = run(
        data,
        target=target,
        sites=sites,
        covariates=",".join(covariates or ()),
        predict=predict,
        predictions=predictions,
        options={
            "model": model,
            "lonlat": lonlat,
            "n_neighbors": neighbors,
            "nu": nu,
            "mean": mean,
            "per_axis": per_axis,
            "folds": folds,
            "block": block,
            "rng": seed,
        },
    )
    title = title or f"{target} in {data.name}"
    delivery = Delivery(
        name=data.stem,
        title=title,
        out=out,
        json=json,
        exports=export,
        inputs=inputs,
        predictions=predictions,
    )
    delivery.deliver(checks)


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

    declared = {}
    for declaration in unknown or ():
        name, _, beta = declaration.partition("=")
        declared[name.strip()] = number(f"BETA in --unknown {name}=BETA", beta)
    ends = [float(number("each end of --domain", end)) for end in domain.split(",")]
    result = tk.analyze(formula, ends, dim=dim, unknown=declared)  # type: ignore[arg-type]
    if out:
        out = destination(out, ".pdf", ".svg", ".png")
        refuse_clashes([], [("--out", out)], store=None)
        write_whole(out, result.diagram(out.suffix[1:].lower()))
    print(result.to_json() if json else result)


def main(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit code."""
    # Typer would expand the * of a formula on Windows, if it read the arguments itself.
    words = sys.argv[1:] if arguments is None else arguments
    return exit_code(lambda: app(words, prog_name="theorykit", standalone_mode=False))
