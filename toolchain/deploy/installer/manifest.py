"""The names of a bundle's files, and the manifest that says what it is for."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

MANIFEST = "bundle.json"
MODEL = "model.tflite"
SETTINGS = "iotid.toml"
UNIT = "iotid.service"
WHEELS = "wheels"


@dataclass(frozen=True)
class Manifest:
    version: str
    system: str
    multiarch: str
    python: str
    from_debian: list[str]
    interface: str | None
    checksums: dict[str, str]
    """By path within the bundle."""
    removes_model: bool = False

    @classmethod
    def read(cls, bundle: Path) -> Manifest:
        return cls(**json.loads((bundle / MANIFEST).read_bytes()))


def checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
