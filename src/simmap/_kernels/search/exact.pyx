"""The float64 error of a subset. Every reported error comes from here, whatever the processor."""

from libc.math cimport INFINITY, NAN, fabs, isnan, sqrt
from libc.string cimport memset

from simmap._kernels.runtime cimport allocate, should_stop
from simmap._kernels.search.problem cimport (
    ABSOLUTE,
    CLASSES,
    COSINE,
    EUCLIDEAN,
    GRADED,
    MAGNITUDE,
    MATRIX,
    PEARSON,
    SPEARMAN,
    error_scale,
    flat_range,
    target_row,
    weight_row,
)
from simmap._kernels.search.shortcuts cimport (
    cosine_classes, cosine_correlation, cosine_graded, magnitude_classes, magnitude_graded
)
from simmap._kernels.search.sorting cimport Keyed
from simmap._kernels.search.spearman cimport RANK_BINS, rank_error


cdef enum:
    # Sums over pairs are kept in this many parts, which lets the compiler use vectors without
    # changing the order of any addition.
    PARTS = 4


cdef bint can_score(const Question* question) noexcept nogil:
    return (
        question.metric in (COSINE, MAGNITUDE, EUCLIDEAN)
        and question.loss in (ABSOLUTE, PEARSON, SPEARMAN)
        and question.kind in (CLASSES, GRADED, MATRIX)
    )


cdef void start_scorer(
    Scorer* scorer, const Problem* problem, int size, Arena* arena
) noexcept nogil:
    cdef size_t n = problem.n_samples
    cdef size_t n_items = 2 * (problem.n_pairs + RANK_BINS) if problem.loss == SPEARMAN else 2 * n
    scorer.problem, scorer.size = problem, size
    scorer.norms = <double*> allocate(arena, n * sizeof(double))
    scorer.coordinates = <double*> allocate(arena, size * n * sizeof(double))
    scorer.centred = <double*> allocate(arena, size * n * sizeof(double))
    scorer.values = <double*> allocate(arena, (n + PARTS) * sizeof(double))
    scorer.targets = <double*> allocate(arena, (n + PARTS) * sizeof(double))
    scorer.weights = <double*> allocate(arena, (n + PARTS) * sizeof(double))
    scorer.class_sums = <double*> allocate(arena, size * sizeof(double))
    scorer.items = <Keyed*> allocate(arena, n_items * sizeof(Keyed))


cdef bint scores_without_pairs(const Problem* problem) noexcept nogil:
    if problem.loss == PEARSON:
        return problem.metric == COSINE and problem.kind in (CLASSES, GRADED)
    if problem.kind != CLASSES or problem.loss != ABSOLUTE:
        return False
    if problem.metric == COSINE:
        return problem.far >= (2 if problem.has_negatives else 1)
    return problem.metric == MAGNITUDE


cdef bint scores_quickly(const Problem* problem) noexcept nogil:
    # The screens for these graded maps still visit every pair, and so set the time of a search.
    cdef bint is_graded_magnitude = problem.metric == MAGNITUDE and problem.kind == GRADED
    return scores_without_pairs(problem) or (is_graded_magnitude and problem.loss == PEARSON)


cdef double subset_error(
    Scorer* scorer, const int* subset, double cutoff, Watch* watch
) noexcept nogil:
    cdef const Problem* problem = scorer.problem
    cdef double error = NAN
    _load_subset(scorer, subset)
    if problem.loss == SPEARMAN:
        error = _spearman(scorer, cutoff, watch)
    elif problem.loss == PEARSON:
        if _is_flat(scorer, watch):
            return 1
        if scores_without_pairs(problem):
            error = cosine_graded(scorer) if problem.kind == GRADED else cosine_correlation(scorer)
        elif scores_quickly(problem):
            error = magnitude_graded(scorer)
        if isnan(error):
            error = _pearson(scorer, watch)
    elif scores_without_pairs(problem):
        error = cosine_classes(scorer) if problem.metric == COSINE else magnitude_classes(scorer)
    elif problem.loss == ABSOLUTE:
        error = _absolute(scorer, watch)
    # Perfect matches tie. Left as rounding noise, they would be ranked by it.
    return 0 if error < 1e-13 * error_scale(problem) else error


cdef void _load_subset(Scorer* scorer, const int* subset) noexcept nogil:
    cdef size_t i, level, n = scorer.problem.n_samples
    cdef double* norms = scorer.norms
    cdef double* x
    cdef const double* column
    memset(norms, 0, n * sizeof(double))
    for level in range(<size_t> scorer.size):
        column, x = scorer.problem.columns + subset[level] * n, scorer.coordinates + level * n
        for i in range(n):
            x[i] = column[i]
            norms[i] += column[i] * column[i]
    for i in range(n):
        norms[i] = sqrt(norms[i])
    if scorer.problem.metric == COSINE:
        for level in range(<size_t> scorer.size):
            x = scorer.coordinates + level * n
            for i in range(n):
                x[i] /= norms[i] + (norms[i] == 0)


