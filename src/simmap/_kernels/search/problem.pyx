"""Lays the data and the target out for the kernels."""

from libc.math cimport fabs, ilogb, ldexp, sqrt
from libc.string cimport memcpy

from simmap._kernels.runtime cimport allocate, release, should_stop
from simmap._kernels.search.sorting cimport Keyed, sort_keyed
from simmap._kernels.search.spearman cimport RankWeights, centre_ranks


cdef Problem* create_problem(const Question* question, Arena* arena, Watch* watch) noexcept nogil:
    cdef size_t n = question.n_samples, n_features = question.n_features
    cdef Problem* problem = <Problem*> allocate(arena, sizeof(Problem))
    cdef Arena scratch = Arena(NULL, False)
    if problem == NULL:
        return NULL
    problem.n_samples, problem.n_features, problem.n_pairs = n, n_features, n * (n - 1) // 2
    problem.metric, problem.loss, problem.far = question.metric, question.loss, question.far
    problem.kind, problem.matrix = question.kind, question.matrix
    problem.offset, problem.lower, problem.higher = question.offset, question.lower, question.higher
    problem.n_classes = question.n_classes if question.kind == CLASSES else 1
    problem.stride = (n + 63) // 64 * 64

    cdef size_t n_ranks = problem.n_pairs * (question.loss == SPEARMAN)
    cdef size_t n_sorted = n_ranks * (question.kind != CLASSES)
    problem.columns = <double*> allocate(arena, n_features * n * sizeof(double))
    problem.source_rows = <int*> allocate(arena, n * sizeof(int))
    problem.positions = <double*> allocate(arena, n * sizeof(double))
    problem.target_ranks = <double*> allocate(arena, n_ranks * sizeof(double))
    problem.class_starts = <int*> allocate(arena, (problem.n_classes + 1) * sizeof(int))
    problem.class_of = <int*> allocate(arena, n * sizeof(int))
    problem.within = <double*> allocate(arena, problem.n_classes * sizeof(double))
    problem.across = <double*> allocate(arena, problem.n_classes * sizeof(double))
    problem.columns32 = <float*> allocate(arena, n_features * problem.stride * sizeof(float))
    problem.peaks = <float*> allocate(arena, n_features * sizeof(float))
    problem.present = <float*> allocate(arena, problem.stride * sizeof(float))
    problem.unscreenable = <unsigned char*> allocate(arena, n_features)
    cdef Keyed* items = <Keyed*> allocate(&scratch, 2 * max(n, n_sorted) * sizeof(Keyed))
    cdef double* row = <double*> allocate(&scratch, n * sizeof(double))
    arena.failed |= scratch.failed
    if not arena.failed:
        _sort_rows(problem, question, items)
        _weigh_pairs(problem, question.kind == CLASSES and question.balance)
        if question.kind == CLASSES:
            problem.target_mean, problem.target_max = problem.between_share, 1
            problem.target_sd = sqrt(problem.within_share * problem.between_share)
        elif question.kind == GRADED:
            _describe_graded(problem)
        else:
            _describe_matrix(problem)
        if n_sorted:
            _rank_target(problem, items, row, watch)
        elif n_ranks:
            _rank_classes(problem)
        _copy_for_screens(problem, row)
        _count_zeros(problem, row)
    release(&scratch)
    return NULL if arena.failed else problem


cdef void _sort_rows(Problem* problem, const Question* question, Keyed* items) noexcept nogil:
    cdef size_t i, feature, n = problem.n_samples
    cdef const double* source
    for i in range(n):
        items[i] = Keyed(0, i)
        if question.kind != MATRIX:
            items[i].key = question.codes[i] if question.kind == CLASSES else question.positions[i]
    sort_keyed(items, n, items + n)
    for i in range(n):
        problem.source_rows[i] = <int> items[i].payload
        problem.positions[i] = items[i].key
        problem.class_of[i] = <int> items[i].key if question.kind == CLASSES else 0
        problem.class_starts[problem.class_of[i] + 1] = i + 1
        source = question.rows + <size_t> problem.source_rows[i] * problem.n_features
        for feature in range(<size_t> problem.n_features):
            problem.columns[feature * n + i] = source[feature]
            problem.has_negatives |= source[feature] < 0


