from libc.stdint cimport int16_t, int32_t

from simmap._kernels.clusters.distance cimport Rows
from simmap._kernels.clusters.screen cimport Scratch, Screen


cdef enum:
    CHUNK = 1024  # features that share a step
    CODE_STEP = 32  # a row of codes is padded to the most int16 lanes of any instruction set
    MOST_TOGETHER = 4  # rows that are measured at once


cdef struct Summary:
    double norm  # of the rounded point, squared
    double error  # at least its distance from the true one


# Points, less the screen's origin, rounded to whole numbers of steps.
cdef struct Codes:
    int16_t* values
    double* steps  # one for each chunk
    Summary* summaries


cdef struct CodeScreen:
    Py_ssize_t width  # the features, padded
    Py_ssize_t n_chunks
    Codes rows
    Codes centroids
    const int32_t* labels
    # Distances, times the screen's scale. Per row: at least that to its own centroid, and at most
    # that to each of the others.
    float* upper
    float* lower
    Py_ssize_t stride


cdef struct CodeFunctions:
    void (*encode)(
        const CodeScreen*, const Rows*, Py_ssize_t row, const double* origin, const Codes* out
    ) noexcept nogil
    # Relabels up to BLOCK rows, and returns how many distances it had to measure.
    Py_ssize_t (*update_rows)(
        const Screen*, const CodeScreen*, Py_ssize_t first, Py_ssize_t stop, Scratch*
    ) noexcept nogil
