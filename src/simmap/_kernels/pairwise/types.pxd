from simmap._kernels.metrics cimport COSINE, EUCLIDEAN, MAGNITUDE, Metric


cdef struct Samples:
    Metric metric
    const double* values  # row after row
    const double* norms  # one for each row
    Py_ssize_t n_features


# The pairs of some samples with some others, and where their values go.
cdef struct Block:
    const Py_ssize_t* rows
    const Py_ssize_t* columns
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    double* out
    Py_ssize_t stride


cdef enum:
    DEPTH = 384  # features in one pass, so that a tile's rows stay in the first-level cache
    PACKED = 96 * DEPTH  # values of a block's columns, which stay in the second-level cache
    WIDTH_STEP = 24  # a multiple of every instruction set's tile width
    SCRATCH = PACKED + 8 * DEPTH


cdef struct Tiles:
    void (*row_norms)(
        const double* values, Py_ssize_t n_rows, Py_ssize_t n_features, double* norms
    ) noexcept nogil
    # Cells with row - column > `below` may be left undefined.
    void (*fill)(
        const Samples* samples, Block block, Py_ssize_t below, double* scratch
    ) noexcept nogil
