from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.codes cimport CodeScreen
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.screen cimport Scratch, Screen
from simmap._kernels.runtime cimport Arena, Watch


cdef enum:
    VALUES_PER_THREAD = 16384  # fewer are not worth waking a thread for
    N_SHELLS = 16  # grades of clearance within a cluster, in powers of two
    # With fewer features, a row's own bounds cost more than they save. As measured, the line
    # rises by about one for each cluster, up to RISE.
    WIDE_FROM = 224
    RISE = 128
    MOST_BOUNDS = 2  # for each feature, which keeps them to the size of a float64 row


cdef inline bint is_wide(Py_ssize_t n_features, Py_ssize_t capacity) noexcept nogil:
    cdef Py_ssize_t line = WIDE_FROM + min(capacity, <Py_ssize_t> RISE)
    return n_features >= line and capacity <= MOST_BOUNDS * n_features


# Keeps every row's nearest centroid up to date as centroids move, appear and go.
cdef struct Tracker:
    # The answer: the nearest centroid in float64, the first of equals. `moved` lists the rows
    # whose label the last call changed, in ascending order; the first call moves them from -1.
    int32_t* labels
    int32_t* moved
    int32_t* moved_from
    Py_ssize_t n_moved

    Screen screen
    bint is_wide  # then `codes` takes the place of the screen's blocks
    CodeScreen codes
    Py_ssize_t n_rows
    Py_ssize_t n_blocks
    int n_threads
    Watch* watch
    Scratch** scratch  # one for each thread
    double* last_seen  # the centroids at the last call
    uint64_t* row_marks
    int32_t* former_labels
    int32_t* bucket_starts
    # Since the rows were last grouped into blocks.
    double work
    Py_ssize_t turnover


cdef void open_tracker(
    Tracker* tracker, const Job* job, Py_ssize_t capacity, Arena* arena
) noexcept nogil
