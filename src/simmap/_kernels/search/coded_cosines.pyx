"""Screens cosine maps against any equally weighted target, on unit vectors coded in 16 bits."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport sqrt

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.panels cimport (
    COSINE_MISSES,
    COSINE_PRODUCTS,
    GROUP,
    MOST_CODES,
    UNIT_COSINE,
    UNIT_LENGTH,
    Coded,
    Panels,
    Sum,
    make_panels,
    misses_bound,
    products_bound,
    repeated_codes,
    suits_panels,
    sum_pairs,
)
from simmap._kernels.search.problem cimport ABSOLUTE, COSINE, PEARSON, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    DIRECTION_ROUNDINGS,
    ROUNDING,
    column32,
    fine_rsqrt,
    load_prefix,
    vectors_for,
    with_constant_size,
)
from simmap._kernels.simd cimport F32_LANES, f32_splat, f32_sum, f32v, i32v


cdef enum:
    MOST_MOMENTS = 136  # the distinct entries of uu' with MOST_CODES features

cdef struct Tables:
    Panels panels
    int size

cdef struct Scratch:
    Coded subsets[GROUP]
    double variances[GROUP]
    float* prefix_squares


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != COSINE or size > MOST_CODES or not suits_panels(problem):
        return NULL
    # Past the map's own range, the target would not fit 16 bits.
    if not (problem.loss == PEARSON or (problem.loss == ABSOLUTE and problem.far <= 2)):
        return NULL
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    if tables == NULL:
        return NULL
    tables.size = size
    if not make_panels(&tables.panels, problem, COSINE_MISSES, 1.0 / UNIT_COSINE, arena):
        return NULL
    return tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef size_t row_bytes = tables.panels.problem.stride * sizeof(float)
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef int slot
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, row_bytes)
        for slot in range(GROUP):
            scratch.subsets[slot].codes = <int*> allocate(arena, tables.size * row_bytes)
    return scratch


cdef inline double _variance(
    const f32v* sums, const f32v* moments, double n_pairs, int size
) noexcept nogil:
    # Over all ordered pairs, cosines sum to |sum u|**2 and their squares to |sum uu'|**2. The
    # trace of the latter is what the rows' pairings with themselves add to both.
    cdef float total, cosines = 0, squares = 0, trace = 0
    cdef int a, b
    for a in range(size):
        for b in range(a):
            total = f32_sum(moments[a * (a + 1) // 2 + b])
            squares += (total + total) * total
        total = f32_sum(moments[a * (a + 1) // 2 + a])
        squares += total * total
        trace += total
        total = f32_sum(sums[a])
        cosines += total * total
    cdef double share = 0.5 / n_pairs
    return (squares - trace) * share - ((cosines - trace) * share) ** 2


cdef inline void _code_directions(
    const Problem* problem, Scratch* scratch, int slot, const f32v** columns, int size, Sum what
) noexcept nogil:
    cdef const f32v* x = columns[size - 1]
    cdef const f32v* prefix_squares = <const f32v*> scratch.prefix_squares
    cdef const f32v* present = <const f32v*> problem.present
    cdef int* codes = scratch.subsets[slot].codes
    cdef size_t stride = problem.stride
    cdef f32v u[MOST_CODES]
    cdef f32v sums[MOST_CODES]
    cdef f32v moments[MOST_MOMENTS]
    cdef f32v inverse
    cdef int a, b, v
    for a in range(size):
        sums[a] = f32_splat(0)
    for a in range(size * (size + 1) // 2):
        moments[a] = f32_splat(0)
    for v in range(vectors_for(problem.n_samples)):
        inverse = fine_rsqrt(x[v] * x[v] + prefix_squares[v]) * present[v]
        for a in range(size):
            u[a] = inverse * columns[a][v]
            (<i32v*> (codes + a * stride))[v] = repeated_codes(u[a] * f32_splat(UNIT_LENGTH), what)
        for a in range(size if what == COSINE_PRODUCTS else 0):
            sums[a] += u[a]
            for b in range(a + 1):
                moments[a * (a + 1) // 2 + b] += u[a] * u[b]
    if what == COSINE_PRODUCTS:
        scratch.variances[slot] = _variance(sums, moments, problem.n_pairs, size)


cdef void _write_bounds(
    const Tables* tables, const Scratch* scratch, int n_subsets, float* bounds
) noexcept nogil:
    cdef const Panels* panels = &tables.panels
    cdef int slot, size = tables.size
    # Cutting the coordinates off moves a unit vector by under sqrt(size) in UNIT_LENGTH, and so a
    # cosine by under sqrt(size) codes. Each product is rounded by up to half a code more.
    cdef double error = sqrt(size) + size / 2.0 + 1, squared_code = UNIT_COSINE * UNIT_COSINE
    # Each sum over n rows is off by at most n * drift, and n**2 is at most twice the ordered pairs.
    # So the two means are off by at most 5 * drift, and the variance by three times that.
    # Drift counts the additions down a lane, across the lanes and over the entries of uu'.
    cdef double margin = 3 * 5 * ROUNDING * (
        vectors_for(panels.problem.n_samples) + F32_LANES + size * size + 2 * DIRECTION_ROUNDINGS
    )
    for slot in range(n_subsets):
        if panels.problem.loss == ABSOLUTE:
            bounds[slot] = misses_bound(panels, scratch.subsets[slot].mean, error)
        else:
            bounds[slot] = products_bound(
                panels, scratch.subsets[slot].mean, error, UNIT_COSINE + error, 1.0 / UNIT_COSINE,
                (scratch.variances[slot] - margin) * squared_code,
                (scratch.variances[slot] + margin) * squared_code,
            )


cdef inline void _bound_runs(
    const Tables* tables, Scratch* scratch, const Batch* batch, int size, Sum what
) noexcept nogil:
    cdef const Problem* problem = tables.panels.problem
    cdef const f32v* columns[MOST_CODES]
    cdef const Run* run
    cdef int r, level, last, n_done = 0, n_filled = 0
    for r in range(batch.n_runs):
        run = batch.runs + r
        load_prefix(problem, run.prefix, size - 1, scratch.prefix_squares)
        for level in range(size - 1):
            columns[level] = <const f32v*> column32(problem, run.prefix[level])
        for last in range(run.first, run.first + run.count):
            columns[size - 1] = <const f32v*> column32(problem, last)
            _code_directions(problem, scratch, n_filled, columns, size, what)
            n_filled += 1
            if n_filled == GROUP or n_done + n_filled == batch.n_subsets:
                sum_pairs(&tables.panels, scratch.subsets, n_filled, batch.watch, size, what)
                _write_bounds(tables, scratch, n_filled, batch.bounds + n_done)
                n_done, n_filled = n_done + n_filled, 0


cdef inline void _bound_size(
    const void* tables, void* scratch, const void* batch, int size
) noexcept nogil:
    if (<Tables*> tables).panels.problem.loss == ABSOLUTE:
        _bound_runs(<Tables*> tables, <Scratch*> scratch, <Batch*> batch, size, COSINE_MISSES)
    else:
        _bound_runs(<Tables*> tables, <Scratch*> scratch, <Batch*> batch, size, COSINE_PRODUCTS)


cdef void bound(const void* tables, void* scratch, const Batch* batch) noexcept nogil:
    with_constant_size(_bound_size, tables, scratch, batch, (<Tables*> tables).size)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