cdef void _weigh_pairs(Problem* problem, bint balance) noexcept nogil:
    cdef int c, n_classes = problem.n_classes, n_with_pairs = 0
    cdef double size, n_within = 0
    for c in range(n_classes):
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        n_within += size * (size - 1) / 2
        n_with_pairs += size > 1
    problem.within_share = 0.5 * (n_with_pairs > 0) if balance else n_within / problem.n_pairs
    problem.between_share = (
        1 - problem.within_share if balance else (problem.n_pairs - n_within) / problem.n_pairs
    )
    for c in range(n_classes):
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        if size > 1:
            problem.within[c] = (
                1 / (n_with_pairs * size * (size - 1)) if balance else 1.0 / problem.n_pairs
            )
        if balance:
            problem.across[c] = sqrt(2 * problem.between_share / n_classes / (n_classes - 1)) / size
        elif n_classes > 1:
            problem.across[c] = sqrt(1.0 / problem.n_pairs)


cdef void target_row(const Problem* problem, int i, double* values) noexcept nogil:
    cdef int j, own_class = problem.class_starts[problem.class_of[i]]
    cdef double offset = problem.offset, lower = problem.lower
    cdef double higher_term = problem.higher * problem.positions[i]
    if problem.kind == MATRIX:
        memcpy(values, problem.matrix + <size_t> i * problem.n_samples, i * sizeof(double))
    elif problem.kind == GRADED:
        for j in range(i):
            values[j] = offset + (lower * problem.positions[j] + higher_term)
    else:
        for j in range(i):
            values[j] = j < own_class


cdef void weight_row(const Problem* problem, int i, double* weights) noexcept nogil:
    cdef int j, c = problem.class_of[i]
    cdef double across = problem.across[c], within = problem.within[c]
    for j in range(problem.class_starts[c]):
        weights[j] = across * problem.across[problem.class_of[j]]
    for j in range(problem.class_starts[c], i):
        weights[j] = within


