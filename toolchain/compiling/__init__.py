"""Translating the gateway's per-packet modules to C, for `setup.py` and for `iotid deploy`.

It runs before anything but Cython is installed, so it reads the sources and imports none of them.
"""

import os
from pathlib import Path

from toolchain.compiling.joining import PACKAGE, joined_source

EXTENSION = f"{PACKAGE}._compiled"
FLAGS = [
    "-O3",
    "-fno-tree-vectorize",
    "-g0",
    "-fwrapv",
    "-ffp-contract=off",
    "-w",
    "-DCYTHON_INLINE=inline __attribute__((always_inline))",
]
"""A fused multiply-add would round unlike Python. Vector loads stall on fields that were just stored one by
one. Cython's error handling makes small functions look too large to inline."""
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": True,
    "wraparound": False,
    "initializedcheck": False,  # An array that was never set has no length, so its bounds check fails.
    "cdivision": True,
    "infer_types": True,
    "auto_pickle": False,
    "binding": False,
}


def compiler_flags() -> list[str]:
    return FLAGS + os.environ.get("IOTID_CFLAGS", "").split()


def write_c(folder: Path) -> Path:
    """Return the C file. Beside it is the joined source, which tracebacks refer to."""
    from Cython.Compiler.Main import compile as translate  # `cythonize` would need setuptools.

    folder.mkdir(parents=True, exist_ok=True)
    joined = folder / "_compiled.py"
    joined.write_text(joined_source(), encoding="utf-8")
    if translate(str(joined), full_module_name=EXTENSION, compiler_directives=DIRECTIVES).num_errors:
        raise ValueError(f"Cython found errors in {joined}.")
    return joined.with_suffix(".c")
