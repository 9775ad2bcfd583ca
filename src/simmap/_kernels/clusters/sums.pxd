from libc.stdint cimport int32_t

from simmap._kernels.clusters.distance cimport Rows


cdef enum:
    SUM_STEP = 8  # sums are padded to the most float64 lanes of any instruction set


# Per feature: a rounded sum, what rounding took from it, 2^53 times the most by which those two
# together can be off, and the mean.
cdef struct Sums:
    double* high
    double* low
    double* doubt
    double* means


cdef struct SumFunctions:
    # For the features from `first` to `stop` of one cluster, adds each listed row, or takes away
    # row i where ~i is listed. Returns whether a sum may now be off by more than its last bit.
    bint (*update)(
        Sums, const Rows*, const int32_t* listed, Py_ssize_t n_listed, Py_ssize_t first,
        Py_ssize_t stop, double size,
    ) noexcept nogil
