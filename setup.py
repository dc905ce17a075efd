"""Builds the extension module. Everything else is in setup.cfg."""

import os
import shutil
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build import build
from setuptools.command.build_ext import build_ext

sys.path.insert(0, str(Path(__file__).resolve().parent))

from toolchain.compiling import EXTENSION, compiler_flags, write_c


class BuildAfresh(build):
    def run(self) -> None:
        # Or a module that an earlier version had would be installed too.
        shutil.rmtree(self.build_lib, ignore_errors=True)
        super().run()


class BuildJoined(build_ext):
    def build_extension(self, extension: Extension) -> None:
        extension.sources = [str(write_c(Path(self.build_temp)))]
        if self.compiler.compiler_type == "unix":
            extension.extra_compile_args = compiler_flags()
        super().build_extension(extension)


# Being optional, it is left out where there is no compiler.
extensions = [] if os.environ.get("IOTID_UNCOMPILED") else [Extension(EXTENSION, [], optional=True)]
setup(ext_modules=extensions, cmdclass={"build": BuildAfresh, "build_ext": BuildJoined})
