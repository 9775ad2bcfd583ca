# Two vectors that hold the same quantity of many frames, one frame a lane. The Fourier transform
# takes them as real and imaginary parts, and so transforms two real frames in each lane.

from simmap._kernels.simd cimport f64_splat, f64v


cdef struct Pair:
    f64v re
    f64v im


cdef inline Pair both(double value) noexcept nogil:
    return Pair(f64_splat(value), f64_splat(value))


cdef inline Pair plus(Pair a, Pair b) noexcept nogil:
    return Pair(a.re + b.re, a.im + b.im)


cdef inline Pair minus(Pair a, Pair b) noexcept nogil:
    return Pair(a.re - b.re, a.im - b.im)


cdef inline Pair times(Pair a, Pair b) noexcept nogil:
    """Lane by lane, not as complex numbers."""
    return Pair(a.re * b.re, a.im * b.im)


cdef inline Pair add_product(Pair total, Pair a, Pair b) noexcept nogil:
    return Pair(total.re + a.re * b.re, total.im + a.im * b.im)
