# Linear prediction, with frames in the lanes. A filter is A(z) = 1 + a1/z + ..., of the model 1/A.

from simmap._kernels.simd cimport f64_less, f64_select, f64_splat, f64v, i64v
from simmap._kernels.speech.pairs cimport Pair, add_product, both, times


cdef enum:
    # Enough for the usual order of 10, and few enough sums for 16 registers.
    LAGS_AT_ONCE = 11


cdef inline void sum_lags(
    const f64v* x, Py_ssize_t length, Py_ssize_t first, f64v* lags
) noexcept nogil:
    """`x` and `lags` are one half of an array of pairs: every second vector."""
    cdef f64v[LAGS_AT_ONCE] sums
    cdef const f64v* now
    cdef Py_ssize_t step, k
    for k in range(LAGS_AT_ONCE):
        sums[k] = f64_splat(0)
    # Two samples a step share their loads.
    for step in range((length - first + 1) // 2):
        now = x + 4 * step
        for k in range(LAGS_AT_ONCE):
            sums[k] += now[0] * now[2 * (first + k)]
            sums[k] += now[2] * now[2 * (first + k + 1)]
    for k in range(LAGS_AT_ONCE):
        lags[2 * (first + k)] = sums[k]


cdef inline void autocorrelate(
    const Pair* x, Py_ssize_t length, Py_ssize_t order, Pair* lags
) noexcept nogil:
    """`x` is followed by order + LAGS_AT_ONCE zeros, and `lags` has room for as many."""
    cdef Py_ssize_t group, half
    for group in range(order // LAGS_AT_ONCE + 1):
        for half in range(2):
            sum_lags(<const f64v*> x + half, length, group * LAGS_AT_ONCE, <f64v*> lags + half)


cdef inline f64v reflection(f64v mismatch, f64v power, f64v* residual) noexcept nogil:
    # Once next to nothing is left to predict, coefficients would fit rounding errors. Zeros from
    # there on keep every reflection below 1 in size, and with that the filter stable.
    cdef f64v value = -mismatch / residual[0]
    cdef f64v left = residual[0] + mismatch * value
    cdef i64v goes_on = f64_less(f64_splat(1e-13) * power, left)
    residual[0] = f64_select(goes_on, left, f64_splat(0))
    return f64_select(goes_on, value, f64_splat(0))


cdef inline void levinson(const Pair* lags, Py_ssize_t order, Pair* a) noexcept nogil:
    cdef Pair mismatch, factor, low, high, residual = lags[0]
    cdef Py_ssize_t m, i
    a[0] = both(1)
    for m in range(1, order + 1):
        mismatch = a[m] = both(0)
        for i in range(m):
            mismatch = add_product(mismatch, a[i], lags[m - i])
        factor.re = reflection(mismatch.re, lags[0].re, &residual.re)
        factor.im = reflection(mismatch.im, lags[0].im, &residual.im)
        for i in range(m // 2 + 1):
            low, high = a[i], a[m - i]
            a[i], a[m - i] = add_product(low, factor, high), add_product(high, factor, low)


cdef inline void cepstrum(
    const Pair* a, Py_ssize_t order, Py_ssize_t count, Pair* c
) noexcept nogil:
    """c1 goes to c[0]."""
    cdef Pair total
    cdef Py_ssize_t n, k
    for n in range(1, count + 1):
        total = times(a[n], both(n)) if n <= order else both(0)
        for k in range(max(1, n - order), n):
            total = add_product(total, times(c[k - 1], both(k)), a[n - k])
        c[n - 1] = add_product(both(0), total, both(-1.0 / n))
