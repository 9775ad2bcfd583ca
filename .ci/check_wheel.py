"""Fails unless a wheel holds the package's tracked files, its compiled modules and nothing else."""

import subprocess
import sys
from fnmatch import fnmatch
from zipfile import ZipFile

BUILT = ("*/", "simmap/*.abi3.so", "simmap-*.dist-info/*", "simmap.libs/libgomp*")
FOR_THE_BUILD = ("*/meson.build", "*.pyx", "*.h", "simmap/_kernels/*.pxd")


def other_than(patterns: tuple[str, ...], names: list[str]) -> set[str]:
    return {name for name in names if not any(fnmatch(name, pattern) for pattern in patterns)}


tracked = subprocess.check_output(["git", "ls-files"], cwd="src", text=True).splitlines()
wanted = other_than(FOR_THE_BUILD, tracked)
with ZipFile(sys.argv[1]) as wheel:
    packed = other_than(BUILT, wheel.namelist())
if packed != wanted:
    sys.exit(f"Stray: {sorted(packed - wanted)}. Missing: {sorted(wanted - packed)}.")
print(f"The wheel holds the {len(wanted)} files that it should.")
