# Bounds one subset's magnitude error under many shuffles of two balanced classes, one a byte.
#
# With F(r) and G(r) the shares of the two classes whose norm is at most r, the error is
#
#     far / 2 - integral of (F - G)**2 / 2
#     + integral of F (1 - F) / (2 (n_F - 1)) + G (1 - G) / (2 (n_G - 1))
#     + integral of F(r) (1 - G(r + far)) + G(r) (1 - F(r + far)).
#
# The norms' range is cut into equal bins. Rows are bits, so F at an edge is the number of bits
# that a shuffle's class shares with the rows below the edge, and nothing is sorted. F and G rise,
# so inside a bin each lies between its values at the edges, and every term is taken at its worst.
#
# Which rows lie below an edge depends on the columns that a shuffle turns over. Four columns have
# 16 such patterns, and one table look-up gives every lane the rows of its own.

from libc.stdint cimport uint8_t, uint32_t

from simmap._kernels.simd cimport (
    F32_LANES,
    f32_from_i32,
    f32_less_bits,
    f32_lookup16,
    f32_max,
    f32_splat,
    f32v,
    i32_shift_left,
    i32_splat,
    i32v,
    u8_bit_counts,
    u8_lookup16,
    u8v,
)


cdef enum:
    PATTERN_BITS = 4
    N_PATTERNS = 16
    QUARTERS = 4  # byte q of 32-bit lane l is slot q * F32_LANES + l
    MOST_BINS = 128  # a row's bin leaves a byte's top bit free
    BURST = 124  # bytes of rows whose counts, in fours, fit a byte: 8 * 124 / 4 <= 255

# Shuffles that differ, within a subset, only in how they turn its last four columns.
cdef struct Block:
    int count
    const int* shuffles
    u8v* classes  # bit b of vector v: whether row 8 v + b is in class F
    u8v* turned  # the same for the columns
    f32v steps[2][QUARTERS]  # what one row adds to F, and to G
    f32v diagonal[2][QUARTERS]  # 1 / (2 (n - 1))
    f32v cutoffs[QUARTERS]

# One subset, for each pattern.
cdef struct Edges:
    int n_octets  # of rows; a multiple of 4
    uint8_t* below  # edges x octets x patterns: a bit for each row below the edge
    float n_below[MOST_BINS][N_PATTERNS]
    float spans[N_PATTERNS]  # of all bins together
    float starts[N_PATTERNS]  # far / 2, less all rounding
    float far_shares[N_PATTERNS]  # at least far / span

cdef struct Shares:
    f32v at[QUARTERS][2][MOST_BINS + 1]  # F and G at each edge


cdef inline i32v _add_three(i32v* total, i32v a, i32v b) noexcept nogil:
    """Add bit by bit, and return the carries."""
    cdef i32v odd = total[0] ^ a, carries = total[0] & a | odd & b
    total[0] = odd ^ b
    return carries


cdef inline void count_below(
    const Edges* edges, int edge, const u8v* classes, u8v patterns, f32v* counts
) noexcept nogil:
    """For each quarter, how many rows of class F lie below the edge."""
    cdef const uint8_t* below = edges.below + <size_t> edge * edges.n_octets * N_PATTERNS
    cdef i32v rows[4]
    cdef i32v words[2]  # the even bytes and the odd
    cdef i32v fours, carries, zero = i32_splat(0), low_bytes = i32_splat(0x00FF00FF)
    cdef i32v ones = zero, twos = zero
    cdef Py_ssize_t burst, octet, j
    words[0] = words[1] = zero
    for burst from 0 <= burst < edges.n_octets by BURST:
        fours = zero
        for octet in range(burst, min(burst + BURST, edges.n_octets), 4):
            for j in range(4):
                rows[j] = <i32v> (
                    classes[octet + j] & u8_lookup16(below + (octet + j) * N_PATTERNS, patterns)
                )
            carries = _add_three(&ones, rows[0], rows[1])
            carries = _add_three(&twos, carries, _add_three(&ones, rows[2], rows[3]))
            fours = <i32v> (<u8v> fours + u8_bit_counts(<u8v> carries))
        words[0] += i32_shift_left(fours & low_bytes, 2)
        words[1] += i32_shift_left(fours >> 8 & low_bytes, 2)
    twos = <i32v> u8_bit_counts(<u8v> twos)
    ones = <i32v> u8_bit_counts(<u8v> ones) + twos + twos
    words[0] += ones & low_bytes
    words[1] += ones >> 8 & low_bytes
    for j in range(2):
        counts[j] = f32_from_i32(words[j] & i32_splat(0xFFFF))
        counts[2 + j] = f32_from_i32(words[j] >> 16)


