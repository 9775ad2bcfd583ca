"""Screens cosine maps against class and graded targets, from sums over rows and with no pairs.

Each lane holds one candidate for the last feature.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.class_sums cimport (
    LARGEST_SIZE,
    MOST_MOMENTS,
    Margins,
    Pairs,
    absolute_bound,
    add_class,
    class_covariance,
    class_margins,
    class_size,
    correlation_bound,
    end_classes,
    largest_class,
)
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, COSINE, GRADED, PEARSON, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    SQUARE_FLOOR,
    column32,
    fine_rsqrt,
    load_prefix,
    with_constant_size,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    f32_less,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32v,
)


cdef enum:
    # Errors draw closer together as rows are added, so the margin must not grow in step. Sums go
    # in stretches of this many rows.
    STRETCH = 96

cdef enum Variant:
    CLASS_ABSOLUTE
    CLASS_ABSOLUTE_WITH_ZEROS
    CLASS_PEARSON
    GRADED_PEARSON

cdef struct Tables:
    const Problem* problem
    int size
    Variant variant
    int n_padding  # lanes before feature 0: runs end at the last feature, so blocks do too
    float* blocks  # block x row x lane
    float* as_earlier  # GRADED: the standardized target of (i, j) is as_later[i] + as_earlier[j]
    float* as_later
    float graded_reach
    Margins margins

cdef struct Sums:
    f32v units[LARGEST_SIZE]
    f32v as_earlier[LARGEST_SIZE]  # of unit vectors times that term of the target
    f32v as_later[LARGEST_SIZE]
    f32v moments[MOST_MOMENTS]
    f32v n_nonzero
    f32v graded  # of cosines times the standardized target


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    cdef bint is_graded = problem.kind == GRADED and problem.loss == PEARSON
    cdef bint has_structure = is_graded or (
        problem.kind == CLASSES and problem.loss in (ABSOLUTE, PEARSON)
    )
    if problem.metric != COSINE or size > LARGEST_SIZE or not has_structure:
        return NULL
    cdef size_t i, lane, n = problem.n_samples
    cdef int feature, n_padding = (F32_LANES - 1) & -problem.n_features
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef float* blocks = <float*> allocate(
        arena, (problem.n_features + n_padding) * n * sizeof(float)
    )
    cdef float* terms = <float*> allocate(arena, 2 * n * sizeof(float))
    cdef const float* column
    if arena.failed:
        return NULL
    tables.problem, tables.size, tables.blocks, tables.n_padding = problem, size, blocks, n_padding
    tables.as_earlier, tables.as_later = terms, terms + n
    for feature in range(problem.n_features):
        column, lane = column32(problem, feature), feature + n_padding
        for i in range(n):
            blocks[(lane // F32_LANES * n + i) * F32_LANES + lane % F32_LANES] = column[i]
    cdef int n_rows = class_size(problem, largest_class(problem))
    # Along a stretch, then over the stretches; one more for a last short one, and one for a weight.
    cdef int n_additions = min(n_rows, STRETCH + n_rows // STRETCH) + 2
    if problem.loss == ABSOLUTE:
        tables.variant = CLASS_ABSOLUTE if problem.most_zeros < size else CLASS_ABSOLUTE_WITH_ZEROS
        tables.margins = class_margins(problem, n_additions, size, ROUGH_ERROR)
    else:
        tables.variant = GRADED_PEARSON if is_graded else CLASS_PEARSON
        tables.margins = class_margins(problem, n_additions, size * size, 0)
    if is_graded:
        _split_graded_target(tables)
    return tables


cdef void _split_graded_target(Tables* tables) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef double most_earlier = 0, most_later = 0, position
    cdef double middle = problem.offset + (problem.lower + problem.higher) / 2 - problem.target_mean
    cdef int i
    for i in range(problem.n_samples):
        position = problem.positions[i] - 0.5
        tables.as_earlier[i] = problem.lower * position / problem.target_sd
        tables.as_later[i] = (middle + problem.higher * position) / problem.target_sd
        most_earlier = max(most_earlier, fabs(tables.as_earlier[i]))
        most_later = max(most_later, fabs(tables.as_later[i]))
    tables.graded_reach = most_earlier + most_later


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    return allocate(arena, (<const Tables*> tables).problem.stride * sizeof(float))


cdef inline f32v _graded_covariance(const Tables* tables, f32v products) noexcept nogil:
    # Each product of unit vectors passes through two running sums.
    cdef float drift = tables.margins.drift * (1 + tables.margins.drift)
    cdef f32v margin = f32_splat(2 * drift * tables.graded_reach)
    return margin - f32_splat(1.0 / tables.problem.n_pairs) * products


cdef inline void _clear(Sums* sums, int size, Variant variant) noexcept nogil:
    cdef int a
    sums.n_nonzero = sums.graded = f32_splat(0)
    for a in range(size):
        sums.units[a] = sums.as_earlier[a] = sums.as_later[a] = f32_splat(0)
    for a in range(size * (size + 1) // 2 if variant >= CLASS_PEARSON else 0):
        sums.moments[a] = f32_splat(0)


cdef inline void _add_row(
    Sums* sums, const Tables* tables, const float** prefix, float prefix_square, f32v last,
    Py_ssize_t i, int size, Variant variant,
) noexcept nogil:
    cdef f32v u[LARGEST_SIZE]
    cdef f32v products = f32_splat(0), squares = last * last + prefix_square
    cdef bint is_pearson = variant >= CLASS_PEARSON
    cdef f32v inverse = fine_rsqrt(squares) if is_pearson else f32_rough_rsqrt(squares)
    cdef int a, b
    for a in range(size - 1):
        u[a] = prefix[a][i] * inverse
    u[size - 1] = last * inverse
    if variant != CLASS_ABSOLUTE:
        sums.n_nonzero += f32_select(
            f32_less(f32_splat(SQUARE_FLOOR), squares), f32_splat(1), f32_splat(0)
        )
    if variant == GRADED_PEARSON:
        # The rows ascend by score, so running sums give this row's pairs with the earlier ones.
        for a in range(size):
            products += u[a] * (tables.as_later[i] * sums.units[a] + sums.as_earlier[a])
            sums.as_earlier[a] += tables.as_earlier[i] * u[a]
            sums.as_later[a] += tables.as_later[i] * u[a]
        sums.graded += products
    for a in range(size):
        sums.units[a] += u[a]
        for b in range(a + 1 if is_pearson else 0):
            sums.moments[a * (a + 1) // 2 + b] += u[a] * u[b]


cdef inline void _add_stretch(
    Sums* sums, const Sums* later, int size, Variant variant
) noexcept nogil:
    cdef f32v products = later.graded
    cdef int a
    for a in range(size):
        if variant == GRADED_PEARSON:
            products += later.as_later[a] * sums.units[a] + later.units[a] * sums.as_earlier[a]
            sums.as_earlier[a] += later.as_earlier[a]
        sums.units[a] += later.units[a]
    for a in range(size * (size + 1) // 2 if variant >= CLASS_PEARSON else 0):
        sums.moments[a] += later.moments[a]
    sums.graded += products
    sums.n_nonzero += later.n_nonzero


cdef inline f32v _bound_block(
    const Tables* tables, const float** prefix, const float* prefix_squares, const f32v* last,
    int size, Variant variant,
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef bint is_pearson = variant >= CLASS_PEARSON
    cdef Sums stretch, own, everyone
    cdef Pairs cosines = Pairs(f32_splat(0), f32_splat(0), f32_splat(0)), squared = cosines
    cdef Py_ssize_t i, start, end
    cdef int c
    _clear(&everyone, size, variant)
    _clear(&own, size, variant)
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        _clear(&own, size, variant)
        if variant == CLASS_ABSOLUTE:
            own.n_nonzero = f32_splat(end - start)
        while start < end:
            _clear(&stretch, size, variant)
            for i in range(start, min(start + STRETCH, end)):
                _add_row(&stretch, tables, prefix, prefix_squares[i], last[i], i, size, variant)
            _add_stretch(&own, &stretch, size, variant)
            start += STRETCH
        if is_pearson:
            add_class(&squared, everyone.moments, own.moments, own.n_nonzero, problem, c, size, 1)
        add_class(&cosines, everyone.units, own.units, own.n_nonzero, problem, c, size, 0)
    end_classes(&cosines, everyone.units, size, False)
    if not is_pearson:
        return absolute_bound(&tables.margins, &cosines)
    end_classes(&squared, everyone.moments, size, True)
    return correlation_bound(
        problem, &tables.margins, &cosines, &squared,
        _graded_covariance(tables, own.graded) if variant == GRADED_PEARSON
        else class_covariance(problem, &tables.margins, &cosines),
    )


cdef inline void _bound_runs(
    const Tables* tables, float* scratch, const Batch* batch, int size, Variant variant
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef const float* prefix[LARGEST_SIZE]
    cdef float lanes[2 * F32_LANES]
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef const f32v* block
    cdef int r, level, lane, end, n_taken
    (<f32v*> lanes)[1] = f32_splat(0)
    for r in range(batch.n_runs):
        run = batch.runs + r
        load_prefix(problem, run.prefix, size - 1, scratch)
        for level in range(size - 1):
            prefix[level] = column32(problem, run.prefix[level])
        lane = run.first + tables.n_padding
        end = lane + run.count
        while lane < end:
            block = <const f32v*> tables.blocks + <size_t> (lane // F32_LANES) * problem.n_samples
            (<f32v*> lanes)[0] = _bound_block(tables, prefix, scratch, block, size, variant)
            (<f32v*> bounds)[0] = (<f32v*> (lanes + lane % F32_LANES))[0]
            n_taken = min(F32_LANES - lane % F32_LANES, end - lane)
            bounds += n_taken
            lane += n_taken


cdef inline void _bound_size(
    const void* prepared, void* room, const void* request, int size
) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef const Batch* batch = <const Batch*> request
    cdef float* scratch = <float*> room
    if tables.variant == CLASS_ABSOLUTE:
        _bound_runs(tables, scratch, batch, size, CLASS_ABSOLUTE)
    elif tables.variant == CLASS_ABSOLUTE_WITH_ZEROS:
        _bound_runs(tables, scratch, batch, size, CLASS_ABSOLUTE_WITH_ZEROS)
    elif tables.variant == CLASS_PEARSON:
        _bound_runs(tables, scratch, batch, size, CLASS_PEARSON)
    else:
        _bound_runs(tables, scratch, batch, size, GRADED_PEARSON)


cdef void bound(const void* tables, void* scratch, const Batch* batch) noexcept nogil:
    with_constant_size(_bound_size, tables, scratch, batch, (<Tables*> tables).size)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