cdef void _describe_graded(Problem* problem) noexcept nogil:
    # A row's pairs are its own term plus those of the earlier rows, whose sums run along.
    cdef const double* positions = problem.positions
    cdef int i, n = problem.n_samples
    cdef double own, earlier, mean = 0, squares = 0, earlier_sum = 0, earlier_squares = 0
    for i in range(n):
        mean += (problem.lower * (n - 1 - i) + problem.higher * i) * positions[i]
    problem.target_mean = problem.offset + mean / problem.n_pairs
    for i in range(n):
        # Taken from the median, so that nothing cancels when most scores tie.
        earlier = problem.lower * (positions[i] - positions[n // 2])
        own = problem.lower * positions[n // 2] + problem.higher * positions[i]
        own -= mean / problem.n_pairs
        squares += i * own * own + 2 * own * earlier_sum + earlier_squares
        earlier_sum += earlier
        earlier_squares += earlier * earlier
    problem.target_sd, problem.target_max = sqrt(squares / problem.n_pairs), 1


cdef void _describe_matrix(Problem* problem) noexcept nogil:
    cdef size_t i, j, n = problem.n_samples
    cdef double part, total = 0, largest = 0
    for i in range(1, n):
        part = 0
        for j in range(i):
            part += problem.matrix[i * n + j]
            largest = max(largest, problem.matrix[i * n + j])
        total += part
    cdef double mean = total / problem.n_pairs
    cdef double gain = 1 / max(largest, 1e-300), residue = 0
    total = 0
    for i in range(1, n):
        part = 0
        for j in range(i):
            # Relative to the largest value, since a tiny target's squares would underflow.
            part += ((problem.matrix[i * n + j] - mean) * gain) ** 2
            residue += problem.matrix[i * n + j] - mean
        total += part
    problem.target_mean, problem.target_max = mean, largest
    problem.target_residue = residue / problem.n_pairs
    problem.target_sd = sqrt(total / problem.n_pairs) / gain


cdef void _rank_target(Problem* problem, Keyed* items, double* row, Watch* watch) noexcept nogil:
    cdef size_t pair = 0
    cdef double squares = 0
    cdef int i, j
    for i in range(1, problem.n_samples):
        if should_stop(watch):
            return
        target_row(problem, i, row)
        for j in range(i):
            items[pair] = Keyed(row[j], pair)
            pair += 1
    if not centre_ranks(items, problem.n_pairs, items + problem.n_pairs, watch):
        return
    for pair in range(problem.n_pairs):
        squares += items[pair].key ** 2
    cdef double gain = 1 / sqrt(squares * problem.n_pairs)
    for pair in range(problem.n_pairs):
        if pair % 65536 == 0 and should_stop(watch):
            return
        problem.target_ranks[<size_t> items[pair].payload] = items[pair].key * gain
    problem.rank_weights = RankWeights(1.0 / problem.n_pairs, 0, 0)


cdef void _rank_classes(Problem* problem) noexcept nogil:
    # Ranking a target of two values changes nothing once it is standardized.
    cdef double between = problem.within_share / problem.target_sd
    cdef double within = -problem.between_share / problem.target_sd
    cdef double* row = problem.target_ranks
    cdef int i, j
    for i in range(1, problem.n_samples):
        weight_row(problem, i, row)
        for j in range(i):
            row[j] *= between if j < problem.class_starts[problem.class_of[i]] else within
        row += i
    problem.rank_weights = RankWeights(0, 1 / between, 1 / within)


cdef inline double _gain_to_float32(double largest) noexcept nogil:
    """The power of two that brings `largest` just under 2**52, where sums of squares still fit."""
    return ldexp(1, min(51 - ilogb(largest), 900)) if largest > 0 else 1


cdef void _copy_for_screens(Problem* problem, double* gains) noexcept nogil:
    # Values under 2**-50 become 0, so no square underflows. That is far inside the magnitude and
    # Euclidean screens' margins. Cosine may scale each row on its own, but a row's direction can
    # rest on its smallest values, so a column that loses one is left to float64.
    cdef size_t i, feature, n = problem.n_samples
    cdef double value, largest = 0, smallest = ldexp(1, -50)
    cdef const double* column
    cdef float* copy
    cdef bint is_cosine = problem.metric == COSINE, lost_any = False
    for i in range(n):
        gains[i] = 0
        problem.present[i] = 1
    for feature in range(<size_t> problem.n_features):
        column = problem.columns + feature * n
        for i in range(n):
            gains[i] = max(gains[i], fabs(column[i]))
    for i in range(n):
        largest = max(largest, gains[i])
    problem.map_unit = 1 if is_cosine else _gain_to_float32(largest)
    problem.unit = problem.map_unit if problem.loss == ABSOLUTE else 1
    for i in range(n):
        gains[i] = _gain_to_float32(gains[i]) if is_cosine else problem.map_unit

    for feature in range(<size_t> problem.n_features):
        column = problem.columns + feature * n
        copy = problem.columns32 + feature * problem.stride
        largest = 0
        for i in range(n):
            value = column[i] * gains[i]
            # The second test: near 1e-154 float64's own squares underflow, and it has the say.
            if fabs(value) < smallest or fabs(column[i]) < 1e-140:
                if column[i] != 0 and (is_cosine or fabs(value) >= smallest):
                    problem.unscreenable[feature] = lost_any = True
                value = 0
            copy[i] = <float> value
            largest = max(largest, value * value)
        for i in range(n, problem.stride):
            copy[i] = copy[n - 1]
        problem.peaks[feature] = <float> largest
    if not lost_any:
        problem.unscreenable = NULL


cdef void _count_zeros(Problem* problem, double* zeros) noexcept nogil:
    cdef size_t i, feature, n = problem.n_samples
    for i in range(n):
        zeros[i] = 0
    for feature in range(<size_t> problem.n_features):
        for i in range(n):
            zeros[i] += problem.columns[feature * n + i] == 0
    for i in range(n):
        problem.most_zeros = max(problem.most_zeros, <int> zeros[i])
