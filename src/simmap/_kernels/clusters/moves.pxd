from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.partition cimport Partition
from simmap._kernels.runtime cimport Arena


cdef struct Ranked:
    double score
    int32_t item


# Chooses where centroids are wanted and which can be spared, in a measured partition.
cdef struct Guide:
    Partition* partition
    uint64_t random_state
    int32_t* members  # the rows, cluster by cluster
    int32_t* member_starts
    int32_t* partners
    bint* taken
    Ranked* ranking
    double* sites  # per cluster: where a second centroid would go
    double* halves


cdef void open_guide(Guide* guide, Partition* partition, uint64_t seed, Arena* arena) noexcept nogil

# Adds up to `count` centroids where they lower the SSE most, with some chance in the choice.
cdef void add_centroids(Guide* guide, Py_ssize_t count, double noise) noexcept nogil
# Removes the `count` centroids that are missed least, likewise.
cdef void drop_centroids(Guide* guide, Py_ssize_t count, Py_ssize_t among, double noise) noexcept nogil


# SplitMix64, as a fraction in [0, 1).
cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return ((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t random_below(uint64_t* state, Py_ssize_t limit) noexcept nogil:
    return <Py_ssize_t> (random_fraction(state) * limit)
