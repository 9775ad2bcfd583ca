"""A problem with its features in the order that suits pruning, or its rows under other labels."""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset

from simmap._kernels.runtime cimport allocate
from simmap._kernels.search.problem cimport CLASSES, COSINE, GRADED, create_problem
from simmap._kernels.search.sorting cimport Keyed, sort_keyed

# A feature that is mostly near zero leaves more of each unit vector to the others. These two are
# fitted to the tables of four public data sets, and only decide the order.
cdef double FULL_SHARE = 0.6, PADDING_GAIN = 0.35


cdef const float* usual_parts(const Problem* problem, Arena* arena) noexcept nogil:
    cdef size_t i, feature, n = problem.n_samples, n_features = problem.n_features
    cdef float* parts = <float*> allocate(arena, (n + 1) * n_features * sizeof(float))
    cdef double* usual = <double*> allocate(arena, n * sizeof(double))
    cdef double x, share
    if arena.failed:
        return NULL
    for feature in range(n_features):
        for i in range(n):
            x = problem.columns32[feature * problem.stride + i]
            usual[i] += x * x / n_features
    for feature in range(n_features):
        for i in range(n):
            x = problem.columns32[feature * problem.stride + i]
            if problem.metric == COSINE and x != 0:
                x /= sqrt(x * x + usual[i])
            parts[problem.source_rows[i] * n_features + feature] = x
        # In the question's order of rows, which no shuffle changes.
        share = 0
        for i in range(n):
            share += <double> parts[i * n_features + feature] ** 2 / n
        if problem.metric == COSINE and share < FULL_SHARE:
            parts[n * n_features + feature] = PADDING_GAIN * (FULL_SHARE - share) ** 2
    return parts


cdef const int* strongest_first(
    const Problem* problem, const float* parts, int n_fixed, Arena* arena
) noexcept nogil:
    # A feature's strength is the variance of its class means, or of its trend with the score.
    cdef size_t feature, n_features = problem.n_features
    cdef int* order = <int*> allocate(arena, n_features * sizeof(int))
    cdef Keyed* items = <Keyed*> allocate(arena, 2 * n_features * sizeof(Keyed))
    cdef float* means = <float*> allocate(arena, 2 * n_features * sizeof(float))
    cdef float* overall = means + n_features
    cdef const float* row
    cdef float weight, middle = 0, spread = 0
    cdef int c, i, start, end
    if arena.failed:
        return NULL
    for i in range(problem.n_samples):
        middle += problem.positions[i] / problem.n_samples
    for i in range(problem.n_samples):
        spread += (problem.positions[i] - middle) ** 2 / problem.n_samples
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        memset(means, 0, n_features * sizeof(float))
        for i in range(start, end):
            row = parts + problem.source_rows[i] * n_features
            weight = (problem.positions[i] - middle) / sqrt(spread) if problem.kind == GRADED else 1
            weight /= end - start
            for feature in range(n_features):
                means[feature] += weight * row[feature]
        for feature in range(n_features):
            items[feature].key -= <double> means[feature] * means[feature]
            overall[feature] += means[feature]
    for feature in range(n_features):
        items[feature].payload = feature
        if problem.kind == CLASSES:
            items[feature].key += <double> overall[feature] * overall[feature] / problem.n_classes
        items[feature].key /= problem.n_classes
        items[feature].key -= parts[problem.n_samples * n_features + feature]
    sort_keyed(items + n_fixed, n_features - n_fixed, items + n_features)
    for feature in range(n_features):
        order[feature] = <int> items[feature].payload
    return order


cdef void* _gathered(
    const void* items, size_t n_bytes, const int* order, size_t count, Arena* arena
) noexcept nogil:
    cdef char* copy = NULL if items == NULL else <char*> allocate(arena, count * n_bytes)
    cdef size_t place
    for place in range(0 if copy == NULL else count):
        memcpy(copy + place * n_bytes, <const char*> items + order[place] * n_bytes, n_bytes)
    return copy


cdef const Problem* reordered(
    const Problem* problem, const int* order, Arena* arena
) noexcept nogil:
    cdef Problem* other = <Problem*> allocate(arena, sizeof(Problem))
    cdef size_t count = problem.n_features
    if other == NULL:
        return NULL
    other[0] = problem[0]
    other.columns = <double*> _gathered(
        problem.columns, problem.n_samples * sizeof(double), order, count, arena
    )
    other.columns32 = <float*> _gathered(
        problem.columns32, problem.stride * sizeof(float), order, count, arena
    )
    other.peaks = <float*> _gathered(problem.peaks, sizeof(float), order, count, arena)
    other.unscreenable = <unsigned char*> _gathered(problem.unscreenable, 1, order, count, arena)
    return other


cdef Problem* relabelled(
    const Problem* problem, const Question* question, Arena* arena
) noexcept nogil:
    cdef Question labels = question[0]
    labels.n_features = 0
    cdef Problem* other = create_problem(&labels, arena, NULL)
    if other != NULL:
        other.n_features, other.has_negatives = problem.n_features, problem.has_negatives
        other.peaks, other.unscreenable = problem.peaks, problem.unscreenable
        other.most_zeros, other.map_unit = problem.most_zeros, problem.map_unit
        other.unit, other.columns, other.columns32 = problem.unit, NULL, NULL
    return other


cdef void add_columns(Problem* other, const Problem* problem, Arena* arena) noexcept nogil:
    cdef size_t i, feature, n = problem.n_samples, stride = problem.stride
    cdef size_t n_features = problem.n_features
    cdef int* places = <int*> allocate(arena, (n + stride) * sizeof(int))
    cdef int* rows = places + n
    cdef double* columns = <double*> allocate(arena, n_features * n * sizeof(double))
    cdef float* columns32 = <float*> allocate(arena, n_features * stride * sizeof(float))
    if arena.failed:
        return
    for i in range(n):
        places[problem.source_rows[i]] = i
    for i in range(stride):
        rows[i] = places[other.source_rows[min(i, n - 1)]]
    for feature in range(n_features):
        for i in range(n):
            columns[feature * n + i] = problem.columns[feature * n + rows[i]]
        for i in range(stride):
            columns32[feature * stride + i] = problem.columns32[feature * stride + rows[i]]
    other.columns, other.columns32 = columns, columns32
