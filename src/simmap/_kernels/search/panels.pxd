# Sums over all pairs in 8 or 16 bits a pair, for any equally weighted target.
#
# Each row becomes small integers, its codes, repeated to fill 32 bits so that a plain load
# broadcasts them. The target is stored in panels: one vector of earlier rows for each later row.
# A 32-bit lane holds rows that lie F32_LANES apart, which spares any shuffling.

from libc.math cimport fabs, lrint, sqrt

from simmap._kernels.runtime cimport Arena, Watch, allocate, should_stop
from simmap._kernels.search.problem cimport ABSOLUTE, GRADED, MATRIX, PEARSON, Problem, target_row
from simmap._kernels.search.screen_math cimport ROUNDING, scalar_pearson_bound
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_from_i32,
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
    MOST_CODES = 16  # a row
    MOST_PAIRS = 200_000_000  # past this, the panels would take over 600 MB
    GROUP = 16  # subsets that share a tile while it is in the cache
    TILE = 256
    # Each of two sums takes half a burst, and stays inside 32 bits: 32 * 2 * 16383 * 2047 < 2**31.
    BURST = 64
    TOP_GOAL = 2047
    TOP_NORM = 16380
    TOP_BYTE = 255
    UNIT_LENGTH = 32000
    UNIT_COSINE = 15625  # UNIT_LENGTH**2 / 65536

cdef extern from *:
    # Norms reach 2**52, so the gain of a finer step could overflow float32.
    const double FINEST_STEP "1e-9"

# What is summed: the map's distances from the target, its products with the standardized target,
# or the map itself. A gap is a value of the magnitude map.
cdef enum Sum:
    COSINE_MISSES
    COSINE_PRODUCTS
    BYTE_GAP_MISSES
    GAP_MISSES
    GAP_PRODUCTS
    GAPS

cdef struct Panels:
    const Problem* problem
    i32v* goals
    i32v* masks  # by distance from a panel's first row: the lanes that hold an earlier row
    double step  # what one step of the stored target stands for
    double error  # its mean error (Pearson: root mean square), in steps

cdef struct Coded:
    int* codes  # codes a row x stride
    double mean  # over pairs, of what was summed


cdef inline bint suits_panels(const Problem* problem) noexcept nogil:
    if problem.kind not in (GRADED, MATRIX) or problem.loss not in (ABSOLUTE, PEARSON):
        return False
    return problem.n_pairs <= MOST_PAIRS


cdef inline int _rows_in_lane(Sum what) noexcept nogil:
    return 4 if what == BYTE_GAP_MISSES else 2


