# What frames.pyx hands to the vector code in lanes.pyx.

cdef struct Root:
    double cosine
    double sine


# A matrix whose rows are zero outside a span of columns.
cdef struct Banded:
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    const double* weights
    const Py_ssize_t* spans  # each row's first column and its end


cdef struct Plan:
    Py_ssize_t length
    const double* taper
    double preemphasis
    Py_ssize_t n_out
    Py_ssize_t order  # of linear prediction; 0 for the cepstra that come from the spectrum
    bint gives_filter  # a1, a2, ... in place of their cepstrum
    Py_ssize_t size  # of the Fourier transform
    const Py_ssize_t* radices  # their product is `size`
    const Root* roots  # exp(-2 pi i k / size)
    const Py_ssize_t* places  # where the transform leaves each frequency, from 0 to `size`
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
