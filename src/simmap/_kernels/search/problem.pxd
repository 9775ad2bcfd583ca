from simmap._kernels.metrics cimport COSINE, EUCLIDEAN, MAGNITUDE, Metric
from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.spearman cimport RankWeights


cdef enum Loss:
    ABSOLUTE
    PEARSON
    SPEARMAN

cdef enum TargetKind:
    CLASSES
    GRADED
    MATRIX


# What a caller says about a search. Only `matrix` must outlive `create_problem`.
cdef struct Question:
    const double* rows  # samples x features, scaled and finite
    int n_samples
    int n_features
    Metric metric
    Loss loss
    double far  # positive
    TargetKind kind
    const int* codes  # CLASSES: 0 .. n_classes - 1, each of them present
    int n_classes
    bint balance
    const double* positions  # GRADED: in [0, 1]
    double offset  # GRADED: a pair's value is offset + lower * min(a, b) + higher * max(a, b)
    double lower
    double higher
    const double* matrix  # MATRIX: samples x samples, symmetric, in [0, 1]


# A question made ready for the kernels, and read-only from then on. Rows are sorted by class or
# position, and pairs are (i, j) with j < i. Targets without classes count as one class.
cdef struct Problem:
    int n_samples
    int n_features
    size_t n_pairs
    Metric metric
    Loss loss
    double far
    double* columns  # features x samples
    int* source_rows  # where each row stood in the question
    bint has_negatives

    TargetKind kind
    double* positions
    double offset
    double lower
    double higher
    const double* matrix
    double target_mean
    double target_residue  # what rounding left out of the mean; a nearly constant target feels it
    double target_sd
    double target_max
    double* target_ranks  # SPEARMAN: per pair, standardized and times the pair's weight
    RankWeights rank_weights

    # A pair within class c weighs within[c]; one between a and b weighs across[a] * across[b].
    int n_classes
    int* class_starts  # n_classes + 1
    int* class_of
    double* within
    double* across
    double within_share
    double between_share

    # The screens' float32 copy. A screen's errors are `unit` times the true ones.
    float* columns32  # features x stride, padded with the last row
    size_t stride
    float* peaks  # each column's largest square
    int most_zeros  # in any one row
    float* present  # 1 for a row, 0 for padding
    unsigned char* unscreenable  # columns that float32 cannot hold; NULL if there are none
    double map_unit
    double unit


# NULL if memory ran out. The arena owns the result, which is unusable if the watch has stopped.
cdef Problem* create_problem(const Question* question, Arena* arena, Watch* watch) noexcept nogil
# Writes the target and the weight of pairs (i, 0) .. (i, i - 1).
cdef void target_row(const Problem* problem, int i, double* values) noexcept nogil
cdef void weight_row(const Problem* problem, int i, double* weights) noexcept nogil


cdef inline double error_scale(const Problem* problem) noexcept nogil:
    return problem.far * problem.target_max if problem.loss == ABSOLUTE else 1


# The range of values at or under which a map counts as constant, and correlates with nothing.
cdef inline double flat_range(const Problem* problem) noexcept nogil:
    return 1e-12 * problem.far
