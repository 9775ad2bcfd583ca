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
    int64_t* tails  # level x choice: the ways to fill the levels from this one, from that choice on

# The first feature from `feature` on that may stand at `level` in a subset worth seeing, or any
# number past the last. The levels above hold what it last gave for them.
ctypedef int (*NextOpen)(void* state, int level, int feature) noexcept nogil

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
# Moves past all subsets that share this one's features up to `level`. Returns the first level that
# changed, or -1 if no subset is left.
cdef int advance(Enumerator* walk, int level) noexcept nogil
# Moves to the first subset with this feature at `level`, and the same ones before it.
cdef void jump(Enumerator* walk, int level, int feature) noexcept nogil
# Moves past the prefixes that `next_open` rules out, asking from `level` on. False if that takes it
# to rank `stop` or further; `rank` is then the first one that is not ruled out.
cdef bint skip_ruled_out(
    Enumerator* walk, int level, int64_t stop, NextOpen next_open, void* state
) noexcept nogil

cdef void start_sums(
    SubsetSums* sums, const double* rows, int n_samples, int n_features, int size,
    bint with_products, Arena* arena,
) noexcept nogil
# The subset's n_samples squared norms, followed by its dot products if they were asked for.
cdef const double* update_sums(SubsetSums* sums, const int* subset) noexcept nogil


cdef inline int64_t tail(const Enumerator* walk, int level, int feature) noexcept nogil:
    return walk.tails[<size_t> level * (walk.n_features - walk.size + 2) + feature - level]


cdef inline int64_t n_completions(const Enumerator* walk, int level, int feature) noexcept nogil:
    """How many subsets share a prefix that ends in this feature at this level."""
    return walk.count if level < walk.n_fixed else tail(walk, level + 1, feature + 1)
