# Arithmetic that the screens share.

from libc.math cimport NAN, sqrtf

from simmap._kernels.search.problem cimport Problem, flat_range
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_lane,
    f32_less,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sqrt,
    f32v,
)


cdef extern from *:
    # A little over the relative error of one float32 operation, to cover second-order terms.
    const float ROUNDING "6.1e-8f"
    # Added to every squared norm. It is nothing beside the least square in `columns32`, and lets a
    # zero row have a zero direction without a branch.
    const float SQUARE_FLOOR "0x1p-126f"
    # Added to a subset's reach, so that margins in proportion to it cover the values set to zero.
    const float REACH_FLOOR "0x1p-22f"

cdef enum:
    # In roundings. A coordinate of a unit vector: its value's own cast, 8 for `fine_rsqrt`, the
    # product, and 2 for the casts and squares in the norm. The norm's additions come on top.
    DIRECTION_ROUNDINGS = 12
    # The few operations that turn finished sums into a bound: weights and their casts, products,
    # a root, a division and a last subtraction. No screen has more.
    CLOSING_ROUNDINGS = 16


ctypedef void (*SizedWork)(const void*, void*, const void*, int) noexcept nogil


cdef inline void with_constant_size(
    SizedWork work, const void* tables, void* scratch, const void* batch, int size
) noexcept nogil:
    """Inline `work` with a constant for each usual size, so that its sums stay in registers."""
    if size == 2:
        work(tables, scratch, batch, 2)
    elif size == 3:
        work(tables, scratch, batch, 3)
    elif size == 4:
        work(tables, scratch, batch, 4)
    elif size == 5:
        work(tables, scratch, batch, 5)
    elif size == 6:
        work(tables, scratch, batch, 6)
    elif size == 7:
        work(tables, scratch, batch, 7)
    elif size == 8:
        work(tables, scratch, batch, 8)
    else:
        work(tables, scratch, batch, size)


cdef inline const float* column32(const Problem* problem, int feature) noexcept nogil:
    return problem.columns32 + feature * problem.stride


cdef inline int vectors_for(int n_rows) noexcept nogil:
    return (n_rows + F32_LANES - 1) // F32_LANES


cdef inline f32v fine_rsqrt(f32v squares) noexcept nogil:
    """One Newton step leaves a relative error under 8 roundings."""
    cdef f32v rough = f32_rough_rsqrt(squares)
    return rough * (f32_splat(1.5) - f32_splat(0.5) * rough * (squares * rough))


cdef inline float load_prefix(
    const Problem* problem, const int* prefix, int length, float* squares
) noexcept nogil:
    """Write each row's squared norm in the prefix, and return a number that none is above."""
    cdef f32v total, x
    cdef float peak = 0
    cdef int v, level
    for v in range(vectors_for(problem.n_samples)):
        total = f32_splat(SQUARE_FLOOR)
        for level in range(length):
            x = (<const f32v*> column32(problem, prefix[level]))[v]
            total += x * x
        (<f32v*> squares)[v] = total
    for level in range(length):
        peak += problem.peaks[prefix[level]]
    return peak


cdef inline float norm_reach(const Problem* problem, float prefix_peak, int last) noexcept nogil:
    """No row's norm in the subset is above this, bar rounding."""
    return sqrtf(prefix_peak + problem.peaks[last]) + REACH_FLOOR


cdef inline double gap_error(int size) noexcept nogil:
    """How far float32 can put a gap between two norms off, as a share of their reach."""
    # A norm takes size / 2 + 1 roundings from its squares, 8 from `fine_rsqrt`, and at most 4 from
    # being multiplied out, shifted and scaled. A gap has two norms; the rest is to spare.
    return (2 * size + 32) * ROUNDING


cdef inline f32v pearson_bound(
    const Problem* problem, f32v most_covariance, f32v least_variance, f32v most_variance
) noexcept nogil:
    """Bound 1 - correlation, from limits on the map's variance and its covariance with a
    standardized target. A map that might count as constant gets no bound."""
    # The two limits keep the square of `flat` inside float32, and away from underflow.
    cdef double flat = min(flat_range(problem) * problem.map_unit, 1e18)
    cdef f32v variance = f32_select(
        f32_less(most_covariance, f32_splat(0)), most_variance, least_variance
    )
    return f32_select(
        f32_less(f32_splat(flat * flat + 1e-30), least_variance),
        f32_splat(1 - CLOSING_ROUNDINGS * ROUNDING) - most_covariance / f32_sqrt(variance),
        f32_splat(NAN),
    )


cdef inline float scalar_pearson_bound(
    const Problem* problem, float most_covariance, float least_variance, float most_variance
) noexcept nogil:
    return f32_lane(
        pearson_bound(
            problem, f32_splat(most_covariance), f32_splat(least_variance), f32_splat(most_variance)
        ),
        0,
    )
