"""Vector loops for the clusters' sums and means.

The only products are exact or explicitly fused, so every instruction set rounds them alike.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, fma
from libc.stdint cimport int32_t

from simmap._kernels.clusters.distance cimport Rows, Value, doubles, singles
from simmap._kernels.clusters.screen cimport prefetch
from simmap._kernels.clusters.sums cimport SUM_STEP, SumFunctions, Sums
from simmap._kernels.simd cimport F64_LANES, f64_abs, f64_splat, f64v


cdef enum:
    BATCH = 16  # rows that are added while a strip of the sums stays in registers


cdef inline Py_ssize_t _row(int32_t item) noexcept nogil:
    return ~item if item < 0 else item


cdef inline void _add_strip(
    Sums sums, const Value** rows, const double* signs, Py_ssize_t n_rows, Py_ssize_t first,
    int width,
) noexcept nogil:
    cdef double terms[BATCH][SUM_STEP]
    cdef f64v term, total, absorbed
    cdef f64v high = (<f64v*> (sums.high + first))[0], low = (<f64v*> (sums.low + first))[0]
    cdef f64v doubt = (<f64v*> (sums.doubt + first))[0]
    cdef const Value* row
    cdef Py_ssize_t r, i
    for r in range(n_rows):
        prefetch(rows[BATCH + r] + first + width - 1)
        row = rows[r] + first
        for i in range(F64_LANES):
            terms[r][i] = row[i] if i < width else 0
    # Knuth's two-sum.
    for r in range(n_rows):
        term = (<f64v*> terms[r])[0] * f64_splat(signs[r])
        total = high + term
        absorbed = total - high
        low += (high - (total - absorbed)) + (term - absorbed)
        doubt += f64_abs(low)
        high = total
    (<f64v*> (sums.high + first))[0] = high
    (<f64v*> (sums.low + first))[0] = low
    (<f64v*> (sums.doubt + first))[0] = doubt


cdef inline void _add_rows(
    Sums sums, const Value* table, Py_ssize_t n_features, const int32_t* listed,
    Py_ssize_t n_listed, Py_ssize_t first, Py_ssize_t stop,
) noexcept nogil:
    """Add the first batch of the listed rows, and fetch the second."""
    cdef const Value* rows[2 * BATCH]
    cdef double signs[BATCH]
    cdef Py_ssize_t r, n_rows = min(n_listed, <Py_ssize_t> BATCH)
    for r in range(n_rows):
        signs[r] = 1 - 2 * (listed[r] < 0)
        rows[r] = table + _row(listed[r]) * n_features
        rows[BATCH + r] = table + _row(listed[min(BATCH + r, n_listed - 1)]) * n_features
    while first + F64_LANES <= stop:
        _add_strip(sums, rows, signs, n_rows, first, F64_LANES)
        first += F64_LANES
    if first < stop:
        _add_strip(sums, rows, signs, n_rows, first, stop - first)


cdef bint _update(
    Sums sums, const Rows* rows, const int32_t* listed, Py_ssize_t n_listed, Py_ssize_t first,
    Py_ssize_t stop, double size,
) noexcept nogil:
    cdef Py_ssize_t i, batch, n = rows.n_features, n_doubtful = 0
    cdef double mean, remainder
    for batch in range((n_listed + BATCH - 1) // BATCH):
        i = batch * BATCH
        if rows.single:
            _add_rows(sums, singles(rows, 0), n, listed + i, n_listed - i, first, stop)
        else:
            _add_rows(sums, doubles(rows, 0), n, listed + i, n_listed - i, first, stop)
    for i in range(first, stop):
        n_doubtful += sums.doubt[i] > fabs(sums.high[i] + sums.low[i])
        mean = (sums.high[i] + sums.low[i]) / size
        # Adding the division's remainder makes the mean of equal rows exactly that row.
        remainder = fma(-mean, size, sums.high[i]) + sums.low[i]
        sums.means[i] = mean + (remainder if sums.low[i] != 0 else 0) / size
    return n_doubtful > 0


cdef SumFunctions _table = SumFunctions(_update)
functions = PyCapsule_New(&_table, NULL, NULL)
