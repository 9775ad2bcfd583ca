"""A rough screen for magnitude maps against classes under the absolute loss, with no sort.

Let F_c(r) be the share of class c whose norm is at most r. Summed gaps are integrals of products of
these, and |far - gap| >= far - gap, so

    error >= far * between_share + integral of Q dr,
    Q = sum of own_c F_c (1 - F_c) - sum over a != b of across_a across_b F_a (1 - F_b).

Knots cut the norms' range into cells. A row's squared norm is coded as one byte, and the sum of
|code - knot| at two knots gives P_c, nearly the mean of F_c over the cell between them. Q is
quadratic, so with x = F - P in a cell, and e the mean of x,

    Q(F) = Q(P) + gradient . x - sum of own_c x_c**2 + sum over a != b of across_a across_b x_a x_b.

- A code is within 1 of its square. So F, at the knot between two cells, lies between their P.
- Only rows coded inside the cell add to e, and their share M is at most P_next - P_previous. Each
  adds at most `coding` = 1 / (the cell's codes) either way. P is a mean over squares, not norms,
  which takes at most `bend` more away: the most that the root rises over its chord.
- Every x rises with r, so the mean of x_a x_b is at least e_a e_b (Chebyshev's sum inequality),
  which is at least -coding (coding + bend) (M_a**2 + M_b**2) / 2.
- If x runs from -s to t, the mean of x**2 is at most st + e (t - s) <= (s**2 + t**2 + e**2) / 2.
  A cell's t and the next one's s add up to the step d between their P, and M**2 is at most twice
  the sum of its two d**2. So all second-order terms are multiples of the d**2.

The slack falls with the square of the number of cells, which follows what the cutoff calls for.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint8_t, uint64_t

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, MAGNITUDE, Problem
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport ROUNDING, column32, gap_error, vectors_for
from simmap._kernels.simd cimport (
    F32_LANES,
    F64_LANES,
    f32_from_i32,
    f32_less_bits,
    f32_min,
    f32_splat,
    f32v,
    i32_splat,
    i32v,
    i64_splat,
    i64v,
    u8_octet_gaps,
    u8v,
)


cdef enum:
    OCTET = 8  # rows that share a 64-bit lane; classes are padded to whole ones with zeros
    TOP_CODE = 255
    KNOTS_A_PASS = 3  # the two outer knots need none: their sums follow from the codes' total
    N_GRIDS = 8  # each takes one pass more than the one before
    FEWEST_CELLS = KNOTS_A_PASS + 1
    MOST_CELLS = N_GRIDS * KNOTS_A_PASS + 1
    FEWEST_CODES = 3  # in a cell; with fewer, `coding` would undo what the cell gains
    MOST_ROWS = 8_000_000  # sums of codes stay inside 31 bits
    # A share P takes 12 roundings, on numbers that padding can make 4 times its size. A term of
    # the bound has two such factors and a few roundings of its own.
    TERM_ROUNDINGS = 128
    # The first grid to try moves up by one in this many failures, and down in this many successes.
    # One block in eight then needs a finer grid, which costs about what one grid more for all does.
    FAILURES_A_GRID = 4
    SUCCESSES_A_GRID = 32

cdef struct Cell:
    int knot  # the lower one, repeated in each byte
    float half_density  # 1 / (2 codes)
    float width  # in norms
    # The least and the most that e / M can be, times the width.
    float least_shift
    float most_shift
    # What d**2 at the lower knot costs: times own_c, and times across_c times all other `across`.
    float own_cost
    float across_cost

cdef struct Grid:
    int n_cells
    Cell cells[MOST_CELLS + 1]  # and an empty one, for the top knot

cdef struct Group:
    int first_octet
    int end_octet
    float share  # of one row
    float offset  # P where a knot's sum equals the next one's
    float own
    float across
    float to_others  # across times all other classes' across

cdef struct Tables:
    int size
    int n_classes
    Group* classes
    int n_rows  # padded
    size_t stride
    float* squares  # features x stride, in codes
    size_t width
    int64_t* codes  # octets x width
    int64_t* totals  # of each class's codes: classes x width
    float start  # far * between_share, less all rounding
    Grid grids[N_GRIDS]

cdef struct Scratch:
    float* prefix_squares
    uint8_t* prefix_codes
    int* prefix_totals  # one a class
    f32v* shares  # classes x MOST_CELLS
    int effort  # the first grid to try, times SUCCESSES_A_GRID


cdef void _cut_cells(Grid* grid, int n_cells, double root_code) noexcept nogil:
    """Cells of about equal width in norms. `root_code` is the norm whose square is one code."""
    cdef int j, low = 0, high
    cdef double width, coding, bend, own_cost, across_cost, previous_width = 0
    cdef Cell* cell
    grid.n_cells = n_cells
    for j in range(n_cells):
        cell, high = grid.cells + j, FEWEST_CODES * (j + 1)
        high += (TOP_CODE - FEWEST_CODES * n_cells) * (j + 1) * (j + 1) // (n_cells * n_cells)
        width, coding = (sqrt(high) - sqrt(low)) * root_code, 1.0 / (high - low)
        bend = (sqrt(high) - sqrt(low)) / (4 * (sqrt(high) + sqrt(low)))
        cell.knot, cell.half_density, cell.width = low * 0x01010101U, coding / 2, width
        cell.least_shift, cell.most_shift = -(coding + bend) * width, coding * width
        own_cost = width * (coding + bend) * (coding + bend)
        across_cost = 2 * width * coding * (coding + bend)
        cell.own_cost += own_cost + max(width, previous_width) / 2
        cell.across_cost += across_cost
        cell[1].own_cost, cell[1].across_cost = own_cost, across_cost
        low, previous_width = high, width
    grid.cells[n_cells].own_cost += previous_width / 2


cdef double _weigh_classes(Tables* tables, const Problem* problem) noexcept nogil:
    """Return a limit on the size of Q's terms, and of its gradient's."""
    cdef int c, size, n_octets, first = 0
    cdef double across, own, all_across = 0, all_own = 0
    for c in range(problem.n_classes):
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        n_octets = (size + OCTET - 1) // OCTET
        own, across = problem.within[c] * size * size, problem.across[c] * size
        # Half of all rows, less the padding, which lies below every cell.
        tables.classes[c] = Group(
            first, first + n_octets, 1.0 / size, 1 - OCTET * n_octets / (2.0 * size), own, across, 0
        )
        first, all_across, all_own = first + n_octets, all_across + across, all_own + own
    for c in range(problem.n_classes):
        tables.classes[c].to_others = tables.classes[c].across * (
            all_across - tables.classes[c].across
        )
    tables.n_rows = first * OCTET
    return all_own + 2 * all_across * all_across


cdef inline int _class_total(
    const Group* group, const uint8_t* codes, size_t stride
) noexcept nogil:
    """The sum of a class's codes, whose octets lie `stride` apart."""
    cdef uint64_t pairs, total = 0, low_bytes = 0x00FF00FF00FF00FFULL
    cdef Py_ssize_t octet
    for octet in range(group.first_octet, group.end_octet):
        pairs = (<const uint64_t*> codes)[octet * stride]
        pairs = (pairs & low_bytes) + (pairs >> 8 & low_bytes)
        total += pairs * 0x0001000100010001ULL >> 48
    return total


