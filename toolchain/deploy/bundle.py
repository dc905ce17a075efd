"""The offline bundle: a folder that holds all that a Pi needs, and the script that installs it."""

import json
import logging
import shutil
import sys
import tempfile
from dataclasses import asdict, dataclass
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from toolchain.deploy.cross_compile import compiled_module
from toolchain.deploy.installer.manifest import MANIFEST, MODEL, SETTINGS, UNIT, WHEELS, Manifest, checksum
from toolchain.deploy.own_wheel import pack_own_wheel
from toolchain.deploy.targets import DeployError, Target

log = logging.getLogger(__name__)

HERE = Path(__file__).parent
SCRIPT = "install.py"
SCRIPT_TEXT = '''#!/usr/bin/python3
"""Install or upgrade iotid on this machine: sudo python3 install.py"""

import sys

sys.dont_write_bytecode = True  # Root's files would be hard to remove from a user's folder.

from installer.main import main

main()
'''


@dataclass(frozen=True)
class Choices:
    model: Path | None = None
    """Without one, the Pi keeps any that it has, unless `removes_model` is set."""
    interface: str | None = None
    compiled: bool = True
    removes_model: bool = False


def write_bundle(folder: Path, target: Target, choices: Choices) -> None:
    """An earlier bundle in `folder` is touched only once the new one is whole, and its settings stay."""
    if not find_spec("pip"):
        raise DeployError(f"Fetching wheels needs pip. Add it with: {sys.executable} -m ensurepip")
    earlier = _earlier_files(folder)
    module = compiled_module(target) if choices.compiled else None
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        # Inside, because the folder may be the root of a USB stick.
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
            files = _fill(Path(scratch), target, choices, module)
            if not (folder / SETTINGS).exists():
                files.append(SETTINGS)
            for name in [MANIFEST, *files]:
                (folder / name).parent.mkdir(exist_ok=True)
                Path(scratch, name).replace(folder / name)
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    for path in earlier - {folder / name for name in files}:
        path.unlink()


def _earlier_files(folder: Path) -> set[Path]:
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return set()
    try:
        listed = Manifest.read(folder).checksums
    except (OSError, TypeError, ValueError):
        raise DeployError(f"{folder}: already exists, and is not a bundle. Choose another folder.") from None
    return {
        path
        for path in (folder / MODEL, *folder.glob("*/*"))
        if path.exists() and path.relative_to(folder).as_posix() in listed
    }


def _fill(folder: Path, target: Target, choices: Choices, module: bytes | None) -> list[str]:
    """Return the files that the manifest lists. The settings are not among them, so they can be edited."""
    from toolchain.deploy.dependencies import fetch_dependencies

    if choices.model is not None:
        shutil.copyfile(choices.model, folder / MODEL)
    shutil.copyfile(HERE / UNIT, folder / UNIT)
    (folder / "installer").mkdir()
    for source in (HERE / "installer").glob("*.py"):
        shutil.copyfile(source, folder / "installer" / source.name)
    (folder / SCRIPT).write_bytes(SCRIPT_TEXT.encode())
    (folder / SCRIPT).chmod(0o755)
    (folder / WHEELS).mkdir()
    pack_own_wheel(folder / WHEELS, target.platform, module)
    log.info("Fetching wheels for %s.", target.name)
    fetch_dependencies(folder / WHEELS, target)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    manifest = Manifest(
        version=metadata.version("iotid"),
        system=target.name,
        multiarch=target.multiarch,
        python=target.python,
        from_debian=list(target.from_debian),
        interface=choices.interface,
        removes_model=choices.removes_model,
        checksums={path.relative_to(folder).as_posix(): checksum(path) for path in files},
    )
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=1) + "\n")
    shutil.copyfile(HERE / SETTINGS, folder / SETTINGS)
    return list(manifest.checksums)
