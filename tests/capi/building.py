"""Compiles a Cython module against the installed simmap, as a user would."""

import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path

import pytest

import simmap
from simmap._kernels.runtime import has_openmp

CONSUMER = Path(__file__).with_name("consumer.pyx")


def compile_module(folder, name, source):
    if not shutil.which("cc"):
        pytest.skip("needs a C compiler named cc")
    (folder / f"{name}.pyx").write_text(source, encoding="utf-8")
    openmp = "-fopenmp" if has_openmp() and sys.platform == "linux" else ""
    flags = {"CFLAGS": f"-O0 {openmp}", "LDFLAGS": openmp}
    package = Path(simmap.__file__).parent
    if not package.is_relative_to(sysconfig.get_path("platlib")):
        # Only an editable install needs telling where the .pxd files are.
        flags["PYTHONPATH"] = str(package.parent)
    command = [sys.executable, "-m", "Cython.Build.Cythonize", "-i", f"{name}.pyx"]
    subprocess.run(command, cwd=folder, env=os.environ | flags, check=True)
    spec = spec_from_file_location(name, folder / (name + sysconfig.get_config_var("EXT_SUFFIX")))
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
