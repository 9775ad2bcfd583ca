# What frames.pyx hands to the vector code in lanes.pyx.

cdef struct Complex:
    double re
    double im


# A matrix whose rows are zero outside a span of columns.
cdef struct Banded:
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    const double* weights
    const Py_ssize_t* spans  # each row's first column and its end


cdef struct Stages:
    Py_ssize_t size
    const Py_ssize_t* radices  # their product is `size`
    const Complex* roots  # exp(-2 pi i k / size)
    const Py_ssize_t* places  # where the stages leave each frequency, from 0 to `size`


cdef struct Fourier:
    Py_ssize_t size
    const Py_ssize_t* places  # where the transform leaves each frequency, from 0 to `size`
    Stages stages  # of the same size, unless there is a chirp
    const Complex* chirp  # exp(-pi i k^2 / size) for Bluestein's method, or NULL
    const Complex* response  # the spectrum of the conjugate chirp, over the stages' size


cdef struct Plan:
    Py_ssize_t length
    const double* taper
    double preemphasis
    Py_ssize_t n_out
    Py_ssize_t order  # of linear prediction; 0 for the cepstra that come from the spectrum
    bint gives_filter  # a1, a2, ... in place of their cepstrum
    Fourier fourier  # of size 0 for linear prediction
    Banded bands  # no rows if the logarithm is taken of the spectrum itself
    Banded cosines


cdef struct FrameLoops:
    # These two give False if there is no memory.
    bint (*analyse)(
        const Plan* plan, const double* samples, const Py_ssize_t* starts, Py_ssize_t n_frames,
        double offset, double* out
    ) noexcept nogil
    bint (*filter_cepstrum)(
        const double* a, Py_ssize_t order, Py_ssize_t count, double* out
    ) noexcept nogil
    double (*variance)(const double* samples, Py_ssize_t n) noexcept nogil
