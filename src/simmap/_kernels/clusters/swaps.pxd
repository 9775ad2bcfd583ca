from libc.stdint cimport uint64_t

from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.moves cimport Guide
from simmap._kernels.clusters.partition cimport Partition
from simmap._kernels.runtime cimport Arena


# A partition that trials try to improve. It is measured between them.
cdef struct Search:
    const Job* job
    Arena arena
    Partition partition
    Guide guide
    double* best_centroids
    double best_sse
    double* centre  # the mean of all rows
    double total  # the SSE about it


# Starts from one cluster. False if memory has run out. The caller releases the arena.
cdef bint open_search(
    Search* search, const Job* job, Py_ssize_t capacity, uint64_t seed
) noexcept nogil

# One iteration of Lloyd's algorithm. False once it changes nothing, or is interrupted.
cdef bint iterate(Partition* partition) noexcept nogil
# Iterates until the gain is slight for so many changed centroids; with 0, to the end.
cdef void descend(Partition* partition, Py_ssize_t n_changes) noexcept nogil
# Iterates to the end, moving each centroid without rows to the row that is served worst.
cdef void settle(Search* search) noexcept nogil
cdef void grow(Search* search, Py_ssize_t n_clusters) noexcept nogil

# What lies between these two is undone unless the SSE falls. The second says if it fell notably.
cdef void begin_trial(Search* search) noexcept nogil
cdef bint end_trial(Search* search) noexcept nogil
cdef bint try_guided_swap(Search* search, Py_ssize_t depth, double noise) noexcept nogil
cdef void anneal(Search* search, int n_steps) noexcept nogil
# The paper's loop, from random rows.
cdef void swap_plainly(Search* search, Py_ssize_t n_clusters, Py_ssize_t n_swaps) noexcept nogil