cdef void _code_squares(Tables* tables, const Problem* problem, double gain) noexcept nogil:
    cdef size_t feature, i, octet
    cdef int c
    cdef float* squares
    cdef const float* x
    cdef uint8_t* codes
    for feature in range(<size_t> problem.n_features):
        for c in range(problem.n_classes):
            squares = tables.squares + feature * tables.stride
            squares += tables.classes[c].first_octet * OCTET
            x = column32(problem, feature) + problem.class_starts[c]
            for i in range(<size_t> (problem.class_starts[c + 1] - problem.class_starts[c])):
                squares[i] = gain * x[i] * x[i]
        squares = tables.squares + feature * tables.stride
        for octet in range(<size_t> tables.n_rows // OCTET):
            codes = <uint8_t*> (tables.codes + octet * tables.width + feature)
            for i in range(OCTET):
                codes[i] = <uint8_t> <int> (squares[octet * OCTET + i] + 0.5)
        for c in range(problem.n_classes):
            tables.totals[c * tables.width + feature] = _class_total(
                tables.classes + c, <uint8_t*> (tables.codes + feature), tables.width
            )


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != MAGNITUDE or problem.kind != CLASSES or problem.loss != ABSOLUTE:
        return NULL
    cdef int i
    cdef double peak = 0
    for i in range(problem.n_features):
        peak = max(peak, problem.peaks[i])
    # With under an octet a class, the work on cells costs more than a sort.
    if peak == 0 or not OCTET * problem.n_classes <= problem.n_samples <= MOST_ROWS:
        return NULL
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef Group* classes = <Group*> allocate(arena, problem.n_classes * sizeof(Group))
    if arena.failed:
        return NULL
    tables.size, tables.n_classes, tables.classes = size, problem.n_classes, classes
    cdef double weight = _weigh_classes(tables, problem)
    tables.stride = vectors_for(tables.n_rows) * F32_LANES
    # An odd number of cache lines an octet spreads a column over all the cache's sets.
    tables.width = ((problem.n_features + F32_LANES + 7) // 8 | 1) * 8
    tables.squares = <float*> allocate(arena, problem.n_features * tables.stride * sizeof(float))
    tables.codes = <int64_t*> allocate(arena, tables.n_rows * tables.width)
    tables.totals = <int64_t*> allocate(arena, tables.n_classes * tables.width * sizeof(int64_t))
    if arena.failed:
        return NULL
    # The prefix and the last feature are each rounded by half a code, so one code is kept free.
    cdef double gain = (TOP_CODE - 1) / (size * peak), reach = sqrt(TOP_CODE / gain)
    _code_squares(tables, problem, gain)
    for i in range(N_GRIDS):
        _cut_cells(tables.grids + i, FEWEST_CELLS + i * KNOTS_A_PASS, 1 / sqrt(gain))
    # The argument holds exactly for the float32 squares, whose gaps are off by `gap_error`.
    cdef double wanted = problem.far * problem.unit * problem.between_share
    cdef double summing = (TERM_ROUNDINGS + MOST_CELLS + 2 * problem.n_classes) * ROUNDING
    tables.start = wanted * (1 - summing) - reach * (gap_error(size) + summing * weight)
    return tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, tables.stride * sizeof(float))
        scratch.prefix_codes = <uint8_t*> allocate(arena, tables.stride)
        scratch.prefix_totals = <int*> allocate(arena, tables.n_classes * sizeof(int))
        scratch.shares = <f32v*> allocate(arena, tables.n_classes * MOST_CELLS * sizeof(f32v))
    return scratch


cdef inline void _code_prefix(
    const Tables* tables, Scratch* scratch, const int* prefix
) noexcept nogil:
    cdef float* squares = scratch.prefix_squares
    cdef uint8_t* codes = scratch.prefix_codes
    cdef f32v total
    cdef Py_ssize_t i, level, stride = tables.stride
    for i in range(stride // F32_LANES):
        total = f32_splat(0)
        for level in range(tables.size - 1):
            total += (<const f32v*> (tables.squares + prefix[level] * stride))[i]
        (<f32v*> squares)[i] = total
    for i in range(stride):
        codes[i] = <uint8_t> <int> (squares[i] + <float> 0.5)
    for i in range(tables.n_classes):
        scratch.prefix_totals[i] = _class_total(tables.classes + i, codes, 1)


cdef inline void _sum_knots(
    const Tables* tables, const Group* group, const int64_t* prefix, const int64_t* codes,
    const Cell* cells, int n_halves, i32v* sums,
) noexcept nogil:
    """Sum |code - knot| over a class. Even lanes get the first half of the subsets."""
    cdef i64v parts[2][KNOTS_A_PASS]
    cdef u8v knots[KNOTS_A_PASS]
    cdef u8v keys
    cdef Py_ssize_t j, half, octet
    for j in range(KNOTS_A_PASS):
        knots[j] = <u8v> i32_splat(cells[j].knot)
        parts[0][j] = parts[1][j] = i64_splat(0)
    for octet in range(group.first_octet, group.end_octet):
        for half in range(n_halves):
            keys = (<const u8v*> (codes + octet * tables.width))[half]
            keys += <u8v> i64_splat(prefix[octet])
            for j in range(KNOTS_A_PASS):
                parts[half][j] += u8_octet_gaps(keys, knots[j])
    for j in range(KNOTS_A_PASS):
        sums[j] = <i32v> (parts[0][j] | parts[1][j] << 32)


cdef inline f32v _bound_block(
    const Tables* tables, const Scratch* scratch, const Cell* cells, int n_cells, int n_classes,
    f32v* all_shares, int feature, int n_halves,
) noexcept nogil:
    cdef const i64v* totals
    cdef i32v sums[MOST_CELLS + 1]
    cdef f32v pooled[MOST_CELLS]  # the sum of across_c P_c
    cdef f32v share, below, above, step, slope, gradient, terms, own_steps, across_steps
    cdef f32v zero = f32_splat(0), one = f32_splat(1), total = zero
    cdef f32v* shares
    cdef const Group* group
    cdef int c, j
    for c in range(n_classes):
        group, shares = tables.classes + c, all_shares + c * n_cells
        totals = <const i64v*> (tables.totals + c * tables.width + feature)
        sums[0] = <i32v> (totals[0] | totals[1] << 32) + i32_splat(scratch.prefix_totals[c])
        for j from 1 <= j < n_cells by KNOTS_A_PASS:
            _sum_knots(
                tables, group, <const int64_t*> scratch.prefix_codes, tables.codes + feature,
                cells + j, n_halves, sums + j,
            )
        sums[n_cells] = i32_splat(TOP_CODE * OCTET * (group.end_octet - group.first_octet))
        sums[n_cells] -= sums[0]
        for j in range(n_cells):
            share = f32_from_i32(sums[j + 1] - sums[j]) * cells[j].half_density
            share = shares[j] = share * group.share + group.offset
            pooled[j] = group.across * share + (pooled[j] if c else zero)
    for c in range(n_classes):
        group, shares = tables.classes + c, all_shares + c * n_cells
        below = terms = own_steps = across_steps = zero
        for j in range(n_cells):
            share, above = shares[j], shares[j + 1] if j + 1 < n_cells else one
            # This class's part of Q(P) is P (own - to_others + slope), and the gradient has the
            # slope twice.
            slope = group.across * pooled[j] - (group.own + group.across * group.across) * share
            gradient = slope + (group.own - group.to_others)
            terms += cells[j].width * share * gradient
            gradient += slope
            terms += (above - below) * f32_min(
                cells[j].least_shift * gradient, cells[j].most_shift * gradient
            )
            step = (share - below) * (share - below)
            own_steps += cells[j].own_cost * step
            across_steps += cells[j].across_cost * step
            below = share
        step = (one - below) * (one - below)
        own_steps += cells[n_cells].own_cost * step
        across_steps += cells[n_cells].across_cost * step
        total += terms - group.own * own_steps - group.to_others * across_steps
    return total + tables.start


cdef inline f32v _bound_on_grid(
    const Tables* tables, const Scratch* scratch, const Grid* grid, int feature, int count
) noexcept nogil:
    # Where the effect is clear, nearly all work is the first case, which stays in registers.
    cdef f32v shares[2 * FEWEST_CELLS]
    cdef int n_cells = grid.n_cells, n_classes = tables.n_classes
    if n_cells == FEWEST_CELLS and n_classes == 2:
        return _bound_block(tables, scratch, grid.cells, FEWEST_CELLS, 2, shares, feature, 2)
    if count > F64_LANES:
        return _bound_block(
            tables, scratch, grid.cells, n_cells, n_classes, scratch.shares, feature, 2
        )
    return _bound_block(tables, scratch, grid.cells, n_cells, n_classes, scratch.shares, feature, 1)


cdef inline void _bound_lanes(
    const Tables* tables, Scratch* scratch, int feature, int count, float cutoff, float* bounds
) noexcept nogil:
    cdef int lane, grid = scratch.effort // SUCCESSES_A_GRID, first_grid = grid
    cdef float found[F32_LANES]
    while True:
        (<f32v*> found)[0] = _bound_on_grid(tables, scratch, tables.grids + grid, feature, count)
        for lane in range(F64_LANES):
            bounds[lane], bounds[F64_LANES + lane] = found[2 * lane], found[2 * lane + 1]
        if not ~f32_less_bits(f32_splat(cutoff), (<f32v*> bounds)[0]) & ((1 << count) - 1):
            break
        if grid == first_grid:
            scratch.effort += SUCCESSES_A_GRID // FAILURES_A_GRID
        if grid == N_GRIDS - 1:
            break
        grid = min(2 * grid + 1, N_GRIDS - 1)
    scratch.effort = min(max(scratch.effort - 1, 0), N_GRIDS * SUCCESSES_A_GRID - 1)


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef int r, i
    for r in range(batch.n_runs):
        run = batch.runs + r
        _code_prefix(tables, scratch, run.prefix)
        for i from 0 <= i < run.count by F32_LANES:
            _bound_lanes(
                tables, scratch, run.first + i, min(run.count - i, <int> F32_LANES), batch.cutoff,
                bounds + i,
            )
        bounds += run.count


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
