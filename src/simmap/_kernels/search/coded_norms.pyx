"""Screens magnitude maps against any equally weighted target, on norms coded in 8 or 16 bits.

A cheap first pass settles most subsets, and the rest get a second.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, sqrt

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.panels cimport (
    BYTE_GAP_MISSES,
    GAP_MISSES,
    GAP_PRODUCTS,
    GAPS,
    GROUP,
    TOP_BYTE,
    TOP_NORM,
    Coded,
    Panels,
    Sum,
    make_panels,
    misses_bound,
    products_bound,
    repeated_codes,
    suits_panels,
    sum_pairs,
    summing_error,
)
from simmap._kernels.search.problem cimport ABSOLUTE, MAGNITUDE, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    column32,
    fine_rsqrt,
    gap_error,
    load_prefix,
    norm_reach,
    vectors_for,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_abs,
    f32_from_i32,
    f32_highest,
    f32_lowest,
    f32_max,
    f32_min,
    f32_splat,
    f32_sum,
    f32v,
    i32_from_f32,
    i32v,
)

cdef extern from *:
    # Under the absolute loss, codes cover this many times the target's span. The norms of a subset
    # that matches it span little more, and the rest are clipped: these set speed, not safety.
    const double BYTE_SPANS "1.5"
    const double WORD_SPANS "6.0"
    # The root mean square error of a gap between rounded codes. Theirs have a variance of at most
    # 1/4, so its square is at most n / (2 (n - 1)), which is 3/4 at n = 3.
    const double CODED_GAP_ERROR "0.88"

cdef struct Tables:
    Panels words
    Panels bytes  # the absolute loss only
    int size
    double drift  # the relative error of a float32 sum over the rows

cdef struct Norms:
    f32v* values
    float lowest
    float highest
    float fuzz  # float32 puts a gap off by at most this
    # The rest describes the codes.
    double step
    double error  # a limit on the map's mean error (Pearson: root mean square)
    double least_squares  # limits on the mean squared gap
    double most_squares

cdef struct Scratch:
    Coded subsets[GROUP]
    Norms norms[GROUP]
    float* prefix_squares


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != MAGNITUDE or not suits_panels(problem):
        return NULL
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    if tables == NULL:
        return NULL
    # One rounding a vector, one a lane, and at most 8 in making a term.
    tables.size, tables.drift = size, (vectors_for(problem.n_samples) + F32_LANES + 8) * ROUNDING
    cdef double span = problem.far * problem.unit * problem.target_max
    if not make_panels(&tables.words, problem, GAP_MISSES, WORD_SPANS * span / TOP_NORM, arena):
        return NULL
    if problem.loss == ABSOLUTE:
        make_panels(&tables.bytes, problem, BYTE_GAP_MISSES, BYTE_SPANS * span / TOP_BYTE, arena)
    return tables


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    cdef size_t row_bytes = (<const Tables*> tables).words.problem.stride * sizeof(float)
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef int slot
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, row_bytes)
        for slot in range(GROUP):
            scratch.subsets[slot].codes = <int*> allocate(arena, row_bytes)
            scratch.norms[slot].values = <f32v*> allocate(arena, row_bytes)
    return scratch


cdef inline void _load_norms(
    const Tables* tables, Norms* norms, const f32v* prefix_squares, float peak, int last
) noexcept nogil:
    cdef const Problem* problem = tables.words.problem
    cdef const f32v* x = <const f32v*> column32(problem, last)
    cdef f32v* values = norms.values
    cdef f32v squares, value, high = f32_splat(0), low = f32_splat(INFINITY)
    cdef int v
    for v in range(vectors_for(problem.n_samples)):
        squares = x[v] * x[v] + prefix_squares[v]
        value = values[v] = squares * fine_rsqrt(squares)
        low, high = f32_min(low, value), f32_max(high, value)
    norms.lowest, norms.highest = f32_lowest(low), f32_highest(high)
    norms.fuzz = gap_error(tables.size) * norm_reach(problem, peak, last)


cdef inline void _code_norms(
    const Tables* tables, Norms* norms, int* codes, Sum what
) noexcept nogil:
    cdef const Problem* problem = tables.words.problem
    cdef const f32v* present = <const f32v*> problem.present
    cdef const f32v* values = norms.values
    cdef f32v wanted, code, first = f32_splat(0), second = first
    cdef f32v top = f32_splat(TOP_BYTE if what == BYTE_GAP_MISSES else TOP_NORM)
    cdef int v
    norms.step = tables.bytes.step if what == BYTE_GAP_MISSES else tables.words.step
    if what == GAP_PRODUCTS:
        norms.step = (norms.highest - norms.lowest + REACH_FLOOR) * (1.0 / TOP_NORM)
    cdef float lowest = norms.lowest, gain = 1 / norms.step
    for v in range(vectors_for(problem.n_samples)):
        wanted = (values[v] - lowest) * gain * present[v]
        code = f32_from_i32(i32_from_f32(f32_min(wanted + f32_splat(0.5), top)))
        (<i32v*> codes)[v] = repeated_codes(code, what)
        if what == GAP_PRODUCTS:
            first += code
            second += code * code
        else:
            first += f32_abs(wanted - code)
    cdef double squares, total = f32_sum(first), n = problem.n_samples
    if what == GAP_PRODUCTS:
        norms.error = norms.fuzz * gain + CODED_GAP_ERROR
        # `squares` drifts once and total**2, which is no larger, twice.
        squares = n * f32_sum(second)
        norms.least_squares = (squares * (1 - 3 * tables.drift) - total * total) / problem.n_pairs
        norms.most_squares = (squares * (1 + 3 * tables.drift) - total * total) / problem.n_pairs
    else:
        # A gap is off by at most its two rows' errors, which are measured: some may be clipped.
        norms.error = norms.fuzz * gain + 2 * total * (1 + tables.drift) / n


cdef inline float _correlation_bound(
    const Tables* tables, const Norms* norms, double products, double least_mean, double most_mean
) noexcept nogil:
    # An error of root mean square e moves a deviation s by at most e, and s**2 by 2se + e**2.
    cdef double size = sqrt(norms.most_squares), margin = norms.error * (2 * size + norms.error)
    return products_bound(
        &tables.words, products, norms.error, size, norms.step,
        norms.least_squares - most_mean * most_mean - margin,
        norms.most_squares - least_mean * least_mean + margin,
    )


cdef inline float _bound_subset(
    const Tables* tables, Norms* norms, Coded* coded, const Batch* batch, Sum what
) noexcept nogil:
    cdef double n = tables.words.problem.n_samples, first_mean = coded.mean
    cdef float bound
    if what == BYTE_GAP_MISSES:
        bound = misses_bound(&tables.bytes, first_mean, norms.error)
        if bound > batch.cutoff:
            return bound
        _code_norms(tables, norms, coded.codes, GAP_MISSES)
        sum_pairs(&tables.words, coded, 1, batch.watch, 1, GAP_MISSES)
        return misses_bound(&tables.words, coded.mean, norms.error)
    # The variance needs the mean gap, but its limit often does: by Cauchy-Schwarz on the sorted
    # norms, its square is at most 2 (n + 1) / 3n of the mean squared gap.
    bound = _correlation_bound(
        tables, norms, first_mean, 0, sqrt(norms.most_squares * (2 * (n + 1) / (3 * n)))
    )
    if bound > batch.cutoff:
        return bound
    sum_pairs(&tables.words, coded, 1, batch.watch, 1, GAPS)
    return _correlation_bound(
        tables, norms, first_mean,
        coded.mean * (1 - summing_error()), coded.mean * (1 + summing_error()),
    )


cdef inline void _bound_group(
    const Tables* tables, Scratch* scratch, const Batch* batch, int n_subsets, float* bounds,
    Sum what,
) noexcept nogil:
    cdef const Panels* panels = &tables.bytes if what == BYTE_GAP_MISSES else &tables.words
    cdef int slot
    for slot in range(n_subsets):
        _code_norms(tables, scratch.norms + slot, scratch.subsets[slot].codes, what)
    sum_pairs(panels, scratch.subsets, n_subsets, batch.watch, 1, what)
    for slot in range(n_subsets):
        bounds[slot] = _bound_subset(
            tables, scratch.norms + slot, scratch.subsets + slot, batch, what
        )


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    cdef float* squares = scratch.prefix_squares
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef float peak
    cdef int r, last, n_filled = 0
    for r in range(batch.n_runs):
        run = batch.runs + r
        peak = load_prefix(tables.words.problem, run.prefix, tables.size - 1, squares)
        for last in range(run.first, run.first + run.count):
            _load_norms(tables, scratch.norms + n_filled, <f32v*> squares, peak, last)
            n_filled += 1
            if n_filled == GROUP or bounds + n_filled == batch.bounds + batch.n_subsets:
                if tables.words.problem.loss == ABSOLUTE:
                    _bound_group(tables, scratch, batch, n_filled, bounds, BYTE_GAP_MISSES)
                else:
                    _bound_group(tables, scratch, batch, n_filled, bounds, GAP_PRODUCTS)
                bounds, n_filled = bounds + n_filled, 0


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
