from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.enumerator cimport Enumerator
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.pruner cimport Pruner
from simmap._kernels.search.scorer cimport Scorer
from simmap._kernels.search.screen cimport Run, Screen
from simmap._kernels.search.sorting cimport Keyed
from simmap._kernels.search.toplist cimport TopList


cdef struct Stage:
    Screen* screen  # NULL: the stage is absent
    const void* tables

# How subsets of one size are searched. Read-only, so threads may share it.
cdef struct Plan:
    const Problem* problem  # with the features in the order of the walk
    const Problem* scored  # with them in their own order, as the top list has them
    const int* order  # the feature in each place of the walk; NULL if each is in its own
    const int* places
    int size
    int n_fixed
    Pruner* pruner  # may be NULL
    void* pruner_tables
    bint has_table
    Stage quick
    Stage general
    double seconds_each  # a rough cost, for sizing chunks of work

# One thread's state. Its arena must outlive it.
cdef struct Worker:
    const Plan* plan
    TopList* best
    Watch* watch  # may be NULL; once it stops, the ranks given since `finish` are not all done
    Enumerator walk
    Scorer scorer
    int* features  # the subset being scored
    void* pruner_scratch
    void* quick_scratch
    void* general_scratch
    int n_general_batches  # to come, before the quick screen is tried again
    # The batch being gathered.
    Run* sifted
    Run* runs
    int* prefixes
    float* bounds
    int n_runs
    int n_batched
    # Subsets that passed the first screen, and their bounds.
    Keyed* waiting
    int* waiting_subsets
    int n_waiting
    int64_t chunk  # ranks that it takes at a time
    bint has_failed  # to find memory
    int64_t n_seen  # not ruled out by a table of pairs
    int64_t n_misjudged  # passed the first screen, yet proved clearly too poor
    int64_t n_scored

# Check `arena.failed` after each. `general_only` leaves the quick screens out, to compare with.
cdef void make_plan(
    Plan* plan, const Problem* problem, int size, int n_fixed, bint general_only, Arena* arena
) noexcept nogil
cdef void start_worker(Worker* worker, const Plan* plan, TopList* best, Arena* arena) noexcept nogil

# These add work, whose results are all in the top list after `finish`.
# Returns a rank before which none is left to do. It may be far past `stop`.
cdef int64_t scan_ranks(Worker* worker, int64_t start, int64_t stop) noexcept nogil
# `prefix` holds size - 1 ascending features; every other feature is tried as the last.
cdef void scan_extensions(Worker* worker, const int* prefix) noexcept nogil
cdef void finish(Worker* worker) noexcept nogil

# One stage's lower bound on one subset's error, or NaN.
cdef double stage_bound(Worker* worker, bint quick, const int* subset) noexcept nogil
