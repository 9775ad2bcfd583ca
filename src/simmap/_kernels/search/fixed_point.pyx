"""Screens cosine and magnitude maps against any equally weighted target, in 8 or 16 bits a pair.

Each row becomes small integers (its unit vector, or its norm), repeated to fill 32 bits so that a
plain load broadcasts them. The target is stored in panels: one vector of earlier rows for each
later row. A 32-bit lane holds the rows that lie F32_LANES apart, which spares any shuffling.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, rint, sqrt

from simmap._kernels.runtime cimport Arena, Watch, allocate, should_stop
from simmap._kernels.search.problem cimport (
    ABSOLUTE,
    CLASSES,
    COSINE,
    EUCLIDEAN,
    Problem,
    target_row,
)
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    column32,
    fine_rsqrt,
    load_prefix,
    norm_reach,
    pearson_bound,
    vectors_for,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_abs,
    f32_from_i32,
    f32_highest,
    f32_lane,
    f32_lowest,
    f32_max,
    f32_min,
    f32_splat,
    f32_sum,
    f32v,
    i16_abs,
    i16_high_product,
    i16_paired_products,
    i16_splat,
    i16v,
    i32_from_f32,
    i32_shift_left,
    i32_splat,
    i32v,
    u8_excess,
    u8_summed_gaps,
    u8v,
)


cdef enum:
    LARGEST_COSINE_SIZE = 16
    MOST_PAIRS = 250_000_000  # past this the table would take over 500 MB
    GROUP = 16  # subsets that share a tile while it is in the cache
    TILE = 256
    # A burst of products stays inside 32 bits: 32 * 2 * 16383 * 2047 < 2**31.
    BURST = 32
    TOP_NORM = 16380
    TOP_GOAL = 2047
    UNIT_LENGTH = 32000
    UNIT_COSINE = 15625  # UNIT_LENGTH**2 / 65536

# What is summed over pairs.
cdef enum Sum:
    COSINE_MISSES
    COSINE_PRODUCTS
    GAP_MISSES  # the one sum in bytes
    GAP_PRODUCTS
    GAPS

cdef struct Tables:
    const Problem* problem
    int size
    Sum what
    i32v* goals
    i32v* masks  # per distance from the panel's first row: which lanes hold an earlier row
    double goal_step  # what one step of the stored target stands for
    double goal_error  # its mean error (Pearson: root mean square), in steps

cdef struct Subset:
    int* codes  # cosine: size x stride; magnitude: stride
    double total
    double step  # magnitude: the norm that one code stands for
    double error  # a limit on the map's mean error (Pearson: root mean square), in codes
    double spread  # cosine: the map's variance; magnitude: its mean square, in codes
    double spread_error

cdef struct Scratch:
    Subset subsets[GROUP]
    float* prefix_squares
    f32v* values


cdef inline int _rows_in_lane(Sum what) noexcept nogil:
    return 4 if what == GAP_MISSES else 2


cdef inline void _put(i32v* vector, int row, int value, int rows_in_lane) noexcept nogil:
    cdef int bits = 32 // rows_in_lane
    (<unsigned int*> vector)[row % F32_LANES] |= (
        <unsigned int> (value & ((1 << bits) - 1)) << bits * (row // F32_LANES)
    )


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    cdef bint is_cosine = problem.metric == COSINE, is_absolute = problem.loss == ABSOLUTE
    if problem.kind == CLASSES or problem.metric == EUCLIDEAN or problem.n_pairs > MOST_PAIRS:
        return NULL
    if is_cosine and (size > LARGEST_COSINE_SIZE or is_absolute and problem.far > 2):
        return NULL
    cdef Sum what = GAP_MISSES if is_absolute else GAP_PRODUCTS
    if is_cosine:
        what = COSINE_MISSES if is_absolute else COSINE_PRODUCTS
    cdef int i, j, width = _rows_in_lane(what) * F32_LANES
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef double* row = <double*> allocate(arena, problem.n_samples * sizeof(double))
    cdef i32v* masks = <i32v*> allocate(arena, (width + 1) * sizeof(i32v))
    cdef i32v* goals = <i32v*> allocate(
        arena, (problem.n_pairs // width + problem.n_samples) * sizeof(i32v)
    )
    if arena.failed:
        return NULL
    tables[0] = Tables(problem, size, what, goals, masks, 0, 0)
    for i in range(width + 1):
        for j in range(i):
            _put(masks + i, j, 0xFF if what == GAP_MISSES else 1, _rows_in_lane(what))
    _store_goals(tables, row)
    # A target too faint for float32 is left to the general kernel.
    return tables if tables.goal_step > 1e-9 else NULL


cdef void _store_goals(Tables* tables, double* row) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef double goal, miss, errors = 0, shift = 0, gain = problem.far * problem.unit
    cdef int i, j, first, n = problem.n_samples, rows_in_lane = _rows_in_lane(tables.what)
    cdef int width = rows_in_lane * F32_LANES
    cdef i32v* panel
    if tables.what == COSINE_MISSES:
        tables.goal_step = 1.0 / UNIT_COSINE
    elif tables.what == GAP_MISSES:
        # Norms share this step. Those of a subset that matches the target span little more than it.
        tables.goal_step = 1.25 * gain * problem.target_max / 255
    else:
        shift, gain = problem.target_mean, 1 / problem.target_sd
        tables.goal_step = max(shift, problem.target_max - shift) * gain / TOP_GOAL
    if not tables.goal_step > 1e-9:
        return
    gain /= tables.goal_step
    for i in range(1, n):
        target_row(problem, i, row)
        panel = tables.goals
        for first from 0 <= first < i by width:
            for j in range(first, min(first + width, i)):
                goal = (row[j] - shift) * gain
                miss = rint(goal) - goal
                errors += fabs(miss) if problem.loss == ABSOLUTE else miss * miss
                _put(panel + i - first - 1, j - first, <int> rint(goal), rows_in_lane)
            panel += n - first - 1
    errors /= problem.n_pairs
    tables.goal_error = errors if problem.loss == ABSOLUTE else sqrt(errors)


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef size_t row_bytes = tables.problem.stride * sizeof(float)
    cdef int slot, n_rows = tables.size if tables.problem.metric == COSINE else 1
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, row_bytes)
        scratch.values = <f32v*> allocate(arena, n_rows * row_bytes)
        for slot in range(GROUP):
            scratch.subsets[slot].codes = <int*> allocate(arena, n_rows * row_bytes)
    return scratch


cdef inline i32v _repeated(f32v values, Sum what) noexcept nogil:
    cdef i32v codes = i32_from_f32(values) & i32_splat(0xFFFF)
    if what == GAP_MISSES:
        codes |= i32_shift_left(codes, 8)
    return codes | i32_shift_left(codes, 16)


cdef inline void _code_directions(
    const Tables* tables, Scratch* scratch, Subset* subset, const int* prefix, int last,
    int size, Sum what,
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef int a, v, n_vectors = vectors_for(problem.n_samples)
    cdef const f32v* x = <const f32v*> column32(problem, last)
    cdef f32v inverse, u
    for v in range(n_vectors):
        inverse = fine_rsqrt(x[v] * x[v] + (<const f32v*> scratch.prefix_squares)[v])
        inverse *= (<const f32v*> problem.present)[v]
        for a in range(size):
            u = inverse * (x[v] if a == size - 1 else (<f32v*> column32(problem, prefix[a]))[v])
            (<i32v*> (subset.codes + a * problem.stride))[v] = _repeated(
                u * f32_splat(UNIT_LENGTH), what
            )
            if what == COSINE_PRODUCTS:
                scratch.values[v * size + a] = u
    # Cutting each coordinate off moves a unit vector by under sqrt(size) in UNIT_LENGTH, and so a
    # cosine by under sqrt(size) codes. Each product is rounded down, and half of that given back.
    subset.error = sqrt(size) + size / 2.0 + 1
    if what == COSINE_PRODUCTS:
        _measure_cosines(problem, scratch.values, subset, size)


cdef inline void _measure_cosines(
    const Problem* problem, const f32v* u, Subset* subset, int size
) noexcept nogil:
    # Over all ordered pairs, cosines sum to |sum u|**2 and their squares to |sum uu'|**2. The
    # trace of the latter is what each row's pairing with itself adds to both.
    cdef int a, b, v, n_vectors = vectors_for(problem.n_samples)
    cdef double moment, cosines = 0, squares = 0, trace = 0, n_ordered = 2.0 * problem.n_pairs
    cdef f32v sums[LARGEST_COSINE_SIZE + 1]
    for a in range(size):
        for b in range(a + 2):
            sums[b] = f32_splat(0)
        for v in range(n_vectors):
            sums[a + 1] += u[v * size + a]
            for b in range(a + 1):
                sums[b] += u[v * size + a] * u[v * size + b]
        for b in range(a + 1):
            moment = f32_sum(sums[b])
            squares += (1 + (b < a)) * moment * moment
        trace += moment
        moment = f32_sum(sums[a + 1])
        cosines += moment * moment
    subset.spread = (squares - trace) / n_ordered - ((cosines - trace) / n_ordered) ** 2
    # Each sum is off by at most n * drift, with n**2 at most twice the ordered pairs; so the two
    # means are off by at most 5 * drift, and the variance by three times that.
    subset.spread_error = 15 * (n_vectors + F32_LANES + size + 24) * ROUNDING


cdef inline void _code_norms(
    const Tables* tables, Scratch* scratch, Subset* subset, float peak, int last, Sum what
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef int v, n = problem.n_samples, n_vectors = vectors_for(n)
    cdef const f32v* x = <const f32v*> column32(problem, last)
    cdef const f32v* present = <const f32v*> problem.present
    cdef f32v* norms = scratch.values
    cdef i32v* codes = <i32v*> subset.codes
    cdef f32v wanted, code, squares, high = f32_splat(0), low = f32_splat(3e38)
    cdef f32v first = high, second = high
    for v in range(n_vectors):
        squares = x[v] * x[v] + (<const f32v*> scratch.prefix_squares)[v]
        norms[v] = squares * fine_rsqrt(squares)
        low, high = f32_min(low, norms[v]), f32_max(high, norms[v])
    cdef float lowest = f32_lowest(low)
    cdef float step = tables.goal_step
    if what == GAP_PRODUCTS:
        step = (f32_highest(high) - lowest + REACH_FLOOR) * <float> (1.0 / TOP_NORM)
    cdef float gain = 1 / step
    for v in range(n_vectors):
        wanted = (norms[v] - lowest) * gain * present[v]
        if what == GAP_MISSES:
            code = f32_from_i32(i32_from_f32(f32_min(wanted + f32_splat(0.5), f32_splat(255))))
            first += f32_abs(wanted - code)
        else:
            code = f32_from_i32(i32_from_f32(wanted))
            first += code
            second += code * code
        codes[v] = _repeated(code, what)
    cdef double drift = (n_vectors + F32_LANES + 8) * ROUNDING, total = f32_sum(first)
    subset.step = step
    subset.error = (2 * tables.size + 32) * ROUNDING * norm_reach(problem, peak, last) * gain
    if what == GAP_MISSES:
        # A gap is off by at most its two rows' errors, which are measured: some may be clipped.
        subset.error += 2 * total * (1 + drift) / n
    else:
        # Codes are rounded down, so their errors have a variance of at most 1/4, and those of the
        # gaps a mean square of at most n / (2 (n - 1)), where n > 2.
        subset.error += 0.87
        subset.spread_error = n * <double> f32_sum(second) / problem.n_pairs
        subset.spread = subset.spread_error - total * total / problem.n_pairs
        subset.spread_error *= 3 * drift


cdef inline double _sum_tile(
    const Tables* tables, const int* codes, const i32v* goals, int first, int start, int end,
    int size, Sum what,
) noexcept nogil:
    """Pair rows start .. end - 1 with the panel from `first` on; `goals` begins at row `start`."""
    cdef size_t stride = tables.problem.stride
    cdef int a, part, rows_in_lane = _rows_in_lane(what), bits = 32 // rows_in_lane
    cdef Py_ssize_t i, burst, width = rows_in_lane * F32_LANES
    cdef const i32v* masks = tables.masks
    cdef i32v earlier[LARGEST_COSINE_SIZE]
    cdef i32v later, mask, goal, sums
    cdef i16v value
    cdef u8v gaps
    cdef f32v total = f32_splat(0)
    for a in range(size):
        earlier[a] = i32_splat(0)
        for part in range(rows_in_lane):
            earlier[a] |= (<const i32v*> (codes + a * stride + first))[part] & i32_shift_left(
                i32_splat((1 << bits) - 1), bits * part
            )
    for burst from start <= burst < end by BURST:
        sums = i32_splat(0)
        for i in range(burst, min(burst + BURST, <Py_ssize_t> end)):
            goal, mask, later = goals[i - start], masks[min(i - first, width)], i32_splat(codes[i])
            if what == GAP_MISSES:
                gaps = u8_excess(<u8v> later, <u8v> earlier[0])
                gaps |= u8_excess(<u8v> earlier[0], <u8v> later)
                sums += u8_summed_gaps(gaps & <u8v> mask, <u8v> goal)
                continue
            if what == GAP_PRODUCTS or what == GAPS:
                value = i16_abs(<i16v> later - <i16v> earlier[0])
            else:
                # Minus the cosine; for the absolute loss, the map less its goal.
                value = i16_splat(-(size // 2))
                if what == COSINE_MISSES:
                    value = i16_splat(UNIT_COSINE - size // 2) - <i16v> goal
                for a in range(size):
                    later = i32_splat(codes[a * stride + i])
                    value -= i16_high_product(<i16v> later, <i16v> earlier[a])
            if what == COSINE_MISSES:
                value = i16_abs(value)
            sums += i16_paired_products(
                value, <i16v> (mask if what == COSINE_MISSES or what == GAPS else goal)
            )
        total += f32_from_i32(sums)
    return f32_sum(total)


cdef inline void _sum_pairs(
    const Tables* tables, Subset* subsets, int n_subsets, Watch* watch, int size, Sum what
) noexcept nogil:
    """Set each subset's total to its mean over all pairs."""
    cdef int slot, start, end, first = 0, n = tables.problem.n_samples
    cdef const i32v* goals = tables.goals
    for slot in range(n_subsets):
        subsets[slot].total = 0
    while first < n and not (n - first > 1000 and should_stop(watch)):
        for start from first + 1 <= start < n by TILE:
            end = min(start + TILE, n)
            for slot in range(n_subsets):
                subsets[slot].total += _sum_tile(
                    tables, subsets[slot].codes, goals, first, start, end, size, what
                )
            goals += (end - start) * (what != GAPS)
        first += _rows_in_lane(what) * F32_LANES
    for slot in range(n_subsets):
        subsets[slot].total /= tables.problem.n_pairs


