# simmap's kernels for your own Cython: `from simmap cimport capi`.
#
# X is n_samples x n_features in C order, already scaled, finite and within ±1e120. No function
# takes the GIL or keeps hidden state, so all are safe inside a prange. Outputs are the caller's
# arrays, and mean nothing unless the status is OK.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef enum Status:
    OK = 0
    OUT_OF_MEMORY = 1
    BAD_ARGUMENT = 2

cdef enum Metric:
    COSINE = 0
    MAGNITUDE = 1
    EUCLIDEAN = 2

cdef enum Loss:
    ABSOLUTE = 0
    PEARSON = 1
    SPEARMAN = 2

cdef enum Shape:
    DISTANCE = 0
    CONVERGING = 1
    DIVERGING = 2
    CONVERGING_SHARP = 3

cdef enum:
    AUTO_SWAPS = -1

cdef extern from *:
    """
    typedef struct simmap_Enumerator simmap_Enumerator;
    typedef struct simmap_Objective simmap_Objective;
    """
    ctypedef struct Enumerator "simmap_Enumerator"  # for one thread at a time
    ctypedef struct Objective "simmap_Objective"  # read-only, so threads may share it


# The whole map: `out` is n_samples x n_samples.
cdef Status pairwise(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, int n_threads,
    double* out,
) noexcept nogil
# The samples in `rows` against those in `columns`: `out` is n_rows x n_columns.
cdef Status pairwise_block(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric,
    const Py_ssize_t* rows, Py_ssize_t n_rows, const Py_ssize_t* columns, Py_ssize_t n_columns,
    int n_threads, double* out,
) noexcept nogil


# Subsets are ascending column positions, ranked from 0 in lexicographic order. -1 past 2**62.
cdef int64_t count_subsets(int n_features, int size) noexcept nogil

# Starts at rank 0. X must outlive the enumerator. `out[0]` is NULL after a failure.
cdef Status enumerator_create(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, int size,
    bint with_dot_products, Enumerator** out,
) noexcept nogil
cdef Status enumerator_seek(Enumerator* enumerator, int64_t rank) noexcept nogil
# False, with nothing changed, at the last subset.
cdef bint enumerator_step(Enumerator* enumerator) noexcept nogil
cdef int64_t enumerator_rank(Enumerator* enumerator) noexcept nogil
# These three arrays last until the next seek or step.
cdef const int* enumerator_subset(Enumerator* enumerator) noexcept nogil
cdef const double* enumerator_squared_norms(Enumerator* enumerator) noexcept nogil
# Rows j < i are at i * (i - 1) // 2 + j. NULL if they were not asked for.
cdef const double* enumerator_dot_products(Enumerator* enumerator) noexcept nogil
cdef void enumerator_free(Enumerator* enumerator) noexcept nogil


# An objective copies X. `far` is the map value that a target of 1 stands for, and is positive.
# A constant target is refused. `out[0]` is NULL after a failure.
#
# `codes` number the classes from 0, with none left out.
cdef Status objective_for_classes(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const int* codes, bint balance, Objective** out,
) noexcept nogil
# `positions` are in [0, 1], like simmap.targets.graded(scores).positions.
cdef Status objective_for_scores(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const double* positions, Shape shape, Objective** out,
) noexcept nogil
# `target` is n_samples x n_samples, symmetric and in [0, 1], and must outlive the objective.
cdef Status objective_for_matrix(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const double* target, Objective** out,
) noexcept nogil
cdef void objective_free(Objective* objective) noexcept nogil

# `subsets` is n_subsets x size.
cdef Status subset_errors(
    const Objective* objective, const int* subsets, Py_ssize_t n_subsets, int size, double* errors
) noexcept nogil
# The best subsets with start <= rank < stop, best first, found on the calling thread. It writes
# min(top, stop - start) rows of `subsets` and `errors`.
cdef Status search_ranks(
    const Objective* objective, int size, int64_t start, int64_t stop, int top,
    int* subsets, double* errors,
) noexcept nogil


# Lloyd's algorithm from the given `centroids`, n_clusters x n_features, which it overwrites.
cdef Status gla(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Py_ssize_t n_clusters,
    Py_ssize_t max_iter, int n_threads, double* centroids, int32_t* labels, double* sse,
) noexcept nogil
# A seed gives what simmap.random_swap(rng=seed) does. `n_swaps` may be AUTO_SWAPS. Clusters come
# back empty only if X has fewer distinct rows than clusters.
cdef Status random_swap(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Py_ssize_t n_clusters,
    Py_ssize_t n_swaps, bint guided, uint64_t seed, int n_threads,
    double* centroids, int32_t* labels, double* sse,
) noexcept nogil
