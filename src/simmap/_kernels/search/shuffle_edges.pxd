# From one subset's norms, under each pattern of turned columns, to the rows below each edge.
#
# Patterns lie in the lanes. Row 8 v + b is kept at place b * n_octets + v, so that the eight rows
# of a byte come from the same lane of eight vectors.

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t

from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    SQUARE_FLOOR,
    column32,
    gap_error,
)
from simmap._kernels.search.shuffle_lanes cimport MOST_BINS, N_PATTERNS, Edges
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    VECTOR_BYTES,
    f32_max,
    f32_min,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sqrt,
    f32v,
    i32_from_f32,
    i32_lane_numbers,
    i32_less,
    i32_splat,
    i32v,
    u8v,
)


cdef enum:
    PARTS = N_PATTERNS // F32_LANES  # vectors a row
    # A share is off by 2 roundings, a bin's three terms by under 32 together, and their sums, which
    # stay under the number of bins, by one a bin each.
    BOUND_ROUNDINGS = 32 + 3 * MOST_BINS

cdef struct Norms:
    f32v* prefix_squares  # places x PARTS
    f32v* squares
    uint8_t* bins  # places x patterns


cdef inline void add_squares(
    const Problem* table, int n_octets, int column, int pattern_bit, const f32v* earlier,
    f32v* squares,
) noexcept nogil:
    """Add a column's squares to `earlier`; the next column's for patterns that have the bit."""
    cdef const float* upright = column32(table, column)
    cdef const float* turned = column32(table, column + (pattern_bit != 0))
    cdef i32v is_turned[PARTS]
    cdef f32v x
    cdef Py_ssize_t bit, row, part, at = 0
    for part in range(PARTS):
        is_turned[part] = i32_less(
            i32_splat(0), i32_lane_numbers() + i32_splat(part * F32_LANES) & i32_splat(pattern_bit)
        )
    for bit in range(8):
        for row in range(bit, 8 * n_octets, 8):
            for part in range(PARTS):
                x = f32_select(is_turned[part], f32_splat(turned[row]), f32_splat(upright[row]))
                squares[at] = x * x + earlier[at]
                at += 1


cdef inline void clear_prefix(Norms* norms, int n_octets) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(8 * n_octets * PARTS):
        norms.prefix_squares[at] = f32_splat(SQUARE_FLOOR)


cdef inline void bin_norms(
    const Problem* table, int size, Norms* norms, Edges* edges
) noexcept nogil:
    cdef f32v* squares = norms.squares
    cdef uint8_t* bins = norms.bins
    cdef f32v lows[4]
    cdef f32v highs[4]
    cdef f32v low, high, fuzz, span, gain, square
    cdef float far = table.far * table.unit
    cdef Py_ssize_t place, part, j, n_places = 8 * edges.n_octets
    for part in range(PARTS):
        for j in range(4):
            lows[j], highs[j] = f32_splat(INFINITY), f32_splat(0)
        for place in range(0, n_places, 4):
            for j in range(4):
                square = squares[(place + j) * PARTS + part]
                lows[j], highs[j] = f32_min(lows[j], square), f32_max(highs[j], square)
        high = f32_sqrt(f32_max(f32_max(highs[0], highs[1]), f32_max(highs[2], highs[3])))
        # Two norms' errors. With that much room at either end, no norm leaves the bins. The bound
        # holds for the norms as computed, and an error moves by no more than its gaps do.
        fuzz = (high + REACH_FLOOR) * f32_splat(2 * ROUGH_ERROR + gap_error(size))
        low = f32_sqrt(f32_min(f32_min(lows[0], lows[1]), f32_min(lows[2], lows[3]))) - fuzz
        span = (<f32v*> edges.spans)[part] = high + fuzz - low
        (<f32v*> edges.starts)[part] = f32_splat(far / 2) - fuzz - (span + far) * f32_splat(
            BOUND_ROUNDINGS * ROUNDING
        )
        (<f32v*> edges.far_shares)[part] = f32_splat(far * (1 + 4 * ROUNDING)) / span
        gain = f32_splat(MOST_BINS) / span
        for place in range(n_places):
            square = squares[place * PARTS + part]
            (<i32v*> squares)[place * PARTS + part] = i32_from_f32(
                (square * f32_rough_rsqrt(square) - low) * gain
            )
    for place in range(n_places * N_PATTERNS):
        bins[place] = <uint8_t> (<const int*> squares)[place]


cdef inline void mark_rows_below(const Norms* norms, Edges* edges, int edge) noexcept nogil:
    cdef Py_ssize_t v, n_vectors = edges.n_octets * N_PATTERNS // VECTOR_BYTES
    cdef const i32v* bins = <const i32v*> norms.bins
    cdef i32v* below = <i32v*> edges.below + edge * n_vectors
    # Less a bin, each byte of this keeps its top bit exactly if the bin lies below the edge.
    cdef i32v marks, gaps, limits = i32_splat((MOST_BINS - 1 + edge) * 0x01010101U)
    cdef int bit
    for v in range(n_vectors):
        marks = i32_splat(0)
        for bit in range(8):
            gaps = <i32v> (<u8v> limits - <u8v> bins[bit * n_vectors + v])
            marks |= gaps >> 7 - bit & i32_splat(0x01010101U << bit)
        below[v] = marks