cdef const double* _map_row(Scorer* scorer, int i) noexcept nogil:
    """The map's values for pairs (i, 0) .. (i, i - 1)."""
    cdef double* values = scorer.values
    cdef const double* norms = scorer.norms
    cdef const double* x
    cdef double own = norms[i]
    cdef size_t level
    cdef int j
    if scorer.problem.metric == MAGNITUDE:
        for j in range(i):
            values[j] = fabs(own - norms[j])
        return values
    memset(values, 0, i * sizeof(double))
    for level in range(<size_t> scorer.size):
        x = scorer.coordinates + level * scorer.problem.n_samples
        own = x[i]
        for j in range(i):
            values[j] += (own - x[j]) * (own - x[j])
    if scorer.problem.metric == COSINE:
        own = norms[i]
        for j in range(i):
            values[j] = 1 if own == 0 or norms[j] == 0 else min(values[j] / 2, 2.0)
    else:
        for j in range(i):
            values[j] = sqrt(values[j]) if scorer.problem.metric == EUCLIDEAN else NAN
    return values


cdef inline bint _stops_at(int row, Watch* watch) noexcept nogil:
    return row % 128 == 0 and should_stop(watch)


cdef int _load_pairs(Scorer* scorer, int i) noexcept nogil:
    """Load row i's map, target and weights, and return how many groups of PARTS they fill."""
    _map_row(scorer, i)
    target_row(scorer.problem, i, scorer.targets)
    weight_row(scorer.problem, i, scorer.weights)
    memset(scorer.weights + i, 0, PARTS * sizeof(double))
    return (i + PARTS - 1) // PARTS


cdef inline double _drain(double* parts) noexcept nogil:
    cdef double total = 0
    cdef int part
    for part in range(PARTS):
        total += parts[part]
        parts[part] = 0
    return total


cdef double _absolute(Scorer* scorer, Watch* watch) noexcept nogil:
    cdef double parts[PARTS]
    cdef double total = 0, far = scorer.problem.far
    cdef Py_ssize_t i, j, group, part
    memset(parts, 0, sizeof(parts))
    for i in range(1, scorer.problem.n_samples):
        if _stops_at(i, watch):
            break
        for group in range(_load_pairs(scorer, i)):
            for part in range(PARTS):
                j = group * PARTS + part
                parts[part] += scorer.weights[j] * fabs(scorer.values[j] - far * scorer.targets[j])
        total += _drain(parts)
    return total


cdef bint _is_flat(Scorer* scorer, Watch* watch) noexcept nogil:
    cdef double low = INFINITY, high = -INFINITY
    cdef int i, j
    for i in range(1, scorer.problem.n_samples):
        _map_row(scorer, i)
        for j in range(i):
            low, high = min(low, scorer.values[j]), max(high, scorer.values[j])
        if high - low > flat_range(scorer.problem) or _stops_at(i, watch):
            return False
    return True


cdef double _pearson(Scorer* scorer, Watch* watch) noexcept nogil:
    cdef const Problem* problem = scorer.problem
    cdef Py_ssize_t i, j, group, part, last = problem.n_samples - 1
    cdef double parts[3][PARTS]
    cdef double weighted, centre = 0, mean = 0, squares = 0, products = 0
    # Moments are taken about one row's mean, so that a nearly constant map keeps its digits.
    _map_row(scorer, last)
    for j in range(last):
        centre += scorer.values[j] / last
    memset(parts, 0, sizeof(parts))
    for i in range(1, last + 1):
        if _stops_at(i, watch):
            break
        for group in range(_load_pairs(scorer, i)):
            for part in range(PARTS):
                j = group * PARTS + part
                weighted = scorer.weights[j] * (scorer.values[j] - centre)
                parts[0][part] += weighted
                parts[1][part] += weighted * (scorer.values[j] - centre)
                parts[2][part] += weighted * (scorer.targets[j] - problem.target_mean)
        mean += _drain(parts[0])
        squares += _drain(parts[1])
        products += _drain(parts[2])
    if squares <= mean * mean:
        return 1
    products -= mean * problem.target_residue
    return 1 - products / problem.target_sd / sqrt(squares - mean * mean)


cdef double _spearman(Scorer* scorer, double cutoff, Watch* watch) noexcept nogil:
    cdef const Problem* problem = scorer.problem
    cdef const double* values
    cdef Keyed* items = scorer.items
    cdef size_t pair = 0
    cdef int i, j
    for i in range(1, problem.n_samples):
        if _stops_at(i - 1, watch):
            return INFINITY
        values = _map_row(scorer, i)
        for j in range(i):
            items[pair + j] = Keyed(values[j], problem.target_ranks[pair + j])
        pair += i
    return rank_error(
        items, pair, items + pair, problem.rank_weights, flat_range(problem), cutoff, watch
    )
