"""`python -m benchmarks.speed [PART...]`: whole processes on one core, alternating with the peers.

It needs Debian's libndpi-bin, p0f, time and wireshark-common, the `bench` extra, and 4 GB of disk.
"""

import compileall
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.hss_speed import write_table
from benchmarks.parts.datasets import DATA, ROOT, folder
from benchmarks.parts.judging import show
from benchmarks.parts.timing import IOTID, Command, alternate, compare, measure
from edge_runtime.parsing.senders import MAX_SENDERS
from toolchain.bench.distinct import write_distinct

NFSTREAM = "import sys, nfstream\nfor flow in nfstream.NFStreamer(sys.argv[1], n_meters=1): pass"
API = "import sys, edge_runtime as api\nmodel = api.load_model(sys.argv[1])\n"
API_FILE = API + "api.classify_captures(model, sys.argv[2])"
API_FRAMES = API + (
    "import struct\nfile = open(sys.argv[2], 'rb')\nfile.read(24)\n"
    "headers = (struct.unpack('<4I', each) for each in iter(lambda: file.read(16), b''))\n"
    "api.classify_frames(model, ((s + us / 1e6, file.read(size)) for s, us, size, _ in headers))"
)
MIX_PACKETS, MANY_PACKETS = 456_265, 5_000_000
WATCHED_PACKETS, TRAINING_PACKETS, TABLE_ROWS = 200_000, 20_000, 50_000
"""The smaller of each pair of inputs."""
RUN, MODEL = DATA / "sentinel-run", DATA / "sentinel-run.tflite"


def with_peers(capture: Path) -> dict[str, Command]:
    return {
        "iotid classify": [IOTID, "classify", MODEL, capture],
        "nDPI": ["ndpiReader", "-q", "-i", capture],
        "p0f": ["p0f", "-r", capture],
        "NFStream": [sys.executable, "-c", NFSTREAM, capture],
    }


def train_on_sentinel() -> None:
    steps: dict[str, Command] = {
        "train": [IOTID, "train", folder("sentinel"), "-o", RUN, "--overwrite"],
        "export --int8": [IOTID, "export", RUN, "--int8", "-o", MODEL],
        "demo": [IOTID, "demo", "-o", DATA / "demo"],
    }
    costs = {name: measure(command) for name, command in steps.items()}
    rows = [(name, cost.seconds, round(cost.mib)) for name, cost in costs.items()]
    show(f"Sentinel, whose model is {MODEL.stat().st_size / 1000:.0f} KB", ["", "SECONDS", "PEAK MIB"], rows)


def _join(output: Path, *captures: Path) -> Path:
    subprocess.run(["mergecap", "-a", "-F", "pcap", "-w", output, *captures], check=True)
    return output


def _of_the_mix() -> list[Path]:
    return sorted(path for name in ("sentinel", "week", "unsw") for path in folder(name).rglob("*.pcap"))


def ndpi(scratch: Path, rounds: int) -> None:
    """Past start-up means with each program's time on 20 packets taken off."""
    home, run, homes_model = folder("madea"), scratch / "run", scratch / "madea.tflite"
    measure([IOTID, "train", home / "may.pcap", "--labels", home / "labels.csv", "-o", run])
    measure([IOTID, "export", run, "--int8", "-o", homes_model])
    the_mix, day, few = _join(DATA / "mix.pcap", *_of_the_mix()), home / "june-day.pcap", scratch / "few.pcap"
    with_outage = _join(scratch / "outage.pcap", day, home / "june-outage.pcap")
    subprocess.run(["editcap", "-F", "pcap", "-r", the_mix, few, "1-20"], check=True)
    inputs = {
        "The mix": (MODEL, the_mix),
        "The mix, where all are strangers": (homes_model, the_mix),
        "madea's June day": (homes_model, day),
        "June day and outage": (homes_model, with_outage),
        "All four sets joined": (MODEL, _join(scratch / "all.pcap", the_mix, home / "may.pcap", with_outage)),
    }
    rows = []
    for title, (model, capture) in inputs.items():
        commands: dict[str, Command] = {}
        for each in (capture, few):
            commands |= {
                f"iotid {each}": [IOTID, "classify", model, each],
                f"nDPI {each}": ["ndpiReader", "-q", "-i", each],
            }
        ours, theirs, our_start, their_start = alternate(commands, rounds).values()
        past = (theirs.seconds - their_start.seconds) / (ours.seconds - our_start.seconds)
        rows.append(
            (
                title,
                ours.seconds,
                theirs.seconds,
                theirs.seconds / ours.seconds,
                past,
                round(ours.mib),
                round(theirs.mib),
            )
        )
    header = ["", "SECONDS", "NDPI'S", "TIMES ITS SPEED", "PAST START-UP", "PEAK MIB", "NDPI'S"]
    show(f"Against nDPI, medians of {rounds}", header, rows)


