import shlex
from pathlib import Path
from typing import Any

import click

from models.recipes import SPLITS
from models.registry import MODELS
from toolchain.balancing.registry import METHODS, check_options
from toolchain.options import PATH, given, input_options, labels_option, refuse_nan, threshold_options
from toolchain.tables.options import Reading, reading_options
from toolchain.training.hardware import AUTO, DEVICES
from toolchain.training.settings import FAST, RECIPES, Settings

MAX_GENERATED = 100_000
COUNT = click.IntRange(1)


@click.command()
@click.argument("data", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, type=PATH, metavar="RUN", help="The run folder to write.")
@click.option(
    "--from",
    "earlier_run",
    type=PATH,
    metavar="RUN",
    help="Add DATA to this run's classes, and keep its settings. Its captures are not needed.",
)
@labels_option
@reading_options()
@click.option(
    "--merge", multiple=True, metavar="NAME=A,B", help="Treat several labels as one. May be repeated."
)
@click.option(
    "--model",
    type=click.Choice(list(MODELS)),
    metavar="NAME",
    help=f"See `iotid models`.  [default: {Settings.model}]",
)
@input_options
@click.option(
    "--recipe",
    type=click.Choice(RECIPES),
    help=f"Ours, the paper's, or ours on the paper's samples and split.  [default: {FAST}]",
)
@click.option(
    "--split", type=click.Choice(SPLITS), help="What is held back: late captures, late packets, or any."
)
@click.option("--epochs", type=COUNT, metavar="N", help="At most this many.")
@click.option("--batch-size", type=click.IntRange(1, 16384), metavar="N", help="Samples per step.")
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    callback=refuse_nan,
    metavar="RATE",
    help="At its peak.",
)
@click.option("--balance", type=click.Choice(list(METHODS)), help="How small classes are helped.")
@click.option(
    "--class-size", type=COUNT, metavar="N", help="Smaller classes gain samples.  [default: the mean]"
)
@click.option(
    "--generate",
    type=click.IntRange(1, MAX_GENERATED),
    metavar="N",
    help="The samples that each gains.  [default: up to the class size]",
)
@click.option(
    "--loss-threshold",
    type=click.FloatRange(0, 100),
    callback=refuse_nan,
    metavar="LOSS",
    help="NTGAN feeds samples back while both its losses are under this.",
)
@click.option("--gan-steps", type=COUNT, metavar="N", help="NTGAN's training steps per class.")
@click.option(
    "--max-multiple",
    type=COUNT,
    metavar="N",
    help="HSS cuts classes to at most N times the smallest.  [default: 6, or what makes 5000 samples]",
)
@click.option(
    "--teacher", metavar="RUN", help="Also learn from this run's answers. It may read another input."
)
@click.option(
    "--refit/--no-refit",
    default=None,
    help="End by learning from the validation part too.  [default: refit]",
)
@threshold_options
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), metavar="N", help="For a repeatable run.  [default: 0]"
)
@click.option("--device", type=click.Choice(DEVICES), default=AUTO, help="With gpu, fail if there is none.")
@click.option("--resume", is_flag=True, help="Go on from where the same command was interrupted.")
@click.option("--overwrite", is_flag=True, help="Replace the run in an existing folder.")
def train(
    data: tuple[Path, ...],
    output: Path,
    earlier_run: Path | None,
    labels: Path | None,
    reading: Reading,
    merge: tuple[str, ...],
    device: str,
    resume: bool,
    overwrite: bool,
    **choices: Any,
) -> None:
    """Train a model on captures, feature tables, or what a gateway has learnt.

    Labels come from --labels, else from one subfolder per label, else each sender but the router is
    its own class. A table's come from a column, or else from its folder's or its own name. A gateway
    is USER@HOST or a state folder, and its labels are the names in its inventory.

    \b
    Example:
      iotid train pi@raspberrypi.local -o runs/home
      iotid train home.pcap --labels labels.csv -o runs/home
      iotid train new --from runs/home -o runs/home2
      iotid train captures --model resnet18-bilstm --balance ntgan -o runs/paper
      iotid train flows.csv --balance hss -o runs/flows
    """
    from toolchain.advice import advise, format_advice
    from toolchain.evaluation.report import format_scores
    from toolchain.files import nearest_folder
    from toolchain.frameworks import require_keras
    from toolchain.printing.changes import format_changes
    from toolchain.report.page import write_report
    from toolchain.report.trial import try_keras
    from toolchain.run import check_destination, save_run
    from toolchain.tables.report import format_rows
    from toolchain.training.additions import EarlierRun
    from toolchain.training.checkpoint import Checkpoint
    from toolchain.training.data import Data, read_data
    from toolchain.training.hardware import find_hardware
    from toolchain.training.network import Workbench

    require_keras()
    earlier = None if earlier_run is None else EarlierRun(earlier_run)
    settings = earlier.settings(given(**choices)) if earlier else Settings(**given(**choices))
    check_options(settings)
    check_destination(output, overwrite)
    checkpoint = Checkpoint.beside(output, resume=resume, overwrite=overwrite)
    # Looking for hardware takes seconds, so unless that may fail it waits until the data has proved good.
    hardware = None if device == AUTO else find_hardware(device)
    scratch = nearest_folder(output)
    fit = read_data(Data(data, labels, merge, reading, earlier), settings, scratch)
    run = fit(Workbench(hardware or find_hardware(), checkpoint, scratch))
    save_run(run, output, overwrite)
    checkpoint.discard()
    for part in ("validation", "test"):
        if part in run.metrics:
            scores = run.metrics[part]
            what, table = (
                ("rows", format_rows(scores["packets"]))
                if run.reads_tables
                else ("traffic", format_scores(scores))
            )
            click.echo(f"{part.title()}, on {what} held back from training:\n\n{table}\n")
    if earlier:
        click.echo(f"{format_changes(earlier, run)}\n")
    click.echo(format_advice(advise(run)), nl=False)
    write_report(run, try_keras(run), output)
    next_step = shlex.join(
        ["iotid", "export", str(output), "--int8", "-o", f"{output.absolute().name}.tflite"]
    )
    click.echo(f"Wrote {output}. Next: {next_step}")
