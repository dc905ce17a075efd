"""Reading what `iotid train` was given, whether captures, gateways or tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from edge_runtime.errors import DataError
from models.registry import FOR_TABLES, MODELS, TABLES
from toolchain.data.gateways import is_a_gateway, read_gateways
from toolchain.data.recordings import record
from toolchain.labels.labels_file import read_labels
from toolchain.labels.merges import class_finder, parse_merges
from toolchain.labels.sources import label_captures, relabel
from toolchain.run import Run
from toolchain.tables.options import Reading
from toolchain.tables.paths import are_tables
from toolchain.training.additions import EarlierRun
from toolchain.training.network import Workbench
from toolchain.training.settings import Settings
from toolchain.training.train import prepare, sampling_for

Fit = Callable[[Workbench], Run]


@dataclass(frozen=True)
class Data:
    paths: Sequence[Path]
    labels: Path | None
    merge: Sequence[str]
    reading: Reading
    earlier: EarlierRun | None = None


def read_data(data: Data, settings: Settings, scratch: Path) -> Fit:
    """Return the training that is left to do, so that bad data is reported before Keras is started."""
    if not any(map(is_a_gateway, data.paths)) and are_tables(data.paths):
        return _read_tables(data, settings)
    return _read_traffic(data, settings, scratch)


def _read_traffic(data: Data, settings: Settings, scratch: Path) -> Fit:
    data.reading.refuse_for_captures()
    sampling = sampling_for(settings, scratch)
    earlier, labels = data.earlier, None if data.labels is None else read_labels(data.labels)
    old = earlier.folder.recordings(sampling.shelf) if earlier else []
    familiar, classes = {each.mac: each.label for each in old}, sorted({each.label for each in old})
    rename = class_finder(classes, settings.merges)
    if any(map(is_a_gateway, data.paths)):
        if settings.teacher:
            raise DataError("--teacher needs captures, and a gateway keeps none.")
        found = read_gateways(data.paths, labels, sampling)
        recordings = [replace(each, label=rename(each.label)) for each in found.recordings]
        settings = replace(settings, token_format=settings.token_format if earlier else found.token_format)
        names = {*classes, *(each.label for each in recordings)}
        merges = parse_merges(data.merge, sorted(names), settings.merges)
    else:
        captures = relabel(label_captures(data.paths, labels, familiar, classes), rename)
        names = {*classes, *(label for capture in captures for label in capture.labels.values())}
        merges = parse_merges(data.merge, sorted(names), settings.merges)
        recordings = record(captures, sampling)
    if earlier:
        recordings = earlier.join(old, recordings)
    fresh = dict(merges.items() - settings.merges.items())
    recordings = [replace(each, label=fresh.get(each.label, each.label)) for each in recordings]
    return prepare(recordings, replace(settings, merges=merges), {fresh.get(name, name) for name in names})


def _read_tables(data: Data, settings: Settings) -> Fit:
    from toolchain.tables.dataset import read_dataset
    from toolchain.tables.train import train as train_on_table

    if data.earlier:
        raise DataError(f"--from is for captures, and {data.paths[0]} is a table.")
    settings = replace(settings, model=FOR_TABLES.get(settings.model, settings.model))
    if settings.family is not TABLES:
        names = ", ".join(name for name, model in MODELS.items() if model.family is TABLES)
        raise DataError(
            f"{data.paths[0]} is a table, and {settings.model} reads packets. For tables: {names}."
        )
    given = vars(settings) | {"labels": data.labels}
    if option := next(filter(given.get, ("labels", "length", "unmasked", "split", "teacher")), None):
        raise DataError(f"--{option} is for captures, and {data.paths[0]} is a table.")
    return partial(
        train_on_table, read_dataset(data.paths, data.reading, settings.seed, data.merge), settings
    )
