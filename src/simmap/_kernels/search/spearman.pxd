from simmap._kernels.search.sorting cimport Keyed


cdef enum:
    RANK_BINS = 4096

# Sorts the items and replaces each key by its average rank, scaled to mean 0 and variance 1.
cdef void standardize_ranks(Keyed* items, size_t n_items, Keyed* spare) noexcept nogil
# 1 - Spearman's rho between the keys and the payloads, which are standardized ranks; or only a
# lower bound on it, if that bound is above `cutoff`. `spare` holds max(n_items, RANK_BINS).
cdef double rank_error(
    Keyed* items, size_t n_items, Keyed* spare, double flat_range, double cutoff
) noexcept nogil
