"""The general kernel: any metric, target and weights, pair by pair in float32.

Pairs go in tiles of one vector of earlier rows by many later rows. A tile's target, weights and
prefix sums are made once, and serve a whole group of candidates for the last feature.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport sqrt

from simmap._kernels.runtime cimport Arena, allocate, should_stop
from simmap._kernels.search.problem cimport (
    ABSOLUTE,
    CLASSES,
    COSINE,
    EUCLIDEAN,
    GRADED,
    MAGNITUDE,
    MATRIX,
    PEARSON,
    Metric,
    Problem,
)
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    ROUNDING,
    SQUARE_FLOOR,
    column32,
    fine_rsqrt,
    gap_error,
    load_prefix,
    norm_reach,
    scalar_pearson_bound,
    vectors_for,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    f32_abs,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sum,
    f32v,
    i32_lane_numbers,
    i32_less,
    i32_splat,
    i32v,
)


cdef enum:
    TILE = 96
    GROUP = 32
    TERM_ROUNDINGS = 12  # more than a pair's weight, its products and the final bound take
    ROWS_WORTH_A_CHECK = 1000  # for Ctrl-C, which costs a clock reading

cdef extern from *:
    # Covers products of two relative errors, each of which is under a thousandth.
    const double SECOND_ORDER "1.01"

# A goal is the target times `far` for the absolute loss, and the standardized target for Pearson's.
cdef struct Tables:
    const Problem* problem
    int size
    float within_goal  # CLASSES
    float between_goal
    float* across
    float* as_earlier  # GRADED: the goal of (i, j) is as_later[i] + as_earlier[j]
    float* as_later
    f32v* goals  # MATRIX: in the order that tiles visit them
    double goal_error

cdef struct Moments:
    double misses
    double mean
    double squares
    double products

cdef struct Scratch:
    f32v prefix_sums[TILE]  # cosine: dot products; Euclidean: squared distances
    f32v goals[TILE]
    f32v weights[TILE]
    Moments moments[GROUP]
    float* prefix_squares
    float* values  # group x stride: the last feature (cosine: over the norm; magnitude: the norm)
    float* inverses  # group x stride, cosine: 1 / norm


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric not in (COSINE, MAGNITUDE, EUCLIDEAN):
        return NULL
    if problem.loss not in (ABSOLUTE, PEARSON) or problem.kind not in (CLASSES, GRADED, MATRIX):
        return NULL
    cdef size_t i, j, first, n = problem.n_samples, at = 0
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef float* terms = <float*> allocate(arena, 3 * problem.stride * sizeof(float))
    cdef float* goals = <float*> allocate(
        arena, (problem.n_pairs + n * F32_LANES) * sizeof(float) * (problem.kind == MATRIX)
    )
    if arena.failed:
        return NULL
    cdef bint is_absolute = problem.loss == ABSOLUTE
    cdef double shift = 0 if is_absolute else problem.target_mean
    cdef double gain = problem.far * problem.unit if is_absolute else 1 / problem.target_sd
    tables.problem, tables.size, tables.goals = problem, size, <f32v*> goals
    tables.across, tables.as_earlier = terms, terms + problem.stride
    tables.as_later = terms + 2 * problem.stride
    tables.within_goal, tables.between_goal = -shift * gain, (1 - shift) * gain
    # A goal is rounded once. A graded one is a sum, whose two terms are each under 3 gains.
    tables.goal_error = ROUNDING * (8 * gain if is_absolute or problem.kind == GRADED else 2)
    for i in range(n):
        tables.across[i] = problem.across[problem.class_of[i]]
        tables.as_earlier[i] = problem.lower * problem.positions[i] * gain
        tables.as_later[i] = (problem.offset - shift + problem.higher * problem.positions[i]) * gain
    if problem.kind == MATRIX:
        for first from 0 <= first < n by F32_LANES:
            for i in range(first + 1, n):
                for j in range(first, min(first + F32_LANES, i)):
                    goals[at + j - first] = (problem.matrix[i * n + j] - shift) * gain
                at += F32_LANES
    return tables


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    cdef size_t row_bytes = (<const Tables*> tables).problem.stride * sizeof(float)
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, row_bytes)
        scratch.values = <float*> allocate(arena, GROUP * row_bytes)
        scratch.inverses = <float*> allocate(arena, GROUP * row_bytes)
    return scratch


cdef inline void _load_candidate(
    const Problem* problem, Scratch* scratch, int slot, int feature
) noexcept nogil:
    cdef const f32v* x = <const f32v*> column32(problem, feature)
    cdef f32v* values = <f32v*> (scratch.values + slot * problem.stride)
    cdef f32v* inverses = <f32v*> (scratch.inverses + slot * problem.stride)
    cdef f32v squares
    cdef int v
    scratch.moments[slot] = Moments(0, 0, 0, 0)
    for v in range(vectors_for(problem.n_samples)):
        if problem.metric == EUCLIDEAN:
            values[v] = x[v]
        else:
            squares = x[v] * x[v] + (<const f32v*> scratch.prefix_squares)[v]
            inverses[v] = fine_rsqrt(squares)
            values[v] = (x[v] if problem.metric == COSINE else squares) * inverses[v]


cdef void _make_tile(
    const Tables* tables, Scratch* scratch, const int* prefix, const f32v* matrix_goals,
    int first, int start, int n_rows,
) noexcept nogil:
    """Pair rows start .. start + n_rows - 1 with the vector of rows from `first` on."""
    cdef const Problem* problem = tables.problem
    cdef i32v is_between, earlier = i32_lane_numbers() + i32_splat(first)
    cdef f32v weights, gaps, x_earlier
    cdef const float* x
    cdef int row, i, c, level
    for row in range(n_rows):
        i = start + row
        c = problem.class_of[i]
        weights = f32_splat(problem.within[c])
        if problem.kind == CLASSES:
            is_between = i32_less(earlier, i32_splat(problem.class_starts[c]))
            weights = f32_select(
                is_between, (<const f32v*> (tables.across + first))[0] * tables.across[i], weights
            )
            scratch.goals[row] = f32_select(
                is_between, f32_splat(tables.between_goal), f32_splat(tables.within_goal)
            )
        elif problem.kind == GRADED:
            scratch.goals[row] = (<const f32v*> (tables.as_earlier + first))[0] + tables.as_later[i]
        else:
            scratch.goals[row] = matrix_goals[row]
        scratch.weights[row] = f32_select(i32_less(earlier, i32_splat(i)), weights, f32_splat(0))
        scratch.prefix_sums[row] = f32_splat(SQUARE_FLOOR if problem.metric == EUCLIDEAN else 0)
    for level in range(0 if problem.metric == MAGNITUDE else tables.size - 1):
        x = column32(problem, prefix[level])
        x_earlier = (<const f32v*> (x + first))[0]
        if problem.metric == COSINE:
            for row in range(n_rows):
                scratch.prefix_sums[row] += x_earlier * x[start + row]
        else:
            for row in range(n_rows):
                gaps = x_earlier - x[start + row]
                scratch.prefix_sums[row] += gaps * gaps


cdef inline void _add_tile(
    Scratch* scratch, size_t stride, int slot, int first, int start, int n_rows,
    int n_slots, Metric metric, bint is_absolute,
) noexcept nogil:
    cdef const float* values = scratch.values + slot * stride
    cdef const float* inverses = scratch.inverses + slot * stride
    cdef f32v earlier[2]
    cdef f32v earlier_inverse[2]
    cdef f32v sums[2]
    cdef f32v squares[2]
    cdef f32v products[2]
    cdef f32v value, weighted
    cdef Py_ssize_t row, s
    for s in range(n_slots):
        earlier[s] = (<const f32v*> (values + s * stride + first))[0]
        earlier_inverse[s] = (<const f32v*> (inverses + s * stride + first))[0]
        sums[s] = squares[s] = products[s] = f32_splat(0)
    for row in range(n_rows):
        for s in range(n_slots):
            if metric == COSINE:
                value = f32_splat(1) - earlier[s] * values[s * stride + start + row]
                weighted = scratch.prefix_sums[row] * earlier_inverse[s]
                value -= weighted * inverses[s * stride + start + row]
            elif metric == MAGNITUDE:
                value = f32_abs(earlier[s] - values[s * stride + start + row])
            else:
                value = earlier[s] - values[s * stride + start + row]
                value = value * value + scratch.prefix_sums[row]
                value *= f32_rough_rsqrt(value)
            if is_absolute:
                sums[s] += scratch.weights[row] * f32_abs(value - scratch.goals[row])
            else:
                weighted = scratch.weights[row] * value
                sums[s] += weighted
                squares[s] += weighted * value
                products[s] += weighted * scratch.goals[row]
    for s in range(n_slots):
        if is_absolute:
            scratch.moments[slot + s].misses += f32_sum(sums[s])
        else:
            scratch.moments[slot + s].mean += f32_sum(sums[s])
            scratch.moments[slot + s].squares += f32_sum(squares[s])
            scratch.moments[slot + s].products += f32_sum(products[s])


cdef float _bound_from(const Tables* tables, const Moments* moments, float reach) noexcept nogil:
    # Each map value is off by at most `fuzz` plus `relative` times itself, and a tile's sum by
    # `summing` times the sum of its terms' sizes. Beyond its two norms, a cosine or a distance
    # takes one rounding a feature.
    cdef const Problem* problem = tables.problem
    cdef double scale = 1 if problem.metric == COSINE else reach
    cdef double fuzz = (gap_error(tables.size) + tables.size * ROUNDING) * scale
    cdef double relative = SECOND_ORDER * ROUGH_ERROR if problem.metric == EUCLIDEAN else 0
    cdef double summing = (TILE + F32_LANES + TERM_ROUNDINGS) * ROUNDING
    if problem.loss == ABSOLUTE:
        # The map's mean is at most the error plus the goal's mean.
        return moments.misses * (1 - summing - relative) - fuzz - tables.goal_error - (
            relative * problem.far * problem.unit * problem.target_mean
        )
    # An error of root mean square e moves the deviation, and the covariance with a standardized
    # goal, by at most e. The variance has one sum's error in its squares and two in its mean's.
    cdef double size = sqrt(moments.squares) * SECOND_ORDER
    cdef double error = fuzz + relative * size
    cdef double variance = moments.squares - moments.mean * moments.mean
    cdef double least = sqrt(max(variance - 3 * summing * size * size, 0.0)) - error
    cdef double most = sqrt(variance + 3 * summing * size * size) + error
    return scalar_pearson_bound(
        problem, moments.products + error + (summing + tables.goal_error) * size,
        max(least, 0.0) ** 2, most * most,
    )


cdef inline void _add_all_tiles(
    const Tables* tables, Scratch* scratch, const Batch* batch, const int* prefix, int n_slots,
    Metric metric, bint is_absolute,
) noexcept nogil:
    cdef int first, start, slot, n_rows, n = tables.problem.n_samples
    cdef size_t stride = tables.problem.stride
    cdef const f32v* goals = tables.goals
    for first from 0 <= first < n by F32_LANES:
        if n - first > ROWS_WORTH_A_CHECK and should_stop(batch.watch):
            return
        for start from first + 1 <= start < n by TILE:
            n_rows = min(<int> TILE, n - start)
            _make_tile(tables, scratch, prefix, goals, first, start, n_rows)
            goals += n_rows * (tables.problem.kind == MATRIX)
            for slot in range(0, n_slots - 1, 2):
                _add_tile(scratch, stride, slot, first, start, n_rows, 2, metric, is_absolute)
            if n_slots % 2:
                slot = n_slots - 1
                _add_tile(scratch, stride, slot, first, start, n_rows, 1, metric, is_absolute)


cdef inline void _bound_runs(
    const Tables* tables, Scratch* scratch, const Batch* batch, Metric metric
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef float peak
    cdef int r, feature, slot, n_slots
    for r in range(batch.n_runs):
        run = batch.runs + r
        peak = load_prefix(problem, run.prefix, tables.size - 1, scratch.prefix_squares)
        for feature from run.first <= feature < run.first + run.count by GROUP:
            n_slots = min(<int> GROUP, run.first + run.count - feature)
            for slot in range(n_slots):
                _load_candidate(problem, scratch, slot, feature + slot)
            if problem.loss == ABSOLUTE:
                _add_all_tiles(tables, scratch, batch, run.prefix, n_slots, metric, True)
            else:
                _add_all_tiles(tables, scratch, batch, run.prefix, n_slots, metric, False)
            for slot in range(n_slots):
                bounds[slot] = _bound_from(
                    tables, scratch.moments + slot, norm_reach(problem, peak, feature + slot)
                )
            bounds += n_slots


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    if tables.problem.metric == COSINE:
        _bound_runs(tables, <Scratch*> room, batch, COSINE)
    elif tables.problem.metric == MAGNITUDE:
        _bound_runs(tables, <Scratch*> room, batch, MAGNITUDE)
    elif tables.problem.metric == EUCLIDEAN:
        _bound_runs(tables, <Scratch*> room, batch, EUCLIDEAN)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
