"""Screens magnitude maps against class targets, by sorting norms instead of visiting pairs."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, sqrt

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.by_rows cimport copy_by_rows, row_width
from simmap._kernels.search.network cimport Network, Octet, plan_merge, plan_sort
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, MAGNITUDE, PEARSON, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    fine_rsqrt,
    gap_error,
    load_prefix,
)
from simmap._kernels.search.sorted_bounds cimport (
    BLOCK,
    KEY_BIAS,
    N_TAGS,
    TERM_ROUNDINGS,
    TOP_KEY,
    WANTED_BLOCKS,
    Scratch,
    Tables,
    bound_lanes,
)
from simmap._kernels.simd cimport (
    F32_LANES,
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


cdef void _cut_blocks(Tables* tables) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef int c, start, length = min(problem.n_samples // WANTED_BLOCKS + 1, <int> BLOCK)
    for c in range(problem.n_classes):
        for start from problem.class_starts[c] <= start < problem.class_starts[c + 1] by length:
            tables.block_starts[tables.n_blocks] = start
            tables.block_weights[tables.n_blocks] = problem.across[c] * min(
                length, problem.class_starts[c + 1] - start
            )
            tables.n_blocks += 1
    tables.block_starts[tables.n_blocks] = problem.n_samples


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
    # rounding. The weights of all gaps sum to 1.
    tables.key_error = tables.tag_mask + 1 + gap_error(tables.size) * TOP_KEY
    # Keys are summed by block. None is larger than the bias, and the coefficients of all pairs add
    # up to total**2 in size: once for the sum, and twice for the running weights of tagged keys.
    tables.summing_error = (BLOCK + tables.n_blocks + TERM_ROUNDINGS) * ROUNDING * KEY_BIAS * (
        coefficients + 3 * total * total
    )
    return True


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != MAGNITUDE or problem.kind != CLASSES:
        return NULL
    if problem.loss not in (ABSOLUTE, PEARSON):
        return NULL
    cdef size_t n = problem.n_samples
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    if tables == NULL:
        return NULL
    tables.problem, tables.size = problem, size
    tables.rows, tables.width = copy_by_rows(problem, arena), row_width(problem)
    tables.within = <float*> allocate(arena, n * sizeof(float))
    tables.inside = <float*> allocate(arena, n * sizeof(float))
    tables.overall = <float*> allocate(arena, n * sizeof(float))
    tables.tags = <int*> allocate(arena, n * sizeof(int))
    tables.block_starts = <int*> allocate(arena, (n + 1) * sizeof(int))
    tables.block_weights = <float*> allocate(arena, n * sizeof(float))
    _plan_network(tables, NULL)
    _plan_network(tables, <Octet*> allocate(arena, tables.network.n_octets * sizeof(Octet)))
    if arena.failed:
        return NULL
    _cut_blocks(tables)
    return tables if _weigh_rows(tables) else NULL


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    cdef const Problem* problem = (<const Tables*> tables).problem
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef float* squares = <float*> allocate(arena, problem.stride * sizeof(float))
    cdef i16v* keys = <i16v*> allocate(arena, (problem.n_samples + 2) * sizeof(i16v))
    cdef f32v* means = <f32v*> allocate(arena, 2 * (<Tables*> tables).n_blocks * sizeof(f32v))
    if arena.failed:
        return NULL
    keys[0], keys[problem.n_samples + 1] = i16_splat(-KEY_BIAS), i16_splat(KEY_BIAS - 1)
    scratch.prefix_squares, scratch.keys, scratch.block_means = squares, <i32v*> keys + 1, means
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
        key ^= i32_splat(tags[i] | KEY_BIAS)
        keys[i] = i32_select(bits, i32_shift_left(key, 16 * half), keys[i])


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
                bound_lanes(tables, scratch, batch.cutoff, <f32v*> bounds)
                bounds += n_filled
                n_filled = 0
    if n_filled:
        bound_lanes(tables, scratch, batch.cutoff, <f32v*> bounds)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
