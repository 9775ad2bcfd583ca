"""Linear prediction. A filter is the polynomial A(z) = 1 + a1/z + ... of the model 1/A(z)."""

import numpy as np

# Once this little of a frame's power is left to predict, further coefficients fit rounding errors.
cdef double SMALLEST_RESIDUAL = 1e-13


cdef void _solve(const double* lags, Py_ssize_t order, double* a) noexcept nogil:
    cdef double reflection, low, high, residual = lags[0]
    cdef Py_ssize_t m, i
    a[0] = 1
    for m in range(1, order + 1):
        reflection = 0
        for i in range(m):
            reflection -= a[i] * lags[m - i]
        reflection /= residual
        residual *= 1 - reflection * reflection
        # Stopping here keeps |reflection| below 1, and with it the filter stable.
        if not residual > SMALLEST_RESIDUAL * lags[0]:
            return
        for i in range(m // 2 + 1):
            low, high = a[i], a[m - i]
            a[i], a[m - i] = low + reflection * high, high + reflection * low


def levinson(const double[:, ::1] lags):
    """The filter for each row of autocorrelations. Silence gives A(z) = 1."""
    result = np.zeros((lags.shape[0], lags.shape[1]))
    cdef double[:, ::1] filters = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(lags.shape[0]):
            _solve(&lags[row, 0], lags.shape[1] - 1, &filters[row, 0])
    return result


def cepstrum(const double[:, ::1] filters, Py_ssize_t count):
    """c1 to c`count` of each filter."""
    result = np.empty((filters.shape[0], count))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row, n, k, order = filters.shape[1] - 1
    cdef double total
    with nogil:
        # Rows are innermost, since each coefficient has to wait for the one before it.
        for n in range(1, count + 1):
            for row in range(filters.shape[0]):
                total = n * filters[row, n] if n <= order else 0
                for k in range(max(1, n - order), n):
                    total += k * out[row, k - 1] * filters[row, n - k]
                out[row, n - 1] = 0 - total / n
    return result
