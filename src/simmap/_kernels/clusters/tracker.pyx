"""Sets up a tracker: its threads, its memory and its origin."""

from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int16_t, int32_t, uint64_t
from libc.string cimport memset

from simmap._kernels.clusters.codes cimport (
    CHUNK,
    CODE_STEP,
    MOST_TOGETHER,
    Codes,
    CodeScreen,
    Summary,
)
from simmap._kernels.clusters.distance cimport Rows, row_error, value_at
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.screen cimport BLOCK, WIDEST, Block, Move, Scratch, Screen
from simmap._kernels.runtime cimport Arena, allocate, reserve


cdef enum:
    PARTS_PER_THREAD = 4  # blocks, or wide rows


cdef void open_tracker(
    Tracker* tracker, const Job* job, Py_ssize_t capacity, Arena* arena
) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t i, n_rows = job.n_rows, n_features = job.n_features
    memset(tracker, 0, sizeof(Tracker))
    tracker.n_rows, tracker.watch = n_rows, job.watch
    tracker.n_blocks = (n_rows + BLOCK - 1) // BLOCK
    tracker.is_wide = is_wide(n_features, capacity)
    tracker.n_threads = max(1, min(
        job.n_threads,
        (n_rows if tracker.is_wide else tracker.n_blocks) // PARTS_PER_THREAD,
        n_rows * (n_features + 4) * (1 + capacity // 32) // VALUES_PER_THREAD,
    ))
    screen.rows, screen.row_error = Rows(job.rows, job.single, n_features), row_error
    screen.n_features, screen.slack_stride = n_features, (capacity + 63) // 64 * 64
    # Each feature rounds the distance by 2^-24 of at most 2(|x|² + |c|²), and the row's norm by
    # 2^-24 of |x|². The rest covers the conversion, the limit's arithmetic and float64's rounding.
    screen.rounding = ldexp(3 * n_features + 16, -24)
    _allocate(tracker, capacity, arena)
    if tracker.is_wide:
        _allocate_codes(tracker, capacity, arena)
    else:
        _allocate_blocks(tracker, capacity, arena)
    if arena.failed:
        return
    _choose_origin(tracker)
    for i in range(screen.slack_stride):
        screen.drift[i] = -INFINITY
    for i in range(n_rows):
        tracker.labels[i] = -1


cdef void _allocate(Tracker* tracker, Py_ssize_t capacity, Arena* arena) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t room = capacity + WIDEST
    cdef Py_ssize_t most_rows = (tracker.n_blocks // tracker.n_threads + 1) * BLOCK
    cdef Scratch* scratch
    cdef int thread
    tracker.labels = <int32_t*> reserve(arena, tracker.n_rows * sizeof(int32_t))
    tracker.former_labels = <int32_t*> reserve(arena, tracker.n_rows * sizeof(int32_t))
    tracker.moved = <int32_t*> reserve(arena, tracker.n_rows * sizeof(int32_t))
    tracker.moved_from = <int32_t*> reserve(arena, tracker.n_rows * sizeof(int32_t))
    tracker.row_marks = <uint64_t*> allocate(arena, tracker.n_blocks * sizeof(uint64_t))
    tracker.last_seen = <double*> reserve(arena, capacity * screen.n_features * sizeof(double))
    screen.origin = <double*> allocate(arena, screen.n_features * sizeof(double))
    screen.drift = <float*> allocate(arena, screen.slack_stride * sizeof(float))
    tracker.scratch = <Scratch**> allocate(arena, tracker.n_threads * sizeof(Scratch*))
    for thread in range(tracker.n_threads):
        scratch = <Scratch*> allocate(arena, sizeof(Scratch))
        if arena.failed:
            return
        tracker.scratch[thread] = scratch
        scratch.candidates = <int32_t*> allocate(arena, room * sizeof(int32_t))
        scratch.moves = <Move*> reserve(arena, most_rows * sizeof(Move))
        if tracker.is_wide:
            scratch.products = <double*> allocate(arena, room * MOST_TOGETHER * sizeof(double))
            continue
        scratch.probes = <float*> allocate(arena, room * (screen.n_features + 1) * sizeof(float))
        scratch.gaps = <float*> allocate(arena, room * sizeof(float))
        scratch.distances = <float*> allocate(arena, room * BLOCK * sizeof(float))


cdef void _allocate_blocks(Tracker* tracker, Py_ssize_t capacity, Arena* arena) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t n_blocks = tracker.n_blocks, width = screen.n_features + 1
    tracker.bucket_starts = <int32_t*> allocate(arena, (capacity * N_SHELLS + 1) * sizeof(int32_t))
    screen.first_rows = <double*> reserve(arena, n_blocks * width * sizeof(double))
    screen.points = <float*> reserve(arena, n_blocks * BLOCK * width * sizeof(float))
    screen.probes = <float*> allocate(arena, capacity * width * sizeof(float))
    screen.slack = <float*> allocate(arena, n_blocks * screen.slack_stride * sizeof(float))
    screen.blocks = <Block*> allocate(arena, n_blocks * sizeof(Block))


cdef Codes _new_codes(const CodeScreen* codes, Py_ssize_t count, Arena* arena) noexcept nogil:
    return Codes(
        <int16_t*> reserve(arena, count * codes.width * sizeof(int16_t)),
        <double*> allocate(arena, count * codes.n_chunks * sizeof(double)),
        <Summary*> allocate(arena, count * sizeof(Summary)),
    )


cdef void _allocate_codes(Tracker* tracker, Py_ssize_t capacity, Arena* arena) noexcept nogil:
    cdef CodeScreen* codes = &tracker.codes
    codes.width = (tracker.screen.n_features + CODE_STEP - 1) // CODE_STEP * CODE_STEP
    codes.n_chunks = (codes.width + CHUNK - 1) // CHUNK
    codes.labels, codes.stride = tracker.labels, (capacity + WIDEST - 1) // WIDEST * WIDEST
    codes.rows = _new_codes(codes, tracker.n_rows, arena)
    codes.centroids = _new_codes(codes, capacity, arena)
    codes.upper = <float*> allocate(arena, tracker.n_rows * sizeof(float))
    codes.lower = <float*> allocate(arena, tracker.n_rows * codes.stride * sizeof(float))


cdef inline double _median(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline double _middle(const Rows* rows, const Py_ssize_t* at, Py_ssize_t i) noexcept nogil:
    return _median(value_at(rows, at[0], i), value_at(rows, at[3], i), value_at(rows, at[6], i))


cdef void _choose_origin(Tracker* tracker) noexcept nogil:
    """Centre on a median of medians of nine rows, which a wild value cannot drag from the rest."""
    cdef Rows rows = tracker.screen.rows
    cdef double* origin = tracker.screen.origin
    cdef Py_ssize_t i
    cdef Py_ssize_t at[9]
    for i in range(9):
        at[i] = (2 * i + 1) * tracker.n_rows // 18
    for i in range(rows.n_features):
        origin[i] = _median(
            _middle(&rows, at, i), _middle(&rows, at + 1, i), _middle(&rows, at + 2, i)
        )
