"""A rough screen for magnitude maps against graded targets under Pearson's loss.

Rows ascend by score, so the target is nearly constant on a tile: the pairs between two blocks of
four neighbouring rows. With norms coded in bytes, two instructions sum a tile's gaps for a vector
of subsets. What the tiles leave out of the standardized target has a root mean square `residue`,
and by Cauchy-Schwarz moves a correlation by no more.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, fabs, lrint, sqrt
from libc.stdint cimport uint32_t

from simmap._kernels.runtime cimport Arena, Watch, allocate, should_stop
from simmap._kernels.search.by_rows cimport copy_by_rows, row_width
from simmap._kernels.search.problem cimport GRADED, MAGNITUDE, PEARSON, Problem, target_row
from simmap._kernels.search.screen cimport Batch, Run, Screen
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    gap_error,
    load_prefix,
    pearson_bound,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    f32_from_i32,
    f32_max,
    f32_min,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sqrt,
    f32v,
    i16_paired_products,
    i16v,
    i32_from_f32,
    i32_lane_numbers,
    i32_less,
    i32_select,
    i32_shift_left,
    i32_splat,
    i32v,
    i64_splat,
    i64v,
    u8_octet_gaps,
    u8v,
)


cdef enum:
    BLOCK = 4  # bytes; a block of one or two rows repeats them
    TOP_CODE = 255
    TOP_WEIGHT = 2047
    BURST = 256  # tiles whose sum stays inside 32 bits: 256 * 16 * 255 * 2047 < 2**31
    # A block does not reach across more ranks than this, so tied scores get blocks of their own.
    WIDEST_BLOCK = 8
    # With fewer rows the residue passes 1/4, and with more the weights take over 50 MB.
    FEWEST_ROWS = 28
    MOST_ROWS = 20_000
    TERM_ROUNDINGS = 16  # more than any term of a sum takes, and then the bound itself
    ROWS_WORTH_A_CHECK = 1000  # for Ctrl-C, which costs a clock reading

cdef struct Tables:
    const Problem* problem
    int size
    const float* rows
    int n_blocks
    int* starts  # blocks + 1
    int* weights  # of tiles (0, 0), (1, 0), (1, 1), ...
    double step  # what one unit of weight stands for
    double residue
    double bias  # the size of the residue's mean
    double drift  # the relative error of a float32 sum over the rows, or over the bursts

# The part of a run that fills the lanes from `first_lane` on, up to the next piece.
cdef struct Piece:
    const float* rows
    int first_lane

cdef struct Scratch:
    Piece pieces[F32_LANES]
    float* prefix_squares  # pieces x stride
    f32v* squares  # one a row
    u8v* doubled  # blocks x 2: a block's codes twice over, for the even subsets and the odd


cdef void _cut_blocks(Tables* tables) noexcept nogil:
    cdef const double* positions = tables.problem.positions
    cdef int length, start = 0, n = tables.problem.n_samples
    while start < n:
        length = BLOCK
        while start + length > n or (
            (positions[start + length - 1] - positions[start]) * n > WIDEST_BLOCK
        ):
            length //= 2
        start += length
        tables.n_blocks += 1
        tables.starts[tables.n_blocks] = start


cdef void _weigh_tiles(Tables* tables, double* goals) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef const int* starts = tables.starts
    cdef int later, earlier, i, j, count, n = problem.n_samples
    cdef int* weight = tables.weights
    cdef double goal, sums, squares, repeats, coded, bias = 0, residue = 0
    cdef double mean = problem.target_mean, gain = 1 / problem.target_sd
    tables.step = max(mean, problem.target_max - mean) * gain / TOP_WEIGHT
    for later in range(tables.n_blocks):
        for i in range(starts[later], starts[later + 1]):
            target_row(problem, i, goals + (i - starts[later]) * n)
        for earlier in range(later + 1):
            sums = squares = count = 0
            for i in range(starts[later], starts[later + 1]):
                for j in range(starts[earlier], min(starts[earlier + 1], i)):
                    goal = (goals[(i - starts[later]) * n + j] - mean) * gain
                    sums, squares, count = sums + goal, squares + goal * goal, count + 1
            # How often a tile holds each of its pairs.
            repeats = BLOCK * BLOCK * (1 + (earlier == later)) // (
                (starts[later + 1] - starts[later]) * (starts[earlier + 1] - starts[earlier])
            )
            weight[0] = lrint(sums / (max(count, 1) * repeats * tables.step))
            coded = weight[0] * repeats * tables.step
            bias += sums - count * coded
            residue += squares - coded * (2 * sums - count * coded)
            weight += 1
    # The sums cancel, but float64 keeps far more than a float32 rounding of them.
    tables.bias = fabs(bias) / problem.n_pairs + ROUNDING
    tables.residue = sqrt(residue / problem.n_pairs + ROUNDING)


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if problem.metric != MAGNITUDE or problem.kind != GRADED or problem.loss != PEARSON:
        return NULL
    cdef size_t n = problem.n_samples
    if not FEWEST_ROWS <= n <= MOST_ROWS:
        return NULL
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef int* starts = <int*> allocate(arena, (n + 1) * sizeof(int))
    cdef double* goals = <double*> allocate(arena, BLOCK * n * sizeof(double))
    if arena.failed:
        return NULL
    tables.problem, tables.size, tables.starts = problem, size, starts
    _cut_blocks(tables)
    cdef size_t n_blocks = tables.n_blocks
    tables.rows = copy_by_rows(problem, arena)
    tables.weights = <int*> allocate(arena, n_blocks * (n_blocks + 1) // 2 * sizeof(int))
    if arena.failed:
        return NULL
    _weigh_tiles(tables, goals)
    tables.drift = (n_blocks * (n_blocks // BURST + 1) + TERM_ROUNDINGS) * ROUNDING
    return tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    if scratch != NULL:
        scratch.prefix_squares = <float*> allocate(arena, tables.problem.stride * sizeof(f32v))
        scratch.squares = <f32v*> allocate(arena, tables.problem.n_samples * sizeof(f32v))
        scratch.doubled = <u8v*> allocate(arena, 2 * tables.n_blocks * sizeof(u8v))
    return scratch


cdef inline void _load_squares(
    const Tables* tables, Scratch* scratch, int n_pieces, f32v* limits
) noexcept nogil:
    """Fill the lanes, and find each one's lowest and highest square."""
    cdef size_t i, width = row_width(tables.problem), stride = tables.problem.stride
    cdef const float* prefix_squares = scratch.prefix_squares
    cdef f32v* squares = scratch.squares
    cdef f32v x, square, low = f32_splat(INFINITY), high = f32_splat(0)
    cdef Piece pieces[F32_LANES]
    cdef int p
    for p in range(n_pieces):
        pieces[p] = scratch.pieces[p]
    for i in range(<size_t> tables.problem.n_samples):
        x = (<const f32v*> (pieces[0].rows + i * width))[0]
        square = x * x + prefix_squares[i]
        for p in range(1, n_pieces):
            x = (<const f32v*> (pieces[p].rows + i * width))[0]
            square = f32_select(
                i32_less(i32_lane_numbers(), i32_splat(pieces[p].first_lane)), square,
                x * x + prefix_squares[p * stride + i],
            )
        squares[i] = square
        low, high = f32_min(low, square), f32_max(high, square)
    limits[0], limits[1] = low, high


