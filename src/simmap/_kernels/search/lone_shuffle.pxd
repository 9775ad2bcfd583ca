# A tight bound on one subset's magnitude error under one shuffle of two balanced classes.
#
# The terms are those of `shuffle_lanes.pxd`. Here a bin also sums where in it its rows lie, which
# gives the mean of F over the bin. F stays between its values at the edges, so its variance there
# is at most (high - mean) (mean - low). F and G both rise, so their covariance is never negative,
# and it is never above the mean of their variances.

from libc.math cimport INFINITY
from libc.string cimport memset

from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen_math cimport (
    REACH_FLOOR,
    ROUNDING,
    fine_rsqrt,
    gap_error,
    load_prefix,
    vectors_for,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_from_i32,
    f32_highest,
    f32_lowest,
    f32_max,
    f32_min,
    f32_splat,
    f32_sum,
    f32v,
    i32_from_f32,
    i32_splat,
    i32v,
)


cdef enum:
    N_BINS = 128
    PLACE_BITS = 9  # of a row's place inside its bin
    # A bin's word holds its rows' count above this bit, and the sum of their places below it. Both
    # fit for fewer than 2048 rows.
    COUNT_BIT = 20
    # A mean is off by 3 roundings, a bin's terms by under 48 together, and their sum by one a
    # vector and one a lane.
    SUM_ROUNDINGS = 48 + N_BINS // F32_LANES + F32_LANES


cdef inline void _describe_bins(const int* words, f32v* means, f32v* variances) noexcept nogil:
    """Write them for one class, whose share past the last bin is 1."""
    cdef int ends[N_BINS]
    cdef int j, size = 0
    cdef f32v high, low
    cdef i32v word
    for j in range(N_BINS):
        size = ends[j] = size + (words[j] >> COUNT_BIT)
    cdef f32v step = f32_splat(1.0 / size), place_step = f32_splat(1.0 / (size << PLACE_BITS))
    for j in range(N_BINS // F32_LANES):
        word, high = (<const i32v*> words)[j], f32_from_i32((<i32v*> ends)[j]) * step
        low = high - f32_from_i32(word >> <int> COUNT_BIT) * step
        means[j] = high - f32_from_i32(word & i32_splat((1 << COUNT_BIT) - 1)) * place_step
        variances[j] = (high - means[j]) * (means[j] - low)
        means[N_BINS // F32_LANES + j] = f32_splat(1)
        variances[N_BINS // F32_LANES + j] = f32_splat(0)


cdef inline float lone_bound(
    const Problem* table, const int* features, int size, const unsigned char* classes, int n_ones,
    f32v* norms,
) noexcept nogil:
    """`norms` is room for a float a row."""
    cdef int words[2][N_BINS]
    cdef float means[2][2 * N_BINS]
    cdef float variances[2][2 * N_BINS]
    cdef f32v norm, lows = f32_splat(INFINITY), highs = f32_splat(0)
    cdef int i, c, place, lag = N_BINS, n = table.n_samples
    load_prefix(table, features, size, <float*> norms)
    for i in range(vectors_for(n)):
        norm = norms[i] = norms[i] * fine_rsqrt(norms[i])
        lows, highs = f32_min(lows, norm), f32_max(highs, norm)
    cdef float low = f32_lowest(lows), high = f32_highest(highs), far = table.far * table.unit
    # The bins are wider than the norms by far more than rounding, so no norm leaves them.
    cdef float fuzz = gap_error(size) * (high + REACH_FLOOR), width = (high - low + fuzz) / N_BINS
    if far < width:
        lag = 1
    elif far < width * N_BINS:
        lag = <int> (far / width)
        width = far / lag
    cdef f32v gain = f32_splat((1 << PLACE_BITS) / width)
    for i in range(vectors_for(n)):
        (<i32v*> norms)[i] = i32_from_f32((norms[i] - low) * gain)
    memset(words, 0, sizeof(words))
    for i in range(n):
        place = (<const int*> norms)[i]
        words[classes[i]][place >> PLACE_BITS] += (1 << COUNT_BIT) + (place & (1 << PLACE_BITS) - 1)
    for c in range(2):
        _describe_bins(words[c], <f32v*> means[c], <f32v*> variances[c])

    cdef f32v mean, variance, gap, total = f32_splat(0), one = f32_splat(1), half = f32_splat(0.5)
    cdef f32v diagonal
    for c in range(2):
        diagonal = f32_splat(0.5 / ((n_ones if c else n - n_ones) - 1))
        for i in range(N_BINS // F32_LANES):
            mean, variance = (<f32v*> means[c])[i], (<f32v*> variances[c])[i]
            gap = mean - (<f32v*> means[1 - c])[i]
            total += diagonal * (mean * (one - mean) - variance)
            total -= half * (half * gap * gap + variance)
            total += f32_max(
                mean * (one - (<f32v*> (means[1 - c] + lag))[i])
                - half * (variance + (<f32v*> (variances[1 - c] + lag))[i]),
                f32_splat(0),
            )
    # Places are rounded down, which moves a gap by under one of them.
    cdef float margin = fuzz + width / (1 << PLACE_BITS)
    margin += (far + width * N_BINS) * SUM_ROUNDINGS * ROUNDING
    return far / 2 + width * f32_sum(total) - margin
