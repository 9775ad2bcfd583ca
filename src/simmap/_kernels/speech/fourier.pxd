# An in-place mixed-radix FFT (decimation in frequency) of any length, with frames in the lanes.
# It needs no shuffles. SciPy's FFT alone takes longer than all of a cepstrum does with this one.

from simmap._kernels.simd cimport f64_splat, f64v
from simmap._kernels.speech.pairs cimport Pair, add_product, both, minus, plus
from simmap._kernels.speech.table cimport Complex, Fourier, Stages


cdef inline Pair times_i(Pair a) noexcept nogil:
    return Pair(-a.im, a.re)


cdef inline Pair product(Pair a, Complex factor) noexcept nogil:
    cdef f64v re = f64_splat(factor.re), im = f64_splat(factor.im)
    return Pair(a.re * re - a.im * im, a.re * im + a.im * re)


cdef inline Pair turned(Pair a, const Complex* roots, Py_ssize_t power) noexcept nogil:
    return product(a, roots[power]) if power else a


# A butterfly transforms the points `gap` apart from x, and turns its output q by root q * turn.
cdef inline void butterfly_2(
    Pair* x, Py_ssize_t gap, const Complex* roots, Py_ssize_t turn
) noexcept nogil:
    cdef Pair a = x[0], b = x[gap]
    x[0] = plus(a, b)
    x[gap] = turned(minus(a, b), roots, turn)


cdef inline void butterfly_4(
    Pair* x, Py_ssize_t gap, const Complex* roots, Py_ssize_t turn
) noexcept nogil:
    cdef Pair even_sum = plus(x[0], x[2 * gap]), even_step = minus(x[0], x[2 * gap])
    cdef Pair odd_sum = plus(x[gap], x[3 * gap]), odd_step = times_i(minus(x[gap], x[3 * gap]))
    x[0] = plus(even_sum, odd_sum)
    x[gap] = turned(minus(even_step, odd_step), roots, turn)
    x[2 * gap] = turned(minus(even_sum, odd_sum), roots, 2 * turn)
    x[3 * gap] = turned(plus(even_step, odd_step), roots, 3 * turn)


cdef inline void butterfly_odd(
    Pair* x, Py_ssize_t gap, const Complex* roots, Py_ssize_t turn, Py_ssize_t radix,
    Py_ssize_t root_step, Pair* folded
) noexcept nogil:
    # Points r and radix - r share a cosine and have opposite sines; so do the outputs.
    cdef Pair first = x[0], total = x[0], even, odd
    cdef Py_ssize_t q, r, angle
    for r in range(1, radix // 2 + 1):
        folded[r] = plus(x[r * gap], x[(radix - r) * gap])
        folded[radix - r] = times_i(minus(x[r * gap], x[(radix - r) * gap]))
        total = plus(total, folded[r])
    x[0] = total
    for q in range(1, radix // 2 + 1):
        even, odd, angle = first, both(0), 0
        for r in range(1, radix // 2 + 1):
            angle += q if angle + q < radix else q - radix
            even = add_product(even, folded[r], both(roots[angle * root_step].re))
            odd = add_product(odd, folded[radix - r], both(roots[angle * root_step].im))
        x[q * gap] = turned(plus(even, odd), roots, q * turn)
        x[(radix - q) * gap] = turned(minus(even, odd), roots, (radix - q) * turn)


cdef inline void stage(
    Pair* x, Py_ssize_t size, const Complex* roots, Py_ssize_t span, Py_ssize_t radix, Pair* spare
) noexcept nogil:
    cdef Py_ssize_t block, j, gap = span // radix, n_blocks = size // span
    cdef Py_ssize_t root_step = size // radix
    for block in range(n_blocks):
        for j in range(gap):
            if radix == 4:
                butterfly_4(x + block * span + j, gap, roots, j * n_blocks)
            elif radix == 2:
                butterfly_2(x + block * span + j, gap, roots, j * n_blocks)
            else:
                butterfly_odd(
                    x + block * span + j, gap, roots, j * n_blocks, radix, root_step, spare
                )


cdef inline void run_stages(const Stages* stages, Pair* x, Pair* spare) noexcept nogil:
    cdef Py_ssize_t span = stages.size
    cdef const Py_ssize_t* radix = stages.radices
    cdef Pair[7] registers
    while span > 1:
        # A constant radix lets the compiler unroll the butterfly.
        if radix[0] == 2:
            stage(x, stages.size, stages.roots, span, 2, NULL)
        elif radix[0] == 3:
            stage(x, stages.size, stages.roots, span, 3, registers)
        elif radix[0] == 4:
            stage(x, stages.size, stages.roots, span, 4, NULL)
        elif radix[0] == 5:
            stage(x, stages.size, stages.roots, span, 5, registers)
        elif radix[0] == 7:
            stage(x, stages.size, stages.roots, span, 7, registers)
        else:
            stage(x, stages.size, stages.roots, span, radix[0], spare)
        span //= radix[0]
        radix += 1


cdef inline void transform(const Fourier* fourier, Pair* x, Pair* spare) noexcept nogil:
    """Frequency k ends at x[fourier.places[k]]. Both arrays have room for the stages' size."""
    cdef const Stages* stages = &fourier.stages
    cdef Py_ssize_t k
    if fourier.chirp == NULL:
        run_stages(stages, x, spare)
        return
    # Bluestein: 2nk = n^2 + k^2 - (k - n)^2 makes the transform a convolution with a chirp.
    for k in range(stages.size):
        x[k] = product(x[k], fourier.chirp[k]) if k < fourier.size else both(0)
    run_stages(stages, x, spare)
    for k in range(stages.size):
        spare[k] = product(x[stages.places[k]], fourier.response[k])
    # The inverse transform is the forward one, read backwards.
    run_stages(stages, spare, x)
    for k in range(fourier.size):
        x[k] = product(spare[stages.places[stages.size - k]], fourier.chirp[k])