cdef inline void _code_norms(
    const Tables* tables, Scratch* scratch, f32v gain, f32v shift, f32v* moments
) noexcept nogil:
    """Code norm * gain + shift. Sum it, its square, and the square of what coding takes off."""
    cdef const f32v* squares = scratch.squares
    cdef const int* starts = tables.starts
    cdef u8v* doubled = scratch.doubled
    cdef f32v square, value, first, second, third, half_code = f32_splat(0.5)
    cdef i32v code, codes
    cdef i64v once, low_half = i64_splat(<uint32_t> -1)
    cdef int block, byte, length, half
    moments[0] = moments[1] = moments[2] = f32_splat(0)
    for block in range(tables.n_blocks):
        length = starts[block + 1] - starts[block]
        codes = i32_splat(0)
        first = second = third = f32_splat(0)
        for byte in range(BLOCK):
            square = squares[starts[block] + (byte & (length - 1))]
            value = square * f32_rough_rsqrt(square) * gain + shift
            code = i32_from_f32(value)
            codes |= i32_shift_left(code, 8 * byte)
            first += value
            second += value * value
            # Codes are rounded down, and a shift that all share moves no gap.
            value -= f32_from_i32(code) + half_code
            third += value * value
        moments[0] += first * (<float> length / BLOCK)
        moments[1] += second * (<float> length / BLOCK)
        moments[2] += third * (<float> length / BLOCK)
        for half in range(2):
            once = (<i64v> codes >> 32 * half) & low_half
            doubled[2 * block + half] = <u8v> (once | once << 32)


cdef inline i32v _rotated(i32v codes, int bits) noexcept nogil:
    return i32_shift_left(codes, bits) | (codes >> 32 - bits) & i32_splat((1 << bits) - 1)


