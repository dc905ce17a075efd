"""The model file: a TFLite flatbuffer with a zip archive appended. `docs/formats.md` lists its members."""

import io
import json
import stat
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.arrays import Array
from edge_runtime.errors import ModelError
from edge_runtime.frozen import frozen
from edge_runtime.model.habits import Habits, pack_habits, unpack_habits
from edge_runtime.model.hashes import restore_hashes, share_hashes
from edge_runtime.model.network import Network
from edge_runtime.samples.base import Input
from edge_runtime.samples.registry import INPUTS
from edge_runtime.tokens.layout import TOKEN_FORMAT

FORMAT_VERSION = TOKEN_FORMAT
"""So far, only the tokens have changed."""
MANIFEST = "iotid.json"
TFLITE_IDENTIFIER = slice(4, 8), b"TFL3"
MAX_FILE_BYTES = 512 << 20
CHECK_TOLERANCE = 0.1
"""On average. Interpreters round int8 differently, which a deep network magnifies on a doubtful input."""


@frozen
class Model:
    flatbuffer: bytes
    labels: tuple[str, ...]
    input_key: str
    input: Input
    thresholds: Array
    """Per class: a packet given to it with less confidence is flagged."""
    habits: tuple[Habits, ...]
    """Per class. A model of table rows has none."""
    check_inputs: Array
    check_outputs: Array
    about: Mapping[str, Any]
    """How the model was made. Its `merges` carry verdicts over from an earlier model."""
    format: int = FORMAT_VERSION

    def network(self, *, threads: int = 1) -> Network:
        return Network(self.flatbuffer, self.input, threads=threads)

    def to_bytes(self) -> bytes:
        manifest = {
            "format": self.format,
            "network_bytes": len(self.flatbuffer),
            "network_crc32": zlib.crc32(self.flatbuffer),
            "labels": self.labels,
            "input": self.input_key,
            "thresholds": self.thresholds.tolist(),
            "about": self.about,
        }
        groups = {
            "input": self.input.arrays(),
            "habits": pack_habits(self.habits),
            "check": {"inputs": self.check_inputs, "outputs": self.check_outputs},
        }
        arrays = {f"{group}/{name}": array for group in groups for name, array in groups[group].items()}
        file = io.BytesIO(self.flatbuffer)
        file.seek(0, io.SEEK_END)
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            with archive.open(MANIFEST, "w") as member:
                member.write(json.dumps(manifest, indent=1).encode())
            for name, array in share_hashes(arrays).items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array, allow_pickle=False)
        return file.getvalue()


def load_model(path: Path | str) -> Model:
    """Read a model file, and prove on its check vectors that this machine's interpreter runs it right."""
    content = _read(Path(path))
    if content[TFLITE_IDENTIFIER[0]] != TFLITE_IDENTIFIER[1]:
        raise ModelError(f"{path}: {'not a TFLite model' if content else 'the file is empty (0 bytes)'}.")
    try:
        model = _decode(content, path)
        outputs = model.network().predict_reduced(model.check_inputs)
        passes = np.abs(outputs - model.check_outputs).max(axis=1).mean() <= CHECK_TOLERANCE
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        MemoryError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        cause = " ".join(str(error).split())
        raise ModelError(f"{path}: damaged, or not made by `iotid export` ({cause}).") from None
    if not passes:
        raise ModelError(f"{path}: this machine's interpreter gets the model's check vectors wrong.")
    return model


def _read(path: Path) -> bytes:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise ModelError(f"{path}: a folder, not a model file. Make one from a run with `iotid export`.")
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{path}: a pipe or a device, not a model file.")
        if status.st_size > MAX_FILE_BYTES:
            raise ModelError(f"{path}: too large for a model file (the limit is {MAX_FILE_BYTES >> 20} MiB).")
        return path.read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}.") from None


def _decode(content: bytes, path: Path | str) -> Model:
    groups: dict[str, dict[str, Array]] = {"input": {}, "habits": {}}
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise ValueError("its archive is too large")
        manifest = json.loads(archive.read(MANIFEST))
        if manifest["format"] > FORMAT_VERSION or manifest["input"] not in INPUTS:
            raise ModelError(
                f"{path}: made by a newer iotid (model format {manifest['format']}; this one reads up to "
                f"{FORMAT_VERSION}). Upgrade iotid."
            )
        stored = {
            name.removesuffix(".npy"): np.load(io.BytesIO(archive.read(name)), allow_pickle=False)
            for name in archive.namelist()
            if name.endswith(".npy")
        }
    for name, array in restore_hashes(stored).items():
        group, key = name.split("/")
        groups.setdefault(group, {})[key] = array
    flatbuffer = content[: manifest["network_bytes"]]
    # The interpreter trusts its input, and can crash on a flipped bit.
    if zlib.crc32(flatbuffer) != manifest["network_crc32"]:
        raise ValueError("the network's checksum is wrong")
    model = Model(
        flatbuffer=flatbuffer,
        labels=tuple(manifest["labels"]),
        input_key=manifest["input"],
        input=INPUTS[manifest["input"]].from_arrays(groups["input"]),
        thresholds=np.array(manifest["thresholds"], np.float32),
        habits=unpack_habits(groups["habits"]),
        check_inputs=groups["check"]["inputs"],
        check_outputs=groups["check"]["outputs"],
        about=manifest["about"],
        format=manifest["format"],
    )
    sizes = model.labels, model.thresholds, model.habits or model.labels, model.check_outputs.T
    if len(set(map(len, sizes))) > 1:
        raise ValueError("its parts disagree on the number of classes")
    return model
