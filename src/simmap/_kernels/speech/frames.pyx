"""The steps round the FFT, on a block of frames. The caller has checked every shape."""

import numpy as np

cimport cython

from simmap._kernels.dispatch cimport bind
from simmap._kernels.speech.table cimport FrameLoops

cdef const FrameLoops** loops = <const FrameLoops**> bind("speech.loops")


def variances(const double[::1] samples, const Py_ssize_t[::1] starts, Py_ssize_t length):
    """The variance of the `length` samples from each start."""
    result = np.empty(starts.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(starts.shape[0]):
            out[row] = loops[0].variance(&samples[starts[row]], length)
    return result


def cut(
    const double[::1] samples, const Py_ssize_t[::1] starts, const double[::1] taper,
    double preemphasis, double offset
):
    """Frames with the offset removed, pre-emphasized and tapered. Before sample 0 is silence."""
    result = np.empty((starts.shape[0], taper.shape[0]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row, skip
    with nogil:
        for row in range(starts.shape[0]):
            skip = starts[row] == 0
            out[row, 0] = (samples[0] - offset) * taper[0]
            loops[0].emphasize(
                &samples[starts[row] + skip], &taper[skip], taper.shape[0] - skip, preemphasis,
                offset, &out[row, skip]
            )
    return result


def power(const double complex[:, ::1] spectra):
    """Squared magnitudes, kept above zero."""
    result = np.empty((spectra.shape[0], spectra.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(spectra.shape[0]):
            loops[0].power(<const double*> &spectra[row, 0], spectra.shape[1], &out[row, 0])
    return result


def autocorrelation(const double[:, ::1] frames, Py_ssize_t order):
    """Each frame's products with itself at lags 0 to `order`, which is below its length."""
    result = np.empty((frames.shape[0], order + 1))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t row, lag, length = frames.shape[1]
    with nogil:
        for row in range(frames.shape[0]):
            for lag in range(order + 1):
                out[row, lag] = loops[0].dot(&frames[row, 0], &frames[row, lag], length - lag)
    return result


@cython.final
cdef class Projection:
    """Computes `rows @ weights.T`, skipping the zeros at both ends of each row of weights.

    Unlike BLAS it starts no threads, and a row's result does not depend on its place in a block.
    """

    cdef const double[:, ::1] weights
    cdef const Py_ssize_t[:, ::1] spans

    def __init__(self, weights):
        used = weights != 0
        self.weights = np.ascontiguousarray(weights)
        self.spans = np.column_stack(
            [used.argmax(axis=1), used.shape[1] - used[:, ::-1].argmax(axis=1)]
        )

    def __call__(self, const double[:, ::1] rows):
        result = np.empty((rows.shape[0], self.weights.shape[0]))
        cdef double[:, ::1] out = result
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows.shape[0]):
                loops[0].project(
                    &rows[row, 0], &self.weights[0, 0], rows.shape[1], &self.spans[0, 0],
                    out.shape[1], &out[row, 0]
                )
        return result