cdef inline void _put(i32v* vector, int row, int value, int rows_in_lane) noexcept nogil:
    cdef int bits = 32 // rows_in_lane
    (<unsigned int*> vector)[row % F32_LANES] |= (
        <unsigned int> (value & ((1 << bits) - 1)) << bits * (row // F32_LANES)
    )


cdef inline bint make_panels(
    Panels* panels, const Problem* problem, Sum what, double step, Arena* arena
) noexcept nogil:
    """Store the target in `step`s (Pearson: as finely as fits). False if that cannot be done."""
    cdef int i, j, first, code, n = problem.n_samples, width = _rows_in_lane(what) * F32_LANES
    cdef double goal, errors = 0, shift = 0, gain = problem.far * problem.unit
    cdef i32v* panel
    if problem.loss != ABSOLUTE:
        shift, gain = problem.target_mean, 1 / problem.target_sd
        step = max(shift, problem.target_max - shift) * gain / TOP_GOAL
    if not step > FINEST_STEP:
        return False
    cdef double* row = <double*> allocate(arena, n * sizeof(double))
    panels.problem, panels.step = problem, step
    panels.masks = <i32v*> allocate(arena, width * sizeof(i32v))
    panels.goals = <i32v*> allocate(arena, (problem.n_pairs // width + n) * sizeof(i32v))
    if arena.failed:
        return False
    for i in range(width):
        for j in range(i):
            _put(panels.masks + i, j, 0xFF if what == BYTE_GAP_MISSES else 1, _rows_in_lane(what))
    gain /= step
    for i in range(1, n):
        target_row(problem, i, row)
        panel = panels.goals
        for first from 0 <= first < i by width:
            for j in range(first, min(first + width, i)):
                goal = (row[j] - shift) * gain
                code = lrint(goal)
                errors += fabs(code - goal) if problem.loss == ABSOLUTE else (code - goal) ** 2
                _put(panel + i - first - 1, j - first, code, _rows_in_lane(what))
            panel += n - first - 1
    errors /= problem.n_pairs
    panels.error = errors if problem.loss == ABSOLUTE else sqrt(errors)
    return True


cdef inline i32v repeated_codes(f32v values, Sum what) noexcept nogil:
    cdef i32v codes = i32_from_f32(values) & i32_splat(0xFFFF)
    if what == BYTE_GAP_MISSES:
        codes |= i32_shift_left(codes, 8)
    return codes | i32_shift_left(codes, 16)


cdef inline i32v _terms(
    const int* later, size_t stride, const i32v* earlier, i32v goal, i32v mask, int size, Sum what
) noexcept nogil:
    """One later row against a vector of earlier ones."""
    cdef i32v own = i32_splat(later[0])
    cdef i16v value
    cdef u8v gaps
    cdef int a
    if what == BYTE_GAP_MISSES:
        gaps = u8_excess(<u8v> own, <u8v> earlier[0]) | u8_excess(<u8v> earlier[0], <u8v> own)
        return u8_summed_gaps(gaps & <u8v> mask, <u8v> goal)
    if what == COSINE_MISSES or what == COSINE_PRODUCTS:
        # Each product is rounded down by half a code on average, which is given back here.
        # Against a standardized target, minus the cosine does as well as the map.
        value = i16_splat((UNIT_COSINE if what == COSINE_MISSES else 0) - size // 2)
        for a in range(size):
            value -= i16_high_product(<i16v> i32_splat(later[a * stride]), <i16v> earlier[a])
    else:
        value = i16_abs(<i16v> own - <i16v> earlier[0])
    if what == COSINE_PRODUCTS or what == GAP_PRODUCTS:
        return i16_paired_products(value, <i16v> goal)
    if what != GAPS:
        value = i16_abs(value - <i16v> goal)
    return i16_paired_products(value, <i16v> mask)


cdef inline f32v _sum_rows(
    const int* later, size_t stride, const i32v* earlier, const i32v* goals, const i32v* masks,
    Py_ssize_t n_rows, bint is_masked, int size, Sum what,
) noexcept nogil:
    cdef i32v sums[2]
    cdef i32v mask = i32_splat(-1 if what == BYTE_GAP_MISSES else 0x10001)
    cdef f32v total = f32_splat(0)
    cdef Py_ssize_t burst, end, row, turn
    for burst from 0 <= burst < n_rows by BURST:
        sums[0] = sums[1] = i32_splat(0)
        end = min(burst + BURST, n_rows)
        for row in range(burst, end - 1, 2):
            for turn in range(2):
                sums[turn] += _terms(
                    later + row + turn, stride, earlier, goals[row + turn],
                    masks[row + turn] if is_masked else mask, size, what,
                )
        if end % 2:
            sums[0] += _terms(
                later + end - 1, stride, earlier, goals[end - 1],
                masks[end - 1] if is_masked else mask, size, what,
            )
        total += f32_from_i32(sums[0]) + f32_from_i32(sums[1])
    return total


cdef inline float _sum_tile(
    const Panels* panels, const int* codes, const i32v* goals, int first, int start, int n_rows,
    int size, Sum what,
) noexcept nogil:
    """Pair `n_rows` from `start` on with the vector of rows from `first` on."""
    cdef size_t stride = panels.problem.stride
    cdef int a, part, n_masked = 0, bits = 32 // _rows_in_lane(what)
    cdef i32v earlier[MOST_CODES]
    for a in range(size):
        earlier[a] = i32_splat(0)
        for part in range(_rows_in_lane(what)):
            earlier[a] |= (<const i32v*> (codes + a * stride + first))[part] & i32_shift_left(
                i32_splat((1 << bits) - 1), bits * part
            )
    # Lanes that hold no earlier row have a goal of 0, which is all the mask that products need.
    if start == first + 1 and what != COSINE_PRODUCTS and what != GAP_PRODUCTS:
        n_masked = min(_rows_in_lane(what) * F32_LANES - 1, n_rows)
    cdef f32v total = _sum_rows(
        codes + start, stride, earlier, goals, panels.masks + 1, n_masked, True, size, what
    )
    total += _sum_rows(
        codes + start + n_masked, stride, earlier, goals + n_masked, NULL, n_rows - n_masked, False,
        size, what,
    )
    return f32_sum(total)


cdef inline void sum_pairs(
    const Panels* panels, Coded* subsets, int n_subsets, Watch* watch, int size, Sum what
) noexcept nogil:
    """Set each subset's mean. It is off by under `summing_error()` of the terms' mean size."""
    cdef int slot, first, start, n_rows, n = panels.problem.n_samples
    cdef int width = _rows_in_lane(what) * F32_LANES
    cdef double share = 1.0 / panels.problem.n_pairs
    cdef const i32v* goals = panels.goals
    for slot in range(n_subsets):
        subsets[slot].mean = 0
    for first from 0 <= first < n by width:
        if n - first > 1000 and should_stop(watch):
            return
        for start from first + 1 <= start < n by TILE:
            n_rows = min(<int> TILE, n - start)
            for slot in range(n_subsets):
                subsets[slot].mean += share * _sum_tile(
                    panels, subsets[slot].codes, goals, first, start, n_rows, size, what
                )
            goals += n_rows


cdef inline double summing_error() noexcept nogil:
    # Bursts are exact. Converting and adding them takes 2 + TILE / BURST roundings, joining the two
    # parts of a tile 1, and its lanes at most 16; the rest covers the bound's own arithmetic.
    return 32 * ROUNDING


cdef inline float misses_bound(const Panels* panels, double mean, double map_error) noexcept nogil:
    """By the triangle inequality, from the coded map's mean error in steps."""
    return (mean * (1 - summing_error()) - map_error - panels.error) * panels.step


cdef inline float products_bound(
    const Panels* panels, double mean, double map_error, double map_size, double code,
    double least_variance, double most_variance,
) noexcept nogil:
    """All is in codes, each worth `code`. `map_size` limits the coded map's root mean square."""
    # By Cauchy-Schwarz, the map's error moves its covariance with a standardized target by at most
    # its root mean square, and the target's error by its own times the map's size.
    cdef double target_error = panels.error * panels.step
    cdef double covariance = mean * panels.step + map_error + map_size * (
        target_error + summing_error() * (1 + target_error)
    )
    return scalar_pearson_bound(
        panels.problem, covariance * code, least_variance * code * code, most_variance * code * code
    )
