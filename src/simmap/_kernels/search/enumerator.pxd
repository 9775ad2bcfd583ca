from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena


# Walks the subsets of `size` features in lexicographic order. All hold the first `n_fixed`.
cdef struct Enumerator:
    int n_features
    int size
    int n_fixed
    int64_t count
    int64_t rank
    int* subset

# Squared row norms and, optionally, the dot products of rows j < i (at i(i-1)/2 + j) in a subset.
# There is one buffer a level, and a level is rebuilt from the one before it only when its feature
# has changed. Nothing is ever subtracted, so nothing drifts.
cdef struct SubsetSums:
    const double* rows  # samples x features, borrowed
    int n_samples
    int n_features
    int size
    size_t level_length
    int* features
    double* column
    double* levels

# -1 if the count is past 2**62.
cdef int64_t count_subsets(int n_features, int size) noexcept nogil
# Starts at rank 0. Check `arena.failed` afterwards.
cdef void start_enumerator(
    Enumerator* walk, int n_features, int size, int n_fixed, Arena* arena
) noexcept nogil
cdef void seek(Enumerator* walk, int64_t rank) noexcept nogil
# False, with nothing changed, at the last subset.
cdef bint step(Enumerator* walk) noexcept nogil
# Moves past all subsets that differ from this one only in the last feature.
cdef bint step_prefix(Enumerator* walk) noexcept nogil

cdef void start_sums(
    SubsetSums* sums, const double* rows, int n_samples, int n_features, int size,
    bint with_products, Arena* arena,
) noexcept nogil
# The subset's n_samples squared norms, followed by its dot products if they were asked for.
cdef const double* update_sums(SubsetSums* sums, const int* subset) noexcept nogil
