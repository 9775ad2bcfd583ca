from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.partition cimport Partition
from simmap._kernels.runtime cimport Arena


cdef enum Fate:
    STAYS = 0
    ABSORBS
    GOES


cdef struct Ranked:
    double score
    int32_t cluster


# The chance in one cluster's trial split.
cdef struct Draw:
    Py_ssize_t offset  # of its sample
    Py_ssize_t seed  # the row that the new half starts from
    double blur


# Chooses where centroids are wanted and which can be spared, in a measured partition.
cdef struct Guide:
    Partition* partition
    uint64_t random_state
    int32_t* members  # the rows, cluster by cluster
    int32_t* member_starts
    double* worst_errors  # per cluster: its farthest row's
    int32_t* partners  # per cluster: the cheapest to merge it with
    Fate* fates
    Draw* draws
    Ranked* ranking
    double* sites  # per cluster: where a second centroid would go
    double* halves  # per thread, in a trial split: the half that stays, then both halves' sums


cdef void open_guide(Guide* guide, Partition* partition, uint64_t seed, Arena* arena) noexcept nogil

# These change only the centroids: `repartition` must follow. Before they are ranked, the scores are
# multiplied by random factors from 1 to 1 + `noise`. At least one centroid is added or dropped.
cdef void add_centroids(Guide* guide, Py_ssize_t count, double noise) noexcept nogil
cdef void drop_centroids(Guide* guide, Py_ssize_t count, double noise) noexcept nogil
# Moves each centroid at random, by about `heat` times its cluster's radius.
cdef void shake_centroids(Guide* guide, double heat) noexcept nogil


# SplitMix64, as a fraction in [0, 1).
cdef inline double random_fraction(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return ((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


cdef inline Py_ssize_t random_below(uint64_t* state, Py_ssize_t limit) noexcept nogil:
    return <Py_ssize_t> (random_fraction(state) * limit)
