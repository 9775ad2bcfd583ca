"""Cepstra of many frames at once, one frame a lane. Built for each instruction set."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport M_LN2
from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena, allocate, release
from simmap._kernels.simd cimport (
    F64_LANES,
    f64_lane,
    f64_less,
    f64_select,
    f64_splat,
    f64_sqrt,
    f64_sum,
    f64v,
    i64v,
)
from simmap._kernels.speech.fourier cimport transform
from simmap._kernels.speech.pairs cimport Pair, add_product, both, minus, plus, times
from simmap._kernels.speech.prediction cimport LAGS_AT_ONCE, autocorrelate, cepstrum, levinson
from simmap._kernels.speech.table cimport Banded, FrameLoops, Plan


cdef enum:
    N_LANES = 2 * F64_LANES


# The logarithm's floor, as a share of the frame's mean power: far below anything recorded.
cdef double FLOOR = 1e-24
cdef int64_t SQRT_HALF_BITS = 0x3FE6A09E667F3BCD
# A small integer added to this number's bits is added to its value.
cdef double INTEGER_CARRIER = 1.5 * 2.0 ** 52


cdef inline f64v gathered(const double** frames, Py_ssize_t i) noexcept nogil:
    cdef f64v samples = f64_splat(0)
    cdef int lane
    for lane in range(F64_LANES):
        (<double*> &samples)[lane] = frames[lane][i]
    return samples


cdef inline Pair cut(
    const Plan* plan, const double* samples, const Py_ssize_t* starts, Py_ssize_t n_frames,
    double offset, Pair* x
) noexcept nogil:
    """Pre-emphasized, tapered frames; spare lanes repeat the last. Gives their energies."""
    cdef const double* frames[N_LANES]
    cdef Pair before, now, energy = both(0), factor = both(-plan.preemphasis)
    cdef double[N_LANES] previous
    cdef Py_ssize_t i, lane, length = plan.length
    for lane in range(N_LANES):
        frames[lane] = samples + starts[min(lane, n_frames - 1)]
        previous[lane] = 0 if frames[lane] == samples else frames[lane][-1] - offset
    before = Pair((<f64v*> previous)[0], (<f64v*> previous)[1])
    for i in range(length):
        now = minus(Pair(gathered(frames, i), gathered(frames + F64_LANES, i)), both(offset))
        x[i] = times(add_product(now, before, factor), both(plan.taper[i]))
        energy = add_product(energy, x[i], x[i])
        before = now
    return energy


cdef inline f64v where_positive(f64v energy, f64v value) noexcept nogil:
    return f64_select(f64_less(f64_splat(0), energy), value, f64_splat(0))


cdef inline void power_spectra(const Plan* plan, Pair* x, Pair energy, Pair* power) noexcept nogil:
    # The two frames of a lane share rounding errors, so both are brought to unit energy, which
    # only c0 would show. A frame of zeros gets no share at all.
    cdef Pair total, step, gain, quarter
    cdef Py_ssize_t k, size = plan.fourier.size
    cdef const Py_ssize_t* places = plan.fourier.places
    gain.re = where_positive(energy.re, f64_splat(1) / f64_sqrt(energy.re))
    gain.im = where_positive(energy.im, f64_splat(1) / f64_sqrt(energy.im))
    quarter.re = where_positive(energy.re, f64_splat(0.25))
    quarter.im = where_positive(energy.im, f64_splat(0.25))
    for k in range(plan.length):
        x[k] = times(x[k], gain)
    for k in range(plan.length, size):
        x[k] = both(0)
    transform(&plan.fourier, x, power)
    # With Z the transform of a + ib, 2A(k) = Z(k) + conj Z(-k) and 2iB(k) = Z(k) - conj Z(-k).
    for k in range(size // 2 + 1):
        total = plus(x[places[k]], x[places[size - k]])
        step = minus(x[places[k]], x[places[size - k]])
        step = Pair(step.im, step.re)
        power[k] = times(add_product(times(total, total), step, step), quarter)


cdef inline f64v logarithm(f64v value) noexcept nogil:
    # value = m * 2^exponent with m within a factor of sqrt 2 of 1, where log m = 2 atanh(s).
    cdef i64v exponent = (<i64v> value - SQRT_HALF_BITS) >> 52
    cdef f64v m = <f64v> (<i64v> value - (exponent << 52))
    cdef f64v s = (m - f64_splat(1)) / (m + f64_splat(1)), series = f64_splat(0)
    cdef f64v carrier = f64_splat(INTEGER_CARRIER)
    cdef int term
    for term in range(9, -1, -1):
        series = series * (s * s) + f64_splat(2.0 / (2 * term + 1))
    return s * series + (<f64v> (<i64v> carrier + exponent) - carrier) * f64_splat(M_LN2)


cdef inline void project(const Banded* matrix, const Pair* x, Pair* out) noexcept nogil:
    cdef Pair even, odd
    cdef const double* weights
    cdef Py_ssize_t row, k, end
    for row in range(matrix.n_rows):
        weights = matrix.weights + row * matrix.n_columns
        k, end = matrix.spans[2 * row], matrix.spans[2 * row + 1]
        even = odd = both(0)
        while k + 1 < end:
            even = add_product(even, x[k], both(weights[k]))
            odd = add_product(odd, x[k + 1], both(weights[k + 1]))
            k += 2
        if k < end:
            even = add_product(even, x[k], both(weights[k]))
        out[row] = plus(even, odd)


cdef inline const Pair* spectral(
    const Plan* plan, Pair* x, Pair energy, Pair* spare
) noexcept nogil:
    cdef Py_ssize_t k
    power_spectra(plan, x, energy, spare)
    if plan.bands.n_rows:
        project(&plan.bands, spare, x)
        x, spare = spare, x
    for k in range(plan.cosines.n_columns):
        spare[k].re = logarithm(spare[k].re + f64_splat(FLOOR))
        spare[k].im = logarithm(spare[k].im + f64_splat(FLOOR))
    project(&plan.cosines, spare, x)
    return x


cdef inline const Pair* predictive(const Plan* plan, Pair* x, Pair* spare) noexcept nogil:
    autocorrelate(x, plan.length, plan.order, spare)
    levinson(spare, plan.order, x)
    if plan.gives_filter:
        return x + 1
    cepstrum(x, plan.order, plan.n_out, spare)
    return spare


cdef bint analyse(
    const Plan* plan, const double* samples, const Py_ssize_t* starts, Py_ssize_t n_frames,
    double offset, double* out
) noexcept nogil:
    cdef Arena arena = Arena(NULL, False)
    cdef Py_ssize_t room = max(plan.length, plan.fourier.stages.size, plan.bands.n_rows, plan.n_out)
    room += plan.order + LAGS_AT_ONCE
    cdef Pair* x = <Pair*> allocate(&arena, 2 * room * sizeof(Pair))
    cdef Pair energy
    cdef const Pair* result
    cdef Py_ssize_t lane, k, first = 0
    if x == NULL:
        return False
    while first < n_frames:
        energy = cut(plan, samples, starts + first, n_frames - first, offset, x)
        if plan.order:
            result = predictive(plan, x, x + room)
        else:
            result = spectral(plan, x, energy, x + room)
        for lane in range(min(<Py_ssize_t> N_LANES, n_frames - first)):
            for k in range(plan.n_out):
                out[(first + lane) * plan.n_out + k] = (<const double*> &result[k])[lane]
        first += N_LANES
    release(&arena)
    return True


cdef bint filter_cepstrum(
    const double* a, Py_ssize_t order, Py_ssize_t count, double* out
) noexcept nogil:
    cdef Arena arena = Arena(NULL, False)
    cdef Pair* x = <Pair*> allocate(&arena, (order + 1 + count) * sizeof(Pair))
    cdef Py_ssize_t k
    if x == NULL:
        return False
    for k in range(order + 1):
        x[count + k] = both(a[k])
    cepstrum(x + count, order, count, x)
    for k in range(count):
        out[k] = f64_lane(x[k].re, 0)
    release(&arena)
    return True


cdef double variance(const double* samples, Py_ssize_t n) noexcept nogil:
    # Measured from the first sample, so that a constant gives exactly 0.
    cdef f64v step, sums = f64_splat(0), squares = f64_splat(0), origin = f64_splat(samples[0])
    cdef Py_ssize_t i, n_vectors = n // F64_LANES
    for i in range(n_vectors):
        step = (<const f64v*> samples)[i] - origin
        sums += step
        squares += step * step
    cdef double total = f64_sum(sums), square = f64_sum(squares)
    for i in range(n_vectors * F64_LANES, n):
        total += samples[i] - samples[0]
        square += (samples[i] - samples[0]) * (samples[i] - samples[0])
    return max(square - total * total / n, 0.0) / n


cdef FrameLoops table = FrameLoops(analyse, filter_cepstrum, variance)
functions = PyCapsule_New(&table, NULL, NULL)
