from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.distance cimport Rows


cdef extern from * nogil:
    int lowest_bit "__builtin_ctzll"(uint64_t)
    int count_bits "__builtin_popcountll"(uint64_t)
    void prefetch "__builtin_prefetch"(const void*)


cdef enum:
    BLOCK = 64  # rows that are screened together, one bit each in a mask
    WIDEST = 16  # the most float32 lanes of any instruction set


ctypedef double (*RowError)(const Rows*, Py_ssize_t row, const double* point) noexcept nogil


cdef struct Block:
    const double* origin  # of its float32 copy: the screen's or, far from that, one of its rows
    int32_t n_owners
    int32_t owners[BLOCK]  # the distinct labels
    int32_t labels[BLOCK]
    int32_t rows[BLOCK]
    float clearance[BLOCK]  # roughly, the runner-up's squared distance over the winner's, less 1


cdef struct Screen:
    Py_ssize_t n_features
    Py_ssize_t n_clusters
    # What settles near ties.
    Rows rows
    const double* centroids
    RowError row_error
    # Float32 copies, centred and scaled. Each norm is squared, and times 1 - `rounding`.
    double* origin
    double* first_rows  # per block, for an origin of its own
    double scale
    float* points  # per block: (features, then the norm) x BLOCK
    float* probes  # per centroid: -2 x the features, then the norm
    float rounding  # a squared distance is off by at most this times the two squared norms
    float* drift  # per centroid: at least how far it has moved since the last pass
    # Per block and centroid: how much farther, at least, that centroid is from each row than the
    # row's own centroid. Rows that it owns do not count.
    float* slack
    Py_ssize_t slack_stride
    Block* blocks


cdef struct Move:
    int32_t row
    int32_t label


# One thread's working space, with room for every centroid and WIDEST more.
cdef struct Scratch:
    int32_t* candidates
    float* probes  # as the screen's, for a block with an origin of its own
    float* gaps
    float* distances  # candidates x BLOCK
    double* products  # in place of those three, for rows with many features
    # The labels that it has changed. A compact list is much the cheapest for another core to read.
    Move* moves
    Py_ssize_t n_moves


cdef struct ScreenFunctions:
    # These make the float32 copies.
    void (*load_block)(const Screen*, Py_ssize_t block) noexcept nogil
    void (*load_probe)(const Screen*, Py_ssize_t cluster) noexcept nogil
    # Relabels a block's rows, and returns how many centroids it had to measure.
    Py_ssize_t (*update_block)(const Screen*, Py_ssize_t block, Scratch*) noexcept nogil
