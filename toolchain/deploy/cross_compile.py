"""Building the extension module for a Pi, on whatever machine `deploy` runs on.

Zig's C compiler knows every target. Built for Python's limited API, one module serves each Python from 3.11,
and needs only the headers of this machine's.
"""

import hashlib
import logging
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from toolchain.compiling import DIRECTIVES, compiler_flags, write_c
from toolchain.compiling.joining import joined_source
from toolchain.deploy.targets import DeployError, Target
from toolchain.files import atomic_write

log = logging.getLogger(__name__)

MODULE_FILE = "edge_runtime/_compiled.abi3.so"
ZIG = "ziglang==0.17.1"
OLDEST_GLIBC = "2.31"
LIMITED_API = ["-DPy_LIMITED_API=0x030B0000", "-DCYTHON_LIMITED_API=1", "-DNDEBUG"]
WAY_OUT = "With --uncompiled, iotid is deployed without it, and is far slower."
# This machine's own pyconfig.h describes this machine. The compiler knows the target's sizes.
PYCONFIG = """
#pragma once
#define _GNU_SOURCE 1
#define _FILE_OFFSET_BITS 64
#define HAVE_PTHREAD_H 1
#define HAVE_SSIZE_T 1
#define HAVE_SYS_TYPES_H 1
#define HAVE_UNISTD_H 1
#define HAVE_WCHAR_H 1
#define SIZEOF_INT __SIZEOF_INT__
#define SIZEOF_LONG __SIZEOF_LONG__
#define SIZEOF_LONG_LONG __SIZEOF_LONG_LONG__
#define SIZEOF_SIZE_T __SIZEOF_SIZE_T__
#define SIZEOF_VOID_P __SIZEOF_POINTER__
#define SIZEOF_WCHAR_T __SIZEOF_WCHAR_T__
#define ALIGNOF_LONG __SIZEOF_LONG__
#define ALIGNOF_SIZE_T __SIZEOF_SIZE_T__
"""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "iotid"


def compiled_module(target: Target) -> bytes:
    """It takes a minute, so the result is kept for as long as the source stays the same."""
    options = [
        "-target",
        f"{target.multiarch}.{OLDEST_GLIBC}",
        "-shared",
        "-fPIC",
        "-s",
        *LIMITED_API,
        *compiler_flags(),
    ]
    digest = hashlib.sha256(repr((joined_source(), DIRECTIVES, options, ZIG, PYCONFIG)).encode()).hexdigest()
    kept = cache_folder() / f"{target.multiarch}-{digest[:16]}.so"
    if not kept.exists():
        content = _compile(options, target)
        for outdated in kept.parent.glob(f"{target.multiarch}-*.so"):
            if outdated != kept:
                outdated.unlink(missing_ok=True)
        with atomic_write(kept) as file:
            file.write(content)
    return kept.read_bytes()


def _compile(options: list[str], target: Target) -> bytes:
    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").exists():
        raise DeployError(
            f"Compiling for the Pi needs Python's headers, and {headers} has none. "
            f"Install them (on Debian: apt install python3-dev). {WAY_OUT}"
        )
    zig = _fetch_zig()
    log.info("Compiling iotid for %s. This takes a minute, once.", target.name)
    with tempfile.TemporaryDirectory(prefix="iotid-compile-") as scratch:
        include, module = Path(scratch, "include"), Path(scratch, "module.so")
        shutil.copytree(headers, include, ignore=shutil.ignore_patterns("pyconfig.h"))
        (include / "pyconfig.h").write_text(PYCONFIG)
        source = write_c(Path(scratch))
        caches = {"ZIG_GLOBAL_CACHE_DIR": scratch, "ZIG_LOCAL_CACHE_DIR": scratch}
        command = [
            sys.executable,
            "-m",
            "ziglang",
            "cc",
            *options,
            f"-I{include}",
            str(source),
            "-o",
            str(module),
        ]
        _run(
            command, f"The module for {target.name} could not be compiled", {"PYTHONPATH": str(zig), **caches}
        )
        return module.read_bytes()


def _fetch_zig() -> Path:
    """It unpacks to 400 MB, so it is no dependency."""
    folder = cache_folder() / ZIG.replace("==", "-")
    if not folder.exists():
        log.info("Fetching a compiler for the Pi into %s (400 MB, once).", folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
            pip = [
                sys.executable,
                "-m",
                "pip",
                "install",
                "--only-binary=:all:",
                "--no-input",
                "--no-compile",
            ]
            _run([*pip, f"--target={scratch}/zig", ZIG], "pip could not fetch the compiler for the Pi", {})
            try:
                Path(scratch, "zig").rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another `deploy` was quicker.
                    raise
    return folder


def _run(command: list[str], failure: str, environment: dict[str, str]) -> None:
    result = subprocess.run(
        command, capture_output=True, text=True, errors="replace", env=os.environ | environment
    )
    if result.returncode:
        lines = result.stderr.strip().splitlines() or [f"exit status {result.returncode}"]
        cause = next((line for line in reversed(lines) if "error:" in line.lower()), lines[-1])
        raise DeployError(f"{failure} ({cause.removeprefix('ERROR: ')}). {WAY_OUT}")
