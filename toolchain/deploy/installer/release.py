"""A release: a virtual environment and any model, in a folder of their own."""

from __future__ import annotations

import re
import shutil
import venv
import zipfile
from pathlib import Path

from .manifest import MODEL, UNIT, WHEELS, Manifest
from .system import CURRENT, InstallError, attempt, failure

LAUNCHER = """#!{python} -I
from toolchain.cli import main

main()
"""
CHECK = """
import importlib, os, pkgutil, sys
import edge_runtime, toolchain.cli
from edge_runtime.errors import IotidError
from edge_runtime.model.file import load_model

for module in pkgutil.walk_packages(edge_runtime.__path__, "edge_runtime."):
    importlib.import_module(module.name)
try:
    if os.path.exists(sys.argv[1]):
        load_model(sys.argv[1])
except IotidError as error:
    sys.exit(str(error).removeprefix(sys.argv[1] + ": "))
"""


def unpack_release(bundle: Path, manifest: Manifest, release: Path) -> None:
    """Raspberry Pi OS Lite has no pip, and on a 64-bit kernel pip would refuse 32-bit wheels."""
    venv.create(release, system_site_packages=bool(manifest.from_debian), symlinks=True)
    packages = release / "lib" / f"python{manifest.python}" / "site-packages"
    for name in manifest.checksums:
        if name.startswith(f"{WHEELS}/"):
            _unpack_wheel(bundle / name, packages)
    launcher = release / "bin" / "iotid"
    launcher.write_text(LAUNCHER.format(python=release / "bin" / "python"))
    launcher.chmod(0o755)
    if MODEL in manifest.checksums:
        shutil.copyfile(bundle / MODEL, release / MODEL)
    elif (CURRENT / MODEL).exists() and not manifest.removes_model:
        shutil.copyfile(CURRENT / MODEL, release / MODEL)


def unit_for(bundle: Path, release: Path) -> bytes:
    unit = (bundle / UNIT).read_bytes()
    return unit if (release / MODEL).exists() else re.sub(rb" \S+/" + MODEL.encode(), b"", unit)


def _unpack_wheel(wheel: Path, packages: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            # A wheel's .data folder may hold modules. Its scripts and headers are of no use to the service.
            member.filename = re.sub(r"^[^/]+\.data/(purelib|platlib)/(?=.)", "", member.filename)
            archive.extract(member, packages)


def check_release(release: Path) -> None:
    """Import the whole runtime, and load any model, which runs its check vectors.

    This also leaves bytecode, which the service could not write and would compile at every start.
    """
    result = attempt(release / "bin" / "python", "-I", "-c", CHECK, release / MODEL)
    if result.returncode:
        raise InstallError(f"The new release failed its check on this machine: {failure(result)}.")
