from simmap._kernels.runtime cimport Watch
from simmap._kernels.search.sorting cimport Keyed


cdef enum:
    RANK_BINS = 4096

# A pair's payload is its weight times its standardized target, so the weight can be had back:
# it is `equal`, plus the payload times one of the other two according to its sign.
cdef struct RankWeights:
    double equal
    double if_positive
    double if_negative

# Sorts the items and replaces each key by its average rank less the middle rank. False if the
# watch stopped it.
cdef bint centre_ranks(Keyed* items, size_t n_items, Keyed* spare, Watch* watch) noexcept nogil
# 1 - the weighted correlation of the keys' ranks with the target; or only a lower bound on it, if
# that bound is above `cutoff`. `spare` holds max(n_items, 2 * RANK_BINS).
cdef double rank_error(
    Keyed* items, size_t n_items, Keyed* spare, RankWeights weights, double flat_range,
    double cutoff, Watch* watch,
) noexcept nogil
