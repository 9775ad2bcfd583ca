"""Screens magnitude maps against class targets, by sorting norms instead of visiting pairs.

Summed gaps are linear in the sorted norms. Each class is sorted for the pairs within it, and the
classes are merged for all pairs; the difference is the pairs between classes. Norms are 16-bit
keys, and each lane sorts one subset.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, sqrt

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.network cimport Network, Octet, plan_merge, plan_sort, run_octets
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, MAGNITUDE, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    column32,
    fine_rsqrt,
    load_prefix,
    pearson_bound,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_abs,
    f32_from_i32,
    f32_lookup16,
    f32_select,
    f32_splat,
    f32_sqrt,
    f32v,
    i16_splat,
    i16v,
    i32_from_f32,
    i32_lane_numbers,
    i32_less,
    i32_select,
    i32_shift_left,
    i32_splat,
    i32v,
)


cdef enum:
    TOP_KEY = 65000
    N_TAGS = 16
    BLOCK = 64  # rows summed before they join a total, which keeps rounding small

cdef struct Tables:
    const Problem* problem
    int size
    float* rows  # samples x width, with a vector of zeros on either side; then the columns' peaks
    size_t width
    Network network
    size_t n_class_octets
    # Each sorted row's coefficient in: the error within classes; the pairs within classes, weighed
    # as if between; and all pairs.
    float* within
    float* inside
    float* overall
    # With several `across` weights, a key's low bits name its weight, so it survives the merge.
    int tag_mask
    int* tags
    float tag_weights[N_TAGS]
    float total_weight
    float key_error  # a limit on a gap's error, in keys
    float summing_error  # and on that of a weighted sum of gaps

cdef struct Scratch:
    float* prefix_squares
    i32v* keys  # two subsets a lane, in the low and the high half
    f32v steps[2]  # the norm that one key stands for


cdef void _plan_merges(Network* network, const int* starts, int first, int end) noexcept nogil:
    cdef int middle = (first + end) // 2
    if end - first > 1:
        _plan_merges(network, starts, first, middle)
        _plan_merges(network, starts, middle, end)
        plan_merge(network, starts[first], starts[middle], starts[end])


cdef void _plan_network(Tables* tables, Octet* octets) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef int c
    tables.network = Network(problem.n_samples, 0, octets)
    for c in range(problem.n_classes):
        plan_sort(&tables.network, problem.class_starts[c], problem.class_starts[c + 1])
    tables.n_class_octets = tables.network.n_octets
    _plan_merges(&tables.network, problem.class_starts, 0, problem.n_classes)


cdef bint _weigh_rows(Tables* tables) noexcept nogil:
    """False if the classes have more distinct weights than tags can name."""
    cdef const Problem* problem = tables.problem
    cdef int c, i, start, end, tag, n_tags = 0, n = problem.n_samples
    cdef double across, total = 0, coefficients = 0
    for c in range(problem.n_classes):
        # With two classes only the product of their weights matters, so they can share one.
        across = problem.across[c]
        if problem.n_classes == 2:
            across = sqrt(problem.across[0] * problem.across[1])
        tag = 0
        while tag < n_tags and tables.tag_weights[tag] != <float> across:
            tag += 1
        if tag == N_TAGS:
            return False
        tables.tag_weights[tag], n_tags = across, max(n_tags, tag + 1)
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        for i in range(start, end):
            tables.tags[i] = tag
            tables.within[i] = problem.within[c] * (2 * i + 1 - start - end)
            tables.inside[i] = across * across * (2 * i + 1 - start - end)
            tables.overall[i] = across * across * (2 * i + 1 - n)
            coefficients += fabs(tables.within[i]) + fabs(tables.inside[i])
            total += across
    while tables.tag_mask < n_tags - 1:
        tables.tag_mask = 2 * tables.tag_mask + 1
    tables.total_weight = total
    # Keys are norms rounded down, so a gap is off by under one kept bit, plus the norms' own
    # rounding. The weights of all gaps sum to 1. The rest covers adding up in float32.
    tables.key_error = tables.tag_mask + 1 + (2 * tables.size + 32) * ROUNDING * TOP_KEY
    tables.summing_error = (
        (BLOCK + n // BLOCK + 16) * ROUNDING * 32768 * (coefficients + 3 * total * total)
    )
    return True


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != MAGNITUDE or problem.kind != CLASSES:
        return NULL
    cdef size_t i, n = problem.n_samples
    cdef int feature
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    if tables == NULL:
        return NULL
    tables.problem, tables.size = problem, size
    # An odd number of cache lines a row spreads a column over all the cache's sets.
    tables.width = ((problem.n_features + F32_LANES + 15) // 16 | 1) * 16
    tables.rows = <float*> allocate(arena, ((n + 1) * tables.width + F32_LANES) * sizeof(float))
    tables.within = <float*> allocate(arena, n * sizeof(float))
    tables.inside = <float*> allocate(arena, n * sizeof(float))
    tables.overall = <float*> allocate(arena, n * sizeof(float))
    tables.tags = <int*> allocate(arena, n * sizeof(int))
    _plan_network(tables, NULL)
    _plan_network(tables, <Octet*> allocate(arena, tables.network.n_octets * sizeof(Octet)))
    if arena.failed or not _weigh_rows(tables):
        return NULL
    tables.rows += F32_LANES
    for feature in range(problem.n_features):
        for i in range(n):
            tables.rows[i * tables.width + feature] = column32(problem, feature)[i]
        tables.rows[n * tables.width + feature] = problem.peaks[feature]
    return tables


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    cdef const Problem* problem = (<const Tables*> tables).problem
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef float* squares = <float*> allocate(arena, problem.stride * sizeof(float))
    cdef i16v* keys = <i16v*> allocate(arena, (problem.n_samples + 2) * sizeof(i16v))
    if arena.failed:
        return NULL
    keys[0], keys[problem.n_samples + 1] = i16_splat(-32768), i16_splat(32767)
    scratch.prefix_squares, scratch.keys = squares, <i32v*> keys + 1
    return scratch


cdef inline void _load_keys(
    const Tables* tables, Scratch* scratch, float prefix_peak, int feature, int lane, int half
) noexcept nogil:
    """Fill one half's lanes from `lane` on, with the candidates from `feature` on."""
    cdef size_t i, width = tables.width, n = tables.problem.n_samples
    cdef const float* rows = tables.rows + feature - lane
    cdef const float* prefix_squares = scratch.prefix_squares
    cdef const int* tags = tables.tags
    cdef i32v* keys = scratch.keys
    cdef i32v key, taken = i32_less(i32_splat(lane - 1), i32_lane_numbers())
    cdef i32v bits = taken & i32_shift_left(i32_splat(0xFFFF), 16 * half)
    cdef i32v kept = i32_splat(~tables.tag_mask)
    cdef f32v reach = f32_sqrt((<const f32v*> (rows + n * width))[0] + prefix_peak) + REACH_FLOOR
    cdef f32v x, squares, gain = f32_splat(TOP_KEY) / reach
    scratch.steps[half] = f32_select(taken, reach * f32_splat(1.0 / TOP_KEY), scratch.steps[half])
    for i in range(n):
        x = (<const f32v*> (rows + i * width))[0]
        squares = x * x + prefix_squares[i]
        key = i32_from_f32(squares * fine_rsqrt(squares) * gain) & kept
        # Flipping the top bit orders unsigned keys as signed ones.
        key ^= i32_splat(tags[i] | 0x8000)
        keys[i] = i32_select(bits, i32_shift_left(key, 16 * half), keys[i])