cdef inline f32v _by_pattern(const float* values, u8v patterns, int quarter) noexcept nogil:
    return f32_lookup16(values, <i32v> patterns >> 8 * quarter)


cdef inline void measure_shares(
    const Edges* edges, int edge, const Block* block, u8v patterns, Shares* shares
) noexcept nogil:
    cdef f32v counts[QUARTERS]
    cdef int q
    count_below(edges, edge, block.classes, patterns, counts)
    for q in range(QUARTERS):
        shares.at[q][0][edge] = block.steps[0][q] * counts[q]
        shares.at[q][1][edge] = block.steps[1][q] * (
            _by_pattern(edges.n_below[edge], patterns, q) - counts[q]
        )


cdef inline uint32_t lanes_in_doubt(
    const Edges* edges, const Block* block, u8v patterns, const Shares* shares, int quarter,
    int stride, uint32_t doubted,
) noexcept nogil:
    """Those of these lanes whose bound, from every `stride`-th edge, is not above the cutoff."""
    cdef const f32v* f = shares.at[quarter][0]
    cdef const f32v* g = shares.at[quarter][1]
    cdef f32v one = f32_splat(1), zero = f32_splat(0), total = zero, most
    cdef f32v width = _by_pattern(edges.spans, patterns, quarter) * f32_splat(
        <float> stride / MOST_BINS
    )
    cdef int j, lag, lane
    for j from 0 <= j < MOST_BINS by stride:
        most = f32_max(f[j + stride] - g[j], g[j + stride] - f[j])
        total += most * most
    cdef f32v bounds = _by_pattern(edges.starts, patterns, quarter)
    bounds -= width * total * f32_splat(0.5)
    doubted &= ~f32_less_bits(block.cutoffs[quarter], bounds)
    # The other terms are never negative, and with few bins they add next to nothing.
    if not doubted or stride > MOST_BINS // 16:
        return doubted
    total = zero
    for j from 0 <= j < MOST_BINS by stride:
        total += block.diagonal[0][quarter] * f[j] * (one - f[j + stride]) + (
            block.diagonal[1][quarter] * g[j] * (one - g[j + stride])
        )
    bounds += width * total
    doubted &= ~f32_less_bits(block.cutoffs[quarter], bounds)
    # `far` is a different number of bins under each pattern. A longer lag than that is safe too.
    cdef float lags[F32_LANES]
    (<f32v*> lags)[0] = _by_pattern(edges.far_shares, patterns, quarter) * f32_splat(MOST_BINS)
    cdef uint32_t served, waiting = doubted & f32_less_bits(
        (<f32v*> lags)[0], f32_splat(MOST_BINS - 2 * stride)
    )
    for lane in range(F32_LANES if waiting else 0):
        if waiting >> lane & 1:
            lag, total = (<int> lags[lane] // stride + 1) * stride, zero
            for j from 0 <= j < MOST_BINS - lag - stride by stride:
                total += f[j] * (one - g[j + lag + stride]) + (
                    g[j] * (one - f[j + lag + stride])
                )
            served = f32_less_bits((<f32v*> lags)[0], f32_splat(lag))
            doubted &= ~(served & f32_less_bits(block.cutoffs[quarter], bounds + width * total))
            waiting &= ~served | f32_less_bits((<f32v*> lags)[0], f32_splat(lag - stride))
            waiting &= doubted
    return doubted