cdef inline float _correlation_bound(
    const Tables* tables, const Subset* subset, double size, double unit, double least, double most
) noexcept nogil:
    """`size` limits the coded map's root mean square; `least` and `most` the true deviation."""
    # By Cauchy-Schwarz, the map's error moves its covariance with a standardized target by at most
    # its root mean square, and the target's error by its own times the map's size.
    cdef double target_error = tables.goal_error * tables.goal_step
    cdef double covariance = subset.total * tables.goal_step + subset.error + size * (
        target_error + 64 * ROUNDING * (1 + target_error)
    )
    return f32_lane(
        pearson_bound(
            tables.problem,
            f32_splat(covariance * unit),
            f32_splat((max(least, 0.0) * unit) ** 2),
            f32_splat((most * unit) ** 2),
        ),
        0,
    )


cdef inline float _gap_correlation_bound(
    const Tables* tables, const Subset* subset, double least_mean, double most_mean
) noexcept nogil:
    cdef double squares = subset.spread + subset.spread_error
    return _correlation_bound(
        tables, subset, sqrt(squares), subset.step,
        sqrt(max(subset.spread - subset.spread_error - most_mean * most_mean, 0.0)) - subset.error,
        sqrt(squares - least_mean * least_mean) + subset.error,
    )


cdef inline float _bound_subset(
    const Tables* tables, Subset* subset, const Batch* batch, Sum what
) noexcept nogil:
    cdef double n = tables.problem.n_samples, drift = 64 * ROUNDING
    cdef Subset gaps
    cdef float bound
    if what == COSINE_MISSES or what == GAP_MISSES:
        return (subset.total * (1 - drift) - subset.error - tables.goal_error) * tables.goal_step
    if what == COSINE_PRODUCTS:
        return _correlation_bound(
            tables, subset, UNIT_COSINE + subset.error, 1.0 / UNIT_COSINE,
            UNIT_COSINE * sqrt(max(subset.spread - subset.spread_error, 0.0)),
            UNIT_COSINE * sqrt(subset.spread + subset.spread_error),
        )
    # The mean gap takes a second pass, so first try its limit: by Cauchy-Schwarz on the sorted
    # norms, its square is at most 2 (n + 1) / 3n of the mean squared gap.
    bound = _gap_correlation_bound(
        tables, subset, 0, sqrt((subset.spread + subset.spread_error) * 2 * (n + 1) / (3 * n))
    )
    if bound > batch.cutoff:
        return bound
    gaps = subset[0]
    _sum_pairs(tables, &gaps, 1, batch.watch, 1, GAPS)
    return _gap_correlation_bound(tables, subset, gaps.total * (1 - drift), gaps.total * (1 + drift))