cdef inline f32v _value(i32v keys, int half, int tag_mask) noexcept nogil:
    """The key in this half of each lane."""
    if half == 0:
        keys = i32_shift_left(keys, 16)
    return f32_from_i32((keys >> 16) & i32_splat(~tag_mask))


cdef inline void _combine(
    const Tables* tables, const i32v* keys, const float* coefficients, f32v* totals
) noexcept nogil:
    cdef int i, half, block, n = tables.problem.n_samples
    cdef f32v parts[2]
    totals[0] = totals[1] = f32_splat(0)
    for block in range((n + BLOCK - 1) // BLOCK):
        parts[0] = parts[1] = f32_splat(0)
        for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
            for half in range(2):
                parts[half] += coefficients[i] * _value(keys[i], half, tables.tag_mask)
        for half in range(2):
            totals[half] += parts[half]


cdef inline f32v _combine_tagged(const Tables* tables, const i32v* keys, int half) noexcept nogil:
    # A row's coefficient is its weight times the weight below it less the weight above it.
    cdef int i, block, n = tables.problem.n_samples
    cdef f32v weight, part, passed, total = f32_splat(0), lead = f32_splat(-tables.total_weight)
    for block in range((n + BLOCK - 1) // BLOCK):
        part = passed = f32_splat(0)
        for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
            weight = f32_lookup16(
                tables.tag_weights, (keys[i] >> 16 * half) & i32_splat(tables.tag_mask)
            )
            passed += weight
            part += weight * (lead + passed) * _value(keys[i], half, tables.tag_mask)
            passed += weight
        total += part
        lead += passed
    return total


cdef f32v _mean_square(
    const Tables* tables, const i32v* keys, int half, f32v* doubt
) noexcept nogil:
    """The weighted mean squared gap of keys that are still in their classes, give or take."""
    # The squared gaps among n values add up to n * sum(x**2) - sum(x)**2, and those between two
    # groups to the like. Keys are taken from one class's median, so that little cancels.
    cdef const Problem* problem = tables.problem
    cdef f32v centre = _value(keys[problem.class_starts[1] // 2], half, tables.tag_mask)
    cdef f32v x, sums, squares, zero = f32_splat(0)
    cdef f32v added = zero, taken = zero, earlier_sums = zero, earlier_squares = zero
    cdef float size, within, across, earlier_size = 0
    cdef int c, i
    for c in range(problem.n_classes):
        sums = squares = zero
        for i in range(problem.class_starts[c], problem.class_starts[c + 1]):
            x = _value(keys[i], half, tables.tag_mask) - centre
            sums += x
            squares += x * x
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        within, across = problem.within[c], problem.across[c]
        added += (within * size + across * earlier_size) * squares + across * size * earlier_squares
        taken += sums * (within * sums + (across + across) * earlier_sums)
        earlier_size += across * size
        earlier_sums += across * sums
        earlier_squares += across * squares
    # With every x taken positive, `taken` would still be at most `added`.
    doubt[0] = added * f32_splat(3.1 * (problem.n_samples + 16) * ROUNDING)
    return added - taken


cdef inline f32v _absolute_bound(
    const Tables* tables, f32v step, f32v within, f32v between
) noexcept nogil:
    # Within classes the error is the map itself. Between them, the mean of |map - far| is at least
    # |mean map - far|, and equal to it when the map never passes `far`.
    cdef float far = tables.problem.far * tables.problem.unit * tables.problem.between_share
    return (
        step * (within - (tables.key_error + tables.summing_error))
        + f32_abs(far - step * between) - f32_splat(8 * ROUNDING * far)
    )


cdef inline f32v _correlation_bound(
    const Tables* tables, f32v step, f32v within, f32v between, f32v squares, f32v doubt
) noexcept nogil:
    # An error of e in every gap moves the deviation s, and the covariance with a standardized
    # target, by at most e; and so s**2 by at most 2se + e**2. The mean's own error acts alike.
    cdef const Problem* problem = tables.problem
    cdef float error = tables.key_error + tables.summing_error
    cdef f32v mean = within + between, variance = squares - mean * mean
    cdef f32v covariance = tables.key_error + f32_splat(1 / problem.target_sd) * (
        f32_splat(problem.within_share) * between - f32_splat(problem.between_share) * within
        + tables.summing_error
    )
    doubt += error * (f32_splat(2.01) * f32_sqrt(squares + doubt) + error)
    covariance *= step
    step *= step
    return pearson_bound(problem, covariance, (variance - doubt) * step, (variance + doubt) * step)


cdef void _bound_lanes(const Tables* tables, Scratch* scratch, f32v* bounds) noexcept nogil:
    cdef const Octet* octets = tables.network.octets
    cdef size_t n_first = tables.n_class_octets
    cdef bint is_absolute = tables.problem.loss == ABSOLUTE
    cdef f32v within[2]
    cdef f32v inside[2]
    cdef f32v overall[2]
    cdef f32v squares[2]
    cdef f32v doubts[2]
    cdef f32v step, between
    cdef int half
    run_octets(octets, n_first, <i16v*> scratch.keys)
    _combine(tables, scratch.keys, tables.within, within)
    _combine(tables, scratch.keys, tables.inside, inside)
    for half in range(0 if is_absolute else 2):
        squares[half] = _mean_square(tables, scratch.keys, half, doubts + half)
    run_octets(octets + n_first, tables.network.n_octets - n_first, <i16v*> scratch.keys)
    if tables.tag_mask:
        overall[0] = _combine_tagged(tables, scratch.keys, 0)
        overall[1] = _combine_tagged(tables, scratch.keys, 1)
    else:
        _combine(tables, scratch.keys, tables.overall, overall)
    for half in range(2):
        step, between = scratch.steps[half], overall[half] - inside[half]
        if is_absolute:
            bounds[half] = _absolute_bound(tables, step, within[half], between)
        else:
            bounds[half] = _correlation_bound(
                tables, step, within[half], between, squares[half], doubts[half]
            )


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef float peak
    cdef int r, feature, n_taken, n_filled = 0
    # Short runs share a sort: each is loaded into the lanes that the ones before it left free.
    for r in range(batch.n_runs):
        run = batch.runs + r
        peak = load_prefix(tables.problem, run.prefix, tables.size - 1, scratch.prefix_squares)
        feature = run.first
        while feature < run.first + run.count:
            if n_filled < F32_LANES:
                _load_keys(tables, scratch, peak, feature, n_filled, 0)
            else:
                _load_keys(tables, scratch, peak, feature, n_filled - F32_LANES, 1)
            n_taken = min(F32_LANES - n_filled % F32_LANES, run.first + run.count - feature)
            feature += n_taken
            n_filled += n_taken
            if n_filled == 2 * F32_LANES:
                _bound_lanes(tables, scratch, <f32v*> bounds)
                bounds += n_filled
                n_filled = 0
    if n_filled:
        _bound_lanes(tables, scratch, <f32v*> bounds)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
