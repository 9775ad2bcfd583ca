"""Chooses which build of the vector kernels runs."""

import os
from importlib import import_module

from simmap._core.errors import InputError

from cpython.pycapsule cimport PyCapsule_GetPointer


cdef extern from *:
    """
    #if defined(__x86_64__) && !defined(SIMMAP_PORTABLE)
    #define CPU_HAS(feature) __builtin_cpu_supports(#feature)
    #else
    #define CPU_HAS(feature) 0
    #endif
    #define RUNS_AVX2 (CPU_HAS(avx2) && CPU_HAS(fma) && CPU_HAS(bmi) && CPU_HAS(bmi2))
    #define RUNS_AVX512 (RUNS_AVX2 && CPU_HAS(avx512f) && CPU_HAS(avx512bw) \\
                         && CPU_HAS(avx512cd) && CPU_HAS(avx512dq) && CPU_HAS(avx512vl))
    """
    const bint RUNS_AVX2
    const bint RUNS_AVX512


cdef class _Binding:
    cdef const void* functions

    cdef load(self, str source):
        module = import_module(f"simmap._kernels.{source}_{_active}")
        self.functions = PyCapsule_GetPointer(module.functions, NULL)


cdef dict _bindings = {}
cdef str _active


cdef const void** bind(str source) except NULL:
    cdef _Binding binding = _bindings.setdefault(source, _Binding())
    binding.load(source)
    return &binding.functions


def available():
    """The instruction sets that this processor runs, slowest first."""
    return ["baseline"] + ["avx2"] * bool(RUNS_AVX2) + ["avx512"] * bool(RUNS_AVX512)


def active():
    """The instruction set in use."""
    return _active


def use(str name):
    """Switch instruction set. No kernel may be running, and no handle may outlive the switch."""
    global _active
    if name not in available():
        raise InputError(
            f"SIMMAP_ISA is {name!r}, but this processor runs only {', '.join(available())}."
        )
    _active = name
    for source, binding in _bindings.items():
        (<_Binding> binding).load(source)


use(os.environ.get("SIMMAP_ISA") or available().pop())