cdef inline f32v _sum_tiles(const Tables* tables, const u8v* doubled, Watch* watch) noexcept nogil:
    cdef const int* weights = tables.weights
    cdef i32v is_odd = -(i32_lane_numbers() & i32_splat(1))
    cdef i32v own, sums
    cdef i64v gaps[2]
    cdef u8v turns[2][2]  # the later block's four rotations meet each earlier row once
    cdef f32v total = f32_splat(0)
    cdef Py_ssize_t later, earlier, burst, half
    for later in range(tables.n_blocks):
        if later * BLOCK > ROWS_WORTH_A_CHECK and should_stop(watch):
            break
        for half in range(2):
            own = <i32v> doubled[2 * later + half]
            own = i32_select(is_odd, _rotated(own, 8), own)
            turns[half][0], turns[half][1] = <u8v> own, <u8v> _rotated(own, 16)
        for burst from 0 <= burst <= later by BURST:
            sums = i32_splat(0)
            for earlier in range(burst, min(burst + BURST, later + 1)):
                for half in range(2):
                    gaps[half] = u8_octet_gaps(doubled[2 * earlier + half], turns[half][0])
                    gaps[half] += u8_octet_gaps(doubled[2 * earlier + half], turns[half][1])
                sums += i16_paired_products(
                    <i16v> (gaps[0] | gaps[1] << 32), <i16v> i32_splat(weights[earlier])
                )
            total += f32_from_i32(sums)
        weights += later + 1
    return total


cdef f32v _bound_lanes(
    const Tables* tables, Scratch* scratch, int n_pieces, Watch* watch
) noexcept nogil:
    cdef const Problem* problem = tables.problem
    cdef float n = problem.n_samples, drift = tables.drift, share = 1.0 / problem.n_pairs
    cdef f32v low, high, zero = f32_splat(0)
    cdef f32v limits[2]
    cdef f32v moments[3]
    # Constants for the usual counts keep the pieces in registers.
    if n_pieces == 1:
        _load_squares(tables, scratch, 1, limits)
    elif n_pieces == 2:
        _load_squares(tables, scratch, 2, limits)
    else:
        _load_squares(tables, scratch, n_pieces, limits)
    # Two norms' errors. With that much room at either end, no code leaves its byte.
    high = f32_sqrt(limits[1]) + REACH_FLOOR
    cdef f32v fuzz = high * <float> (2 * ROUGH_ERROR + gap_error(tables.size))
    low = f32_sqrt(limits[0]) - fuzz
    cdef f32v step = (high + fuzz - low) * f32_splat(1.0 / TOP_CODE), gain = f32_splat(1) / step
    _code_norms(tables, scratch, gain, -low * gain, moments)
    fuzz *= gain
    # From here on all is in codes. The squared sum drifts twice, and is no larger than `squares`.
    cdef f32v squares = moments[1] * (n * share), squared_sum = moments[0] * moments[0] * share
    cdef f32v doubt = squares * f32_splat(3 * drift)
    cdef f32v most = f32_sqrt(squares - squared_sum + doubt) + fuzz
    # By Cauchy-Schwarz on the sorted norms, the squared mean gap is at most 2 (n + 1) / 3n of the
    # mean squared gap. The rest of it is the least variance.
    cdef f32v least = f32_max(squares - squared_sum - doubt, zero) * f32_splat((n - 2) / (3 * n))
    least = f32_max(f32_sqrt(least) - fuzz, zero)
    # The squared differences among n coding errors add up to at most n times their squares.
    cdef f32v error = fuzz + f32_sqrt(moments[2] * f32_splat(n * share * (1 + drift)))
    cdef f32v covariance = _sum_tiles(tables, scratch.doubled, watch)
    covariance *= f32_splat(tables.step * share)
    covariance += (error + (most + error) * drift) * <float> (1 + tables.residue)
    covariance += most * <float> tables.bias
    least, most = least * step, most * step
    return pearson_bound(problem, covariance * step, least * least, most * most) - <float> (
        tables.residue
    )


cdef void bound(const void* prepared, void* room, const Batch* batch) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    cdef f32v* bounds = <f32v*> batch.bounds
    cdef const Run* run
    cdef int r, feature, n_taken, n_filled = 0, n_pieces = 0
    for r in range(batch.n_runs):
        run = batch.runs + r
        feature = run.first
        while feature < run.first + run.count:
            load_prefix(
                tables.problem, run.prefix, tables.size - 1,
                scratch.prefix_squares + n_pieces * tables.problem.stride,
            )
            scratch.pieces[n_pieces] = Piece(tables.rows + feature - n_filled, n_filled)
            n_taken = min(F32_LANES - n_filled, run.first + run.count - feature)
            feature, n_filled, n_pieces = feature + n_taken, n_filled + n_taken, n_pieces + 1
            if n_filled == F32_LANES:
                bounds[0] = _bound_lanes(tables, scratch, n_pieces, batch.watch)
                bounds, n_filled, n_pieces = bounds + 1, 0, 0
    if n_filled:
        bounds[0] = _bound_lanes(tables, scratch, n_pieces, batch.watch)


cdef Screen screen = Screen(prepare, make_scratch, bound)
functions = PyCapsule_New(&screen, NULL, NULL)
