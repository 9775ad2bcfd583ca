# Lays out and fills the table of cosine_pairs.pxd, tile by tile, for the walk of pair_walk.pxd.

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint32_t

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.cosine_form cimport Form, set_form, start_form
from simmap._kernels.search.cosine_pairs cimport (
    MOST_CLASSES, WIDE, Cell, Limits, class_entries, graded_entries, make_cell
)
from simmap._kernels.search.pair_walk cimport PairTable, find_largest, pack_pair, passing_share
from simmap._kernels.search.problem cimport CLASSES, Problem
from simmap._kernels.search.screen_math cimport CLOSING_ROUNDINGS, ROUNDING, column32
from simmap._kernels.simd cimport F32_LANES, f32_splat, f32v, i32v


cdef enum:
    TILE = WIDE * F32_LANES  # features in a part of the table
    # The tangent is best on average at a row's mean square; subsets that matter lie a little lower.
    TOUCHING_PERCENT = 90

cdef struct Tables:
    const Problem* problem
    f32v* blocks  # block x row
    unsigned char* has_zero  # by lane. A row can be zero only if all of a subset's columns have one
    double drift  # a class's sum is off by at most this times its size
    int most_passing  # of the blocks on trial, for the sums to pay
    int few_lanes  # up to which a block's subsets are quicker one by one
    PairTable pairs
    Form form  # the table's
    Cell* cells  # lane x row
    Limits* running  # part x row, for a graded target


cdef inline double table_bytes(const void* prepared) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef double n_lanes = tables.pairs.n_blocks * F32_LANES
    return n_lanes * (2 * (n_lanes + TILE) + (sizeof(Cell) + 4) * tables.problem.n_samples)


cdef inline double table_cost(const void* prepared) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef double n_lanes = tables.pairs.n_blocks * F32_LANES
    return n_lanes * n_lanes if tables.problem.n_classes <= MOST_CLASSES else INFINITY


cdef inline void _allocate_table(Tables* tables, Arena* arena) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef size_t i, lane, first, n = problem.n_samples, n_blocks = tables.pairs.n_blocks
    cdef size_t n_lanes = n_blocks * F32_LANES
    cdef i32v* row = <i32v*> allocate(arena, n_lanes * (n_blocks + WIDE) // 2 * sizeof(i32v))
    cdef i32v** rows = <i32v**> allocate(arena, n_lanes * sizeof(i32v*))
    cdef float* usual = <float*> allocate(arena, n * sizeof(float))
    cdef float share = TOUCHING_PERCENT / 100.0 / problem.n_features
    cdef const float* column
    cdef int feature
    tables.pairs.largest = <f32v*> allocate(arena, n_blocks * sizeof(f32v))
    tables.cells = <Cell*> allocate(arena, n_lanes * n * sizeof(Cell))
    tables.running = <Limits*> allocate(
        arena, n_lanes // TILE * n * sizeof(Limits) * (problem.kind != CLASSES)
    )
    start_form(&tables.form, problem, arena)
    if arena.failed:
        return
    for feature in range(problem.n_features):
        column = column32(problem, feature)
        for i in range(n):
            usual[i] += share * column[i] * column[i]
    for lane in range(n_lanes):
        first = lane // TILE * WIDE
        rows[lane] = row - first
        row += n_blocks - first
    for feature in range(problem.n_features):
        column, lane = column32(problem, feature), feature + tables.pairs.n_padding
        for i in range(n):
            tables.cells[lane * n + i] = make_cell(column[i], usual[i], tables.pairs.size - 1)
    tables.pairs.rows = rows


cdef inline int start_table(void* prepared, double cutoff, Arena* arena) noexcept nogil:
    cdef Tables* tables = <Tables*> prepared
    cdef int size = tables.pairs.size
    if tables.pairs.rows == NULL:
        _allocate_table(tables, arena)
    if arena.failed:
        return 0
    set_form(&tables.form, tables.problem, size, cutoff)
    # The walk adds `size` squares of sums of `size` entries, and none is negative. The form's
    # weights were rounded too.
    tables.pairs.goal = tables.form.goal - ROUNDING * (
        (4 * size + CLOSING_ROUNDINGS) * tables.form.goal + 4 * tables.form.reach
    )
    return tables.pairs.n_blocks // WIDE if tables.pairs.goal > 0 else 0


cdef inline void _fill_tile(
    const Tables* tables, int own_tile, int partner_tile, Limits* running, f32v* entries
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef size_t f, g, lane, n = problem.n_samples, n_padding = tables.pairs.n_padding
    cdef size_t first_partner = partner_tile * TILE
    cdef const f32v* partners = tables.blocks + partner_tile * WIDE * n
    cdef float* row
    cdef f32v share = f32_splat(0.5 / (tables.pairs.size - 1))
    for f in range(<size_t> TILE):
        lane, row = own_tile * TILE + f, <float*> (entries + f * WIDE)
        if lane < n_padding:
            for g in range(<size_t> TILE):
                row[g] = 0
            continue
        if problem.kind == CLASSES:
            class_entries(problem, &tables.form, tables.cells + lane * n, partners, <f32v*> row)
        else:
            graded_entries(
                problem, &tables.form, tables.cells + lane * n, partners, running, <f32v*> row
            )
        for g in range(<size_t> WIDE):
            (<f32v*> row)[g] *= share
        # The form says nothing of a subset with a zero row, so one such pair reaches the goal.
        for g in range(<size_t> TILE if tables.has_zero[lane] else 0):
            if tables.has_zero[first_partner + g]:
                row[g] = 2 * sqrt(tables.form.goal)
        for g in range(n_padding if partner_tile == 0 else 0):
            row[g] = 0
        if own_tile == partner_tile:
            row[f] = 0


cdef inline void fill_table(const void* prepared, int part) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Limits* running = tables.running + <size_t> part * tables.problem.n_samples * (
        tables.problem.kind != CLASSES
    )
    cdef float forward[TILE][TILE]
    cdef float other[TILE][TILE]
    cdef const float* backward
    cdef uint32_t* pairs
    cdef Py_ssize_t tile, f, g
    for tile in range(part, tables.pairs.n_blocks // WIDE):
        _fill_tile(tables, part, tile, running, <f32v*> forward)
        if tile > part:
            _fill_tile(tables, tile, part, running, <f32v*> other)
        backward = &other[0][0] if tile > part else &forward[0][0]
        for f in range(TILE):
            pairs = <uint32_t*> (tables.pairs.rows[part * TILE + f] + tile * WIDE)
            for g in range(TILE):
                pairs[g] = pack_pair(forward[f][g], backward[g * TILE + f])


cdef inline double end_table(void* prepared, int n_fixed) noexcept nogil:
    find_largest(&(<Tables*> prepared).pairs)
    return passing_share(&(<Tables*> prepared).pairs, n_fixed)
