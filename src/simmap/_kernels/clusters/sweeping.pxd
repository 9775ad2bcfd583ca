from libc.stdint cimport uint64_t

from simmap._kernels.clusters.job cimport Job


# Fills `sse` for 1 to `max_clusters` clusters, and `centroids` with each count's in turn. False if
# memory has run out.
cdef bint sweep_counts(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil
