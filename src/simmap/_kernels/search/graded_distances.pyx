"""Screens Euclidean maps against graded targets under Pearson's loss, in float32.

The map's mean square is a sum over the features, and a pair's standardized target is a term for
its later row plus one for its earlier row. So distances need only be added up: along a vector of
later rows, which are weighed at the end, and in blocks of earlier rows, which share their mean
term. What that leaves out of the target has a mean of 0 and a root mean square `residue`, and by
Cauchy-Schwarz moves a correlation by no more.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, sqrt

from simmap._kernels.runtime cimport Arena, Watch, allocate, should_stop
from simmap._kernels.search.problem cimport EUCLIDEAN, GRADED, PEARSON, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    ROUNDING,
    SQUARE_FLOOR,
    column32,
    gap_error,
    norm_reach,
    scalar_pearson_bound,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sum,
    f32v,
    i32_lane_numbers,
    i32_less,
    i32_splat,
)


cdef enum:
    BLOCK = 4  # divides every vector
    TILE = 256  # earlier rows whose prefix distances stay in the cache
    GROUP = 32  # candidates that share them
    FEWEST_ROWS = 64  # with fewer, the residue costs more than the blocks save
    TERM_ROUNDINGS = 16  # more than a pair's term, its products and the final bound take
    ROWS_WORTH_A_CHECK = 1000  # for Ctrl-C, which costs a clock reading

cdef struct Tables:
    const Problem* problem
    int size
    float* as_later
    float* as_earlier
    float* block_terms
    double* mean_squares  # of each column's differences
    double residue
    double largest_terms

cdef struct Scratch:
    f32v prefix_squares[TILE]
    f32v sums[GROUP]
    f32v products[GROUP]


cdef void _weigh_rows(Tables* tables) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef int i, n_later, n = problem.n_samples
    cdef double gain = 1 / problem.target_sd, shift = problem.offset - problem.target_mean
    cdef double residue = 0
    for i in range(n):
        tables.as_later[i] = (shift + problem.higher * problem.positions[i]) * gain
        tables.as_earlier[i] = problem.lower * problem.positions[i] * gain
        tables.block_terms[i // BLOCK] += tables.as_earlier[i] / BLOCK
    for i in range(n):
        # Pairs inside one vector keep their own terms.
        n_later = max(n - (i // F32_LANES + 1) * F32_LANES, 0)
        residue += n_later * (<double> tables.as_earlier[i] - tables.block_terms[i // BLOCK]) ** 2
    tables.residue = sqrt(residue / problem.n_pairs)
    tables.largest_terms = (fabs(shift) + fabs(problem.higher) + fabs(problem.lower)) * gain


cdef double _mean_square(const Problem* problem, const float* x) noexcept nogil:
    cdef double mean = 0, scatter = 0
    cdef int i, n = problem.n_samples
    for i in range(n):
        mean += x[i]
    for i in range(n):
        scatter += (x[i] - mean / n) ** 2
    return scatter * n / problem.n_pairs


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != EUCLIDEAN or problem.kind != GRADED or problem.loss != PEARSON:
        return NULL
    if problem.n_samples < FEWEST_ROWS:
        return NULL
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef float* terms = <float*> allocate(arena, 3 * problem.stride * sizeof(float))
    cdef double* mean_squares = <double*> allocate(arena, problem.n_features * sizeof(double))
    cdef int feature
    if arena.failed:
        return NULL
    tables[0] = Tables(
        problem, size, terms, terms + problem.stride, terms + 2 * problem.stride, mean_squares, 0, 0
    )
    _weigh_rows(tables)
    for feature in range(problem.n_features):
        mean_squares[feature] = _mean_square(problem, column32(problem, feature))
    return tables


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    return allocate(arena, sizeof(Scratch))


cdef inline void _load_prefix(
    const Tables* tables, f32v* squares, const int* prefix, int first, int start, int n_rows
) noexcept nogil:
    """Pair `n_rows` from `start` on with the vector of rows from `first` on."""
    cdef const float* x
    cdef f32v later, gaps
    cdef f32v totals[BLOCK]
    cdef Py_ssize_t block, row, level
    for block from 0 <= block < n_rows by BLOCK:
        for row in range(BLOCK):
            totals[row] = f32_splat(SQUARE_FLOOR)
        for level in range(tables.size - 1):
            x = column32(tables.problem, prefix[level])
            later = (<const f32v*> (x + first))[0]
            for row in range(BLOCK):
                gaps = later - x[start + block + row]
                totals[row] += gaps * gaps
        for row in range(BLOCK):
            squares[block + row] = totals[row]


cdef inline f32v _distances(f32v gaps, f32v prefix_squares) noexcept nogil:
    cdef f32v squares = gaps * gaps + prefix_squares
    return squares * f32_rough_rsqrt(squares)


cdef inline void _add_tile(
    const Tables* tables, Scratch* scratch, int slot, const float* x, int first, int start,
    int n_rows,
) noexcept nogil:
    cdef const f32v* prefix_squares = scratch.prefix_squares
    cdef const float* block_terms = tables.block_terms + start // BLOCK
    cdef const float* earlier = x + start
    cdef f32v part, later = (<const f32v*> (x + first))[0], zero = f32_splat(0)
    cdef f32v sums = zero, products = zero
    cdef Py_ssize_t block, row
    if start == first:
        for row in range(F32_LANES - 1):
            part = f32_select(
                i32_less(i32_splat(row), i32_lane_numbers()),
                _distances(later - earlier[row], prefix_squares[row]), zero,
            )
            sums += part
            products += part * tables.as_earlier[start + row]
    else:
        for block in range(n_rows // BLOCK):
            part = _distances(later - earlier[BLOCK * block], prefix_squares[BLOCK * block])
            for row in range(1, BLOCK):
                part += _distances(
                    later - earlier[BLOCK * block + row], prefix_squares[BLOCK * block + row]
                )
            sums += part
            products += part * block_terms[block]
    cdef f32v present = (<const f32v*> (tables.problem.present + first))[0]
    scratch.sums[slot] += present * sums
    scratch.products[slot] += present * (
        products + sums * (<const f32v*> (tables.as_later + first))[0]
    )


cdef inline void _add_all_tiles(
    const Tables* tables, Scratch* scratch, const int* prefix, int feature, int n_slots,
    Watch* watch,
) noexcept nogil:
    cdef int first, start, slot, n_rows
    for slot in range(n_slots):
        scratch.sums[slot] = scratch.products[slot] = f32_splat(0)
    for first from 0 <= first < tables.problem.n_samples by F32_LANES:
        if first > ROWS_WORTH_A_CHECK and should_stop(watch):
            return
        start = 0
        while start <= first:
            n_rows = F32_LANES if start == first else min(<int> TILE, first - start)
            _load_prefix(tables, scratch.prefix_squares, prefix, first, start, n_rows)
            for slot in range(n_slots):
                _add_tile(
                    tables, scratch, slot, column32(tables.problem, feature + slot), first, start,
                    n_rows,
                )
            start += n_rows


cdef float _bound_from(
    const Tables* tables, double mean, double products, double mean_square, double reach
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef double n = problem.n_samples, size = sqrt(mean_square)
    # Sums run along a tile, then over the tiles, then across the lanes.
    cdef double n_tiles = (n / F32_LANES + 1) * (n / TILE + 2)
    cdef double summing = (TILE // BLOCK + n_tiles + 2 * F32_LANES + TERM_ROUNDINGS) * ROUNDING
    # Against the float32 table, a distance is off by `relative` times itself; and that table's
    # distances are off by `fuzz`, which moves the deviation and the covariance by no more.
    cdef double relative = ROUGH_ERROR + gap_error(tables.size)
    cdef double fuzz = gap_error(tables.size) * reach
    # The mean is at most `size`, so its square is off by twice its relative error, and a little.
    cdef double doubt = 3 * (relative + summing) * mean_square, variance = mean_square - mean * mean
    cdef double least = max(sqrt(max(variance - doubt, 0.0)) - fuzz, 0.0)
    cdef double most = sqrt(variance + doubt) + fuzz
    cdef double covariance = products + (fuzz + relative * size) * (1 + tables.residue)
    covariance += 2 * summing * size * tables.largest_terms
    return scalar_pearson_bound(problem, covariance, least * least, most * most) - tables.residue


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef const Problem* problem = tables.problem
    cdef Scratch* scratch = <Scratch*> room
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef double peak, mean_square, n_pairs = problem.n_pairs
    cdef int r, level, feature, slot, n_slots
    for r in range(batch.n_runs):
        run, peak, mean_square = batch.runs + r, 0, 0
        for level in range(tables.size - 1):
            peak += problem.peaks[run.prefix[level]]
            mean_square += tables.mean_squares[run.prefix[level]]
        for feature from run.first <= feature < run.first + run.count by GROUP:
            n_slots = min(<int> GROUP, run.first + run.count - feature)
            _add_all_tiles(tables, scratch, run.prefix, feature, n_slots, batch.watch)
            for slot in range(n_slots):
                bounds[slot] = _bound_from(
                    tables, f32_sum(scratch.sums[slot]) / n_pairs,
                    f32_sum(scratch.products[slot]) / n_pairs,
                    mean_square + tables.mean_squares[feature + slot],
                    norm_reach(problem, peak, feature + slot),
                )
            bounds += n_slots


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
