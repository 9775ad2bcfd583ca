# A screen gives each subset a lower bound on its error, rounding included, in `problem.unit`s.
# NaN means that it cannot tell.

from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.problem cimport Problem


# The subsets made of a prefix of size - 1 features and one of `count` features from `first` on.
cdef struct Run:
    const int* prefix
    int first
    int count

cdef struct Batch:
    const Run* runs
    int n_runs
    int n_subsets
    float* bounds  # one a subset, run after run, with room for BOUNDS_PADDING more
    float cutoff  # a bound above this need not be made any tighter
    Watch* watch

cdef enum:
    BOUNDS_PADDING = 32

cdef struct Screen:
    # Tables that all threads read. NULL if the screen does not suit, or if memory ran out.
    void* (*prepare)(const Problem* problem, int size, Arena* arena) noexcept nogil
    # One thread's room to work in.
    void* (*make_scratch)(const void* tables, Arena* arena) noexcept nogil
    void (*bound)(const void* tables, void* scratch, const Batch* batch) noexcept nogil


cdef inline float rounded_up(double cutoff) noexcept nogil:
    """The cast moves a number by under 6e-8 of itself."""
    return <float> (cutoff * (1 + 1e-7))