cdef inline void _bound_runs(
    const Tables* tables, Scratch* scratch, const Batch* batch, int size, Sum what
) noexcept nogil:
    """`size` is the number of codes a row."""
    cdef float* bounds = batch.bounds
    cdef Subset* subsets = scratch.subsets
    cdef const Run* run
    cdef float peak
    cdef int r, last, slot, n_filled = 0
    for r in range(batch.n_runs):
        run = batch.runs + r
        peak = load_prefix(tables.problem, run.prefix, tables.size - 1, scratch.prefix_squares)
        for last in range(run.first, run.first + run.count):
            if what == COSINE_MISSES or what == COSINE_PRODUCTS:
                _code_directions(tables, scratch, subsets + n_filled, run.prefix, last, size, what)
            else:
                _code_norms(tables, scratch, subsets + n_filled, peak, last, what)
            n_filled += 1
            if n_filled == GROUP or (r == batch.n_runs - 1 and last == run.first + run.count - 1):
                _sum_pairs(tables, subsets, n_filled, batch.watch, size, what)
                for slot in range(n_filled):
                    bounds[slot] = _bound_subset(tables, subsets + slot, batch, what)
                bounds += n_filled
                n_filled = 0


cdef inline void _bound_cosines(
    const Tables* tables, Scratch* scratch, const Batch* batch, int size
) noexcept nogil:
    if tables.what == COSINE_MISSES:
        _bound_runs(tables, scratch, batch, size, COSINE_MISSES)
    else:
        _bound_runs(tables, scratch, batch, size, COSINE_PRODUCTS)


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    if tables.what == GAP_MISSES:
        _bound_runs(tables, scratch, batch, 1, GAP_MISSES)
    elif tables.what == GAP_PRODUCTS:
        _bound_runs(tables, scratch, batch, 1, GAP_PRODUCTS)
    elif tables.size == 2:
        _bound_cosines(tables, scratch, batch, 2)
    elif tables.size == 3:
        _bound_cosines(tables, scratch, batch, 3)
    elif tables.size == 4:
        _bound_cosines(tables, scratch, batch, 4)
    elif tables.size == 5:
        _bound_cosines(tables, scratch, batch, 5)
    elif tables.size == 6:
        _bound_cosines(tables, scratch, batch, 6)
    else:
        _bound_cosines(tables, scratch, batch, tables.size)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
