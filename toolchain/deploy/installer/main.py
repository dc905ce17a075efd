"""Install or upgrade iotid on this machine. If anything fails, the machine is put back as it was."""

from __future__ import annotations

import argparse
import fcntl
import os
import pwd
import shutil
import signal
import sys
from importlib.util import find_spec
from pathlib import Path

from . import service
from .changes import INTERRUPTS, Changes, ignore_interrupts, remove_spares
from .machine import this_machine
from .manifest import MANIFEST, MODEL, SETTINGS, Manifest, checksum
from .release import check_release, unit_for, unpack_release
from .settings import with_interface
from .system import (
    COMMAND,
    CURRENT,
    HOME,
    RELEASES,
    SETTINGS_FILE,
    STATE,
    UNIT_FILE,
    USER,
    InstallError,
    run,
    say,
)

BUNDLE = Path(__file__).resolve().parents[1]
LOCK = "/run/iotid-install.lock"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-i", "--interface", action="append", default=[], help="the interface to watch")
    parser.add_argument(
        "--no-start", action="store_true", help="leave the service stopped until the next boot"
    )
    options = parser.parse_args()
    if len(options.interface) > 1:
        parser.error("-i/--interface is given twice, and takes one value")
    chosen = next(iter(options.interface), None)
    os.umask(0o022)
    os.environ["PATH"] = os.environ.get("PATH", os.defpath) + ":/usr/sbin:/sbin"
    for number in INTERRUPTS:
        signal.signal(number, _interrupt)
    changes = Changes()
    try:
        manifest = _read_bundle()
        _check_machine(manifest, start=not options.no_start)
        _lock()
        interface = _install(manifest, changes, chosen, start=not options.no_start)
        ignore_interrupts()
    except BaseException as error:
        outcome = "Nothing was changed." if changes.roll_back() else "The rollback was not complete."
        if not isinstance(error, (InstallError, OSError, KeyboardInterrupt)):
            raise
        say(f"Error: {_describe(error)} {outcome}")
        sys.exit(1)
    _tidy()
    state = "will watch" if options.no_start else "is watching"
    say(f"iotid {manifest.version} {state} {interface}.")
    say(f"Settings: {SETTINGS_FILE}. Devices: sudo iotid inventory. Events: journalctl -fu iotid")


def _interrupt(number: int, frame: object) -> None:
    ignore_interrupts()
    raise KeyboardInterrupt


def _describe(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}."
    return str(error)


def _read_bundle() -> Manifest:
    try:
        manifest = Manifest.read(BUNDLE)
    except (FileNotFoundError, TypeError, ValueError):
        raise InstallError(f"{BUNDLE / MANIFEST}: missing or damaged. Copy the bundle again.") from None
    for name, expected in manifest.checksums.items():
        if not (BUNDLE / name).is_file() or checksum(BUNDLE / name) != expected:
            raise InstallError(f"{BUNDLE / name}: missing or damaged. Copy the bundle again.")
    return manifest


def _check_machine(manifest: Manifest, *, start: bool) -> None:
    machine = this_machine()
    if machine.is_armv6:
        raise InstallError("An ARMv6 processor (Pi 1 or the first Pi Zero) has no TFLite interpreter.")
    if (machine.multiarch, machine.python) != (manifest.multiarch, manifest.python):
        raise InstallError(
            f"This bundle is for {manifest.system} ({manifest.multiarch}, Python {manifest.python}), "
            f"and this is {machine.multiarch} with Python {machine.python}. "
            "Make another with --platform and --python."
        )
    for name in manifest.from_debian:
        # A leftover empty folder would pass for a namespace package, which has no origin.
        if not getattr(find_spec(name), "origin", None):
            raise InstallError(f"This system needs Debian's {name}. Run `sudo apt install python3-{name}`.")
    if os.geteuid():
        raise InstallError("Installing needs root. Run this again with sudo.")
    if start and not _systemd_is_running():
        raise InstallError("systemd is not running here. To install into an image, pass --no-start.")


def _systemd_is_running() -> bool:
    """The test that sd_booted(3) makes."""
    return Path("/run/systemd/system").is_dir()


def _lock() -> None:
    """Held until the process ends."""
    try:
        fcntl.flock(os.open(LOCK, os.O_CREAT | os.O_WRONLY, 0o600), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InstallError("Another installation is under way. Wait for it to end.") from None


def _install(manifest: Manifest, changes: Changes, interface: str | None, *, start: bool) -> str:
    source = SETTINGS_FILE if SETTINGS_FILE.exists() else BUNDLE / SETTINGS
    settings, interface = with_interface(source, interface or manifest.interface)

    say(f"Unpacking iotid {manifest.version} for {manifest.system}.")
    _add_user(changes)
    release = RELEASES / str(1 + max((int(path.name) for path in _releases()), default=0))
    for folder in (HOME, release, SETTINGS_FILE.parent):
        changes.make_folder(folder)
    unpack_release(BUNDLE, manifest, release)
    say(
        "Checking the model."
        if (release / MODEL).exists()
        else "Checking it. With no model, it learns by itself."
    )
    check_release(release)
    # After a power cut, `current` must not point at files that never reached the card.
    os.sync()

    if _systemd_is_running():
        service.stop(changes)
    service.guard_state(changes)
    if not SETTINGS_FILE.exists() or SETTINGS_FILE.read_bytes().decode("utf-8-sig") != settings:
        # A webhook's address is often its only password.
        changes.write(SETTINGS_FILE, settings.encode(), mode=0o640, group=USER)
    changes.write(UNIT_FILE, unit_for(BUNDLE, release))
    changes.link(CURRENT, release)
    changes.link(COMMAND, CURRENT / "bin" / "iotid")
    service.enable(changes)
    if start:
        say("Starting the service.")
        service.start(changes)
    return interface


def _add_user(changes: Changes) -> None:
    try:
        pwd.getpwnam(USER)
    except KeyError:
        run("useradd", "--system", "--user-group", "--home-dir", STATE, "--shell", "/usr/sbin/nologin", USER)
        changes.on_failure(lambda: run("userdel", USER))


def _releases() -> list[Path]:
    return [path for path in RELEASES.glob("*") if path.name.isdecimal()]


def _tidy() -> None:
    os.sync()
    service.discard_state_copy()
    for path in (SETTINGS_FILE, UNIT_FILE, CURRENT, COMMAND):
        remove_spares(path)
    for release in _releases():
        if not release.samefile(CURRENT):
            shutil.rmtree(release, ignore_errors=True)