def senders(scratch: Path, rounds: int) -> None:
    """To Sentinel's model they are strangers. To one that was trained on their like, they are known."""
    training, run, own_model = (scratch / name for name in ("training.pcap", "run", "own.tflite"))
    write_distinct(training, WATCHED_PACKETS, seed=3, senders=2)
    measure([IOTID, "train", training, "-o", run])
    measure([IOTID, "export", run, "--int8", "-o", own_model])
    commands: dict[str, Command] = {}
    for count in (300, 3000, MAX_SENDERS):
        write_distinct(capture := scratch / f"{count}.pcap", 500 * count, seed=1, senders=count)
        commands[f"{count:,} strangers"] = [IOTID, "classify", MODEL, capture]
        commands[f"{count:,} known"] = [IOTID, "classify", own_model, capture]
    compare("Generated, 500 packets a sender", commands, min(rounds, 3))


def mix(scratch: Path, rounds: int) -> None:
    captures, as_pcapng = _of_the_mix(), scratch / "mix.pcapng"
    joined = _join(DATA / "mix.pcap", *captures)
    subprocess.run(["mergecap", "-F", "pcapng", "-w", as_pcapng, joined], check=True)
    others: dict[str, Command] = {
        "iotid, as pcapng": [IOTID, "classify", MODEL, as_pcapng],
        "iotid, one small capture": [IOTID, "classify", MODEL, captures[0]],
        "iotid run -r": [IOTID, "run", MODEL, "-r", joined],
        "iotid run -r, no model": [IOTID, "run", "-r", joined],
        "iotid --help": [IOTID, "--help"],
        "iotid models": [IOTID, "models"],
        "iotid inspect": [IOTID, "inspect", MODEL],
    }
    compare("The mix", with_peers(joined) | others, rounds)


def generated(scratch: Path, rounds: int) -> None:
    """The peers keep every flow, so only the shorter capture has one for each packet."""
    capture = scratch / "generated.pcap"
    for packets, few_flows in ((MANY_PACKETS, True), (MIX_PACKETS, False)):
        write_distinct(capture, packets, seed=1, few_flows=few_flows)
        flows = "in few flows" if few_flows else "each its own flow"
        compare(f"{packets:,} generated packets, no two alike, {flows}", with_peers(capture), 1)


def commands(scratch: Path, rounds: int) -> None:
    """Each on a generated input, and on ten times as much."""
    small, large = (
        {name: measure(command) for name, command in _commands(scratch / str(factor), factor).items()}
        for factor in (1, 10)
    )
    rows = [
        (name, cost.seconds, large[name].seconds, large[name].seconds / cost.seconds, round(large[name].mib))
        for name, cost in small.items()
    ]
    show("Each command", ["", "SECONDS", "ON TEN TIMES AS MUCH", "RATIO", "ITS PEAK MIB"], rows)


def _commands(at: Path, factor: int) -> dict[str, Command]:
    """In an order in which each finds what it needs."""
    capture, old, new, table = (at / name for name in ("a.pcap", "old.pcap", "new.pcap", "a.csv"))
    write_distinct(capture, factor * WATCHED_PACKETS, seed=2, senders=5 * factor)
    write_distinct(old, factor * TRAINING_PACKETS, seed=3, senders=8)
    write_distinct(new, factor * TRAINING_PACKETS, seed=4, senders=9)
    write_table(table, factor * TABLE_ROWS)
    arguments: dict[str, Command] = {
        "devices": ["devices", capture],
        "record -r": ["record", "-r", capture, "-o", at / "recorded"],
        "classify": ["classify", MODEL, capture],
        "classify --packets": ["classify", MODEL, capture, "--packets", at / "packets.csv"],
        "run -r": ["run", MODEL, "-r", capture, "--state", at / "state"],
        "inventory": ["inventory", "--state", at / "state"],
        "train": ["train", old, "-o", at / "run"],
        "train --from": ["train", new, "--from", at / "run", "-o", at / "next"],
        "export --int8": ["export", at / "run", "--int8", "-o", at / "a.tflite"],
        "evaluate": ["evaluate", at / "a.tflite", new],
        "explain": ["explain", at / "a.tflite", new],
        "images": ["images", new, "-o", at / "images"],
        "bench": ["bench", MODEL, new],
        "balance": ["balance", table, "--classes", "8", "-o", at / "balanced"],
        "train, a table": ["train", table, "--classes", "8", "-o", at / "table-run"],
        "export, a table": ["export", at / "table-run", "--int8", "-o", at / "table.tflite"],
        "classify, a table": ["classify", at / "table.tflite", table],
    }
    return {name: [IOTID, *each] for name, each in arguments.items()} | {
        "API, a file": [sys.executable, "-c", API_FILE, MODEL, capture],
        "API, frames": [sys.executable, "-c", API_FRAMES, MODEL, capture],
    }


PARTS = {"ndpi": ndpi, "mix": mix, "senders": senders, "generated": generated, "commands": commands}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--rounds", type=click.IntRange(1), default=7, show_default=True, help="For real traffic.")
def main(parts: tuple[str, ...], rounds: int) -> None:
    if missing := [name for name in ("ndpiReader", "p0f", "time", "mergecap") if not shutil.which(name)]:
        raise click.ClickException(f"Not on the PATH: {', '.join(missing)}. See --help.")
    for package in ("edge_runtime", "models", "toolchain"):
        compileall.compile_dir(ROOT / package, quiet=1)  # As pip does when it installs.
    train_on_sentinel()
    for part in parts or PARTS:
        with TemporaryDirectory(dir=DATA) as scratch:
            PARTS[part](Path(scratch), rounds)


if __name__ == "__main__":
    main()
