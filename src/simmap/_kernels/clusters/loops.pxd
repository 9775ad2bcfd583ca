# The clustering loops, whole. They hold no shared state, so with `n_threads` 1 and no watch they
# may run inside a caller's own parallel loop. Every value must be finite and within ±1e120.

from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.job cimport Job
from simmap._kernels.runtime cimport Status


cdef enum:
    AUTO_SWAPS = -1
    MAX_ROWS = 2000000000
    MAX_FEATURES = 1000000  # beyond it, float32 bounds nothing
    MAX_CLUSTERS = 1000000


# The caller provides the two arrays. They are written only by a call that is not stopped.
cdef struct Solution:
    Py_ssize_t n_clusters
    double* centroids  # n_clusters x n_features
    int32_t* labels  # n_rows; may be NULL
    double sse
    Py_ssize_t n_steps  # iterations, or trial swaps


# Lloyd's algorithm from `solution.centroids`. A centroid without rows stays where it is.
cdef Status gla(const Job* job, Py_ssize_t max_iter, Solution* solution) noexcept nogil

# Only labels the rows, a part at a time, so that its memory does not grow with them.
cdef Status label(const Job* job, Solution* solution) noexcept nogil

# Clusters come back empty only if there are fewer distinct rows than clusters.
cdef Status random_swap(
    const Job* job, Py_ssize_t n_swaps, bint guided, uint64_t seed, Solution* solution
) noexcept nogil

# Fills `sse` for 1 to `max_clusters` clusters, and `centroids` with each count's in turn.
cdef Status sweep(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil
