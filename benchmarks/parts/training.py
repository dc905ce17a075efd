"""Training and exporting with the commands' own code and default settings."""

from collections.abc import Iterable

from benchmarks.parts.datasets import Setup
from edge_runtime.model.file import Model
from toolchain.data.recordings import Recording, record
from toolchain.export.export import export
from toolchain.frameworks import import_keras_on_tensorflow
from toolchain.labels.sources import LabelledCapture
from toolchain.run import Run
from toolchain.training.settings import Settings
from toolchain.training.train import sampling_for, train

_models: dict[tuple[object, ...], Model] = {}


def recordings_of(setups: Iterable[Setup], *, types: int = 26) -> list[Recording]:
    captures = [setup.labelled(setup.type26 if types == 26 else setup.type27) for setup in setups]
    return record(captures, sampling_for(Settings()))


def train_run(recordings: list[Recording]) -> Run:
    import_keras_on_tensorflow()[0].backend.clear_session()
    return train(recordings, Settings())


def int8_model(recordings: list[Recording]) -> Model:
    key = tuple((each.label, each.mac, each.start, len(each.tokens)) for each in recordings)
    if key not in _models:
        _models[key] = export(train_run(recordings), int8=True).model
    return _models[key]


def int8_model_of(captures: list[LabelledCapture]) -> Model:
    return int8_model(record(captures, sampling_for(Settings())))
