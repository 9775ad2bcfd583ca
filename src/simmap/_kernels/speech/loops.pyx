"""The loops along one frame, built for each instruction set."""

from cpython.pycapsule cimport PyCapsule_New

from simmap._kernels.simd cimport F64_LANES, f64_splat, f64_sum, f64v
from simmap._kernels.speech.table cimport FrameLoops

# The logarithm needs a floor. One far below the frame's own power, and so below anything
# recorded, keeps the cepstrum independent of the gain; the other serves a frame of zeros.
cdef double RELATIVE_FLOOR = 1e-24
cdef double ABSOLUTE_FLOOR = 1e-300


cdef inline f64v load(const double* values) noexcept nogil:
    return (<const f64v*> values)[0]


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef f64v even = f64_splat(0), odd = f64_splat(0)
    cdef double rest = 0
    cdef Py_ssize_t i = 0
    while i + 2 * F64_LANES <= n:
        even += load(a + i) * load(b + i)
        odd += load(a + i + F64_LANES) * load(b + i + F64_LANES)
        i += 2 * F64_LANES
    if i + F64_LANES <= n:
        even += load(a + i) * load(b + i)
        i += F64_LANES
    while i < n:
        rest += a[i] * b[i]
        i += 1
    return f64_sum(even + odd) + rest


cdef double variance(const double* samples, Py_ssize_t n) noexcept nogil:
    # Measured from the first sample, so that a constant gives exactly 0.
    cdef f64v step, sums = f64_splat(0), squares = f64_splat(0), origin = f64_splat(samples[0])
    cdef Py_ssize_t i, n_vectors = n // F64_LANES
    for i in range(n_vectors):
        step = load(samples + i * F64_LANES) - origin
        sums += step
        squares += step * step
    cdef double total = f64_sum(sums), square = f64_sum(squares)
    for i in range(n_vectors * F64_LANES, n):
        total += samples[i] - samples[0]
        square += (samples[i] - samples[0]) * (samples[i] - samples[0])
    return max(square - total * total / n, 0.0) / n


cdef void emphasize(
    const double* samples, const double* taper, Py_ssize_t n, double factor, double offset,
    double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = ((samples[i] - offset) - factor * (samples[i - 1] - offset)) * taper[i]


cdef void power(const double* pairs, Py_ssize_t n, double* out) noexcept nogil:
    cdef double floor = RELATIVE_FLOOR * dot(pairs, pairs, 2 * n) / n + ABSOLUTE_FLOOR
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = pairs[2 * i] * pairs[2 * i] + pairs[2 * i + 1] * pairs[2 * i + 1] + floor


cdef void project(
    const double* row, const double* weights, Py_ssize_t n_columns, const Py_ssize_t* spans,
    Py_ssize_t n_out, double* out
) noexcept nogil:
    cdef Py_ssize_t k, first
    for k in range(n_out):
        first = spans[2 * k]
        out[k] = dot(row + first, weights + k * n_columns + first, spans[2 * k + 1] - first)


cdef FrameLoops table = FrameLoops(dot, variance, emphasize, power, project)
functions = PyCapsule_New(&table, NULL, NULL)
