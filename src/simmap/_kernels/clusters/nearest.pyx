"""Tracks each row's nearest centroid at a small part of the cost of measuring them all.

Rows are grouped into blocks by cluster, and by how close they are to leaving it. A block then has
few centroids nearby, and the screen skips the others until they have moved enough to matter. The
grouping affects only the speed, so it may follow float32 values that differ between processors.
Rows with many features are not grouped: each has bounds of its own.
"""

from cython.parallel cimport prange
from libc.math cimport INFINITY, frexp, ldexp, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcmp, memcpy, memset

from simmap._kernels.clusters.codes cimport CHUNK, MOST_TOGETHER, CodeFunctions
from simmap._kernels.clusters.distance cimport Rows, row_error, squared_distance
from simmap._kernels.clusters.screen cimport (
    BLOCK,
    Block,
    Move,
    Scratch,
    Screen,
    ScreenFunctions,
    lowest_bit,
)
from simmap._kernels.clusters.tracker cimport N_SHELLS, VALUES_PER_THREAD, Tracker
from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport should_stop


cdef enum:
    WORK_BETWEEN_CHECKS = 1000000
    LOWEST_SHELL = -10
    COPY_COST = 60  # of a block, in centroids measured against it

cdef const ScreenFunctions** _functions = <const ScreenFunctions**> bind("clusters.screen")
cdef const CodeFunctions** _coding = <const CodeFunctions**> bind("clusters.codes")
cdef float FROM_AFAR = 2.0 ** 120  # a drift that uses up any slack


cdef double _spread(const Tracker* tracker, Rows rows, Py_ssize_t n_rows) noexcept nogil:
    """The sum of the squared distances from the origin."""
    cdef Py_ssize_t row
    cdef double total = 0
    for row in prange(n_rows, num_threads=tracker.n_threads, schedule="static"):
        total += row_error(&rows, row, tracker.screen.origin)
    return total


cdef void _begin(Tracker* tracker, const double* centroids, Py_ssize_t n_clusters) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t i, n_rows = tracker.n_rows
    cdef int exponent
    cdef Rows starts = Rows(centroids, False, screen.n_features)
    # The bounds of wide rows hold at any scale, so a glance will do.
    cdef double spread = _spread(tracker, starts, 1 if tracker.is_wide else n_clusters)
    spread += _spread(tracker, screen.rows, min(n_rows, 2) if tracker.is_wide else n_rows)
    frexp(sqrt(spread), &exponent)
    # Norms stay under 2^40, which leaves float32 room for their squares and for much smaller ones.
    # The cap makes a near tie of whatever would underflow in float64.
    screen.scale = ldexp(1, min(40 - exponent, 450))
    if not tracker.is_wide:
        for i in range(n_rows):
            screen.blocks[i // BLOCK].rows[i % BLOCK] = i
        _fill_blocks(tracker)


cdef void _fill_block(Tracker* tracker, Py_ssize_t index) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Block* block = screen.blocks + index
    cdef Py_ssize_t lane, row
    for lane in range(BLOCK):
        # The last block is filled up with copies of its first row.
        row = block.rows[lane if index * BLOCK + lane < tracker.n_rows else 0]
        block.rows[lane], block.labels[lane] = row, tracker.labels[row]
    block.n_owners = 0
    memset(screen.slack + index * screen.slack_stride, 0, screen.slack_stride * sizeof(float))
    _functions[0].load_block(screen, index)


cdef void _fill_blocks(Tracker* tracker) noexcept nogil:
    cdef Py_ssize_t index
    for index in prange(tracker.n_blocks, num_threads=tracker.n_threads, schedule="static"):
        if not should_stop(tracker.watch):
            _fill_block(tracker, index)
    tracker.work, tracker.turnover = 0, 0


cdef inline int32_t _bucket(const Block* block, Py_ssize_t lane) noexcept nogil:
    """Sorts by label, then by the binary exponent of the clearance."""
    cdef int32_t bits, label = block.labels[lane]
    memcpy(&bits, &block.clearance[lane], sizeof(bits))
    cdef int32_t exponent = (bits >> 23) - 127
    cdef int32_t shell = min(max(exponent - LOWEST_SHELL, 0), N_SHELLS - 1)
    # Every other cluster runs backwards, so a block that spans two holds rows of like clearance.
    return label * N_SHELLS + (N_SHELLS - 1 - shell if label % 2 else shell)


cdef void _regroup(Tracker* tracker) noexcept nogil:
    cdef Block* blocks = tracker.screen.blocks
    cdef int32_t* starts = tracker.bucket_starts
    cdef int32_t* buckets = tracker.former_labels  # idle between passes
    cdef Py_ssize_t n_buckets = tracker.screen.n_clusters * N_SHELLS
    cdef size_t i, place, n_rows = tracker.n_rows
    cdef int32_t bucket
    memset(starts, 0, (n_buckets + 1) * sizeof(int32_t))
    for i in range(n_rows):
        bucket = _bucket(blocks + i // BLOCK, i % BLOCK)
        buckets[blocks[i // BLOCK].rows[i % BLOCK]] = bucket
        starts[bucket + 1] += 1
    for bucket in range(n_buckets):
        starts[bucket + 1] += starts[bucket]
    for i in range(n_rows):
        place = starts[buckets[i]]
        starts[buckets[i]] += 1
        blocks[place // BLOCK].rows[place % BLOCK] = i
    _fill_blocks(tracker)


cdef inline double _cost(const Tracker* tracker, double n_measured) noexcept nogil:
    """In rough units of time, what it takes to measure so many centroids against a block each."""
    return n_measured * (tracker.screen.n_features + 8)


cdef bint _worth_regrouping(const Tracker* tracker) noexcept nogil:
    # Regrouping copies the rows and forgets all slack. Waiting until the passes have cost twice as
    # much limits the loss on data where it does not help.
    cdef double price = _cost(tracker, tracker.n_blocks * (tracker.screen.n_clusters + COPY_COST))
    return tracker.work > 2 * price and tracker.turnover > tracker.n_rows // 16


cdef void _note_centroid(Tracker* tracker, Py_ssize_t c) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t n_features = screen.n_features, row_bytes = n_features * sizeof(double)
    cdef const double* centroid = screen.centroids + c * n_features
    cdef double* seen = tracker.last_seen + c * n_features
    cdef Rows centroids = Rows(screen.centroids, False, n_features)
    if c >= screen.n_clusters:
        screen.drift[c] = FROM_AFAR
    elif memcmp(centroid, seen, row_bytes):
        screen.drift[c] = <float> (
            sqrt(squared_distance(centroid, seen, n_features)) * screen.scale * 1.000001
        )
    else:
        screen.drift[c] = 0
        return
    memcpy(seen, centroid, row_bytes)
    if tracker.is_wide:
        _coding[0].encode(&tracker.codes, &centroids, c, screen.origin, &tracker.codes.centroids)
    else:
        _functions[0].load_probe(screen, c)


cdef void _note_centroids(
    Tracker* tracker, const double* centroids, Py_ssize_t n_clusters
) noexcept nogil:
    cdef Screen* screen = &tracker.screen
    cdef Py_ssize_t c
    screen.centroids = centroids
    if tracker.n_threads == 1 or n_clusters * screen.n_features < 2 * VALUES_PER_THREAD:
        for c in range(n_clusters):
            _note_centroid(tracker, c)
    else:
        for c in prange(n_clusters, num_threads=tracker.n_threads, schedule="static"):
            _note_centroid(tracker, c)
    for c in range(n_clusters, screen.n_clusters):
        screen.drift[c] = FROM_AFAR
    screen.n_clusters = n_clusters


cdef void _update_wide_share(const Tracker* tracker, int thread, bint is_first) noexcept nogil:
    cdef const Screen* screen = &tracker.screen
    cdef Py_ssize_t first = tracker.n_rows * thread // tracker.n_threads, row, end
    cdef Py_ssize_t stop = tracker.n_rows * (thread + 1) // tracker.n_threads
    # Rows are encoded as they are first needed, a few at a time so that they are still in cache.
    cdef Py_ssize_t count = BLOCK if screen.n_features <= 4 * CHUNK else MOST_TOGETHER
    cdef double work = 0
    tracker.scratch[thread].n_moves = 0
    while first < stop:
        end = min(first + count, stop)
        for row in range(first, end if is_first else first):
            _coding[0].encode(&tracker.codes, &screen.rows, row, screen.origin, &tracker.codes.rows)
        work += _cost(tracker, _coding[0].update_rows(
            screen, &tracker.codes, first, end, tracker.scratch[thread]
        ))
        if work > BLOCK * WORK_BETWEEN_CHECKS:
            if should_stop(tracker.watch):
                break
            work = 0
        first = end


cdef Py_ssize_t _update_share(const Tracker* tracker, int thread, bint is_first) noexcept nogil:
    """Update one run of blocks. It is always the same, and so stays in the thread's cache."""
    if tracker.is_wide:
        _update_wide_share(tracker, thread, is_first)
        return 0
    cdef Screen screen = tracker.screen
    cdef Scratch* scratch = tracker.scratch[thread]
    cdef Py_ssize_t between_checks = <Py_ssize_t> (WORK_BETWEEN_CHECKS / _cost(tracker, 1))
    cdef Py_ssize_t index, n_measured = 0, next_check = between_checks
    scratch.n_moves = 0
    for index in range(
        tracker.n_blocks * thread // tracker.n_threads,
        tracker.n_blocks * (thread + 1) // tracker.n_threads,
    ):
        n_measured += _functions[0].update_block(&screen, index, scratch)
        if n_measured > next_check:
            if should_stop(tracker.watch):
                break
            next_check = n_measured + between_checks
    return n_measured


cdef void _collect_moves(Tracker* tracker) noexcept nogil:
    """List the changes in the order of the rows, so that nothing later depends on the blocks."""
    cdef Py_ssize_t index, n_moved = 0
    cdef size_t row
    cdef uint64_t bits
    cdef Move move
    cdef int thread
    for thread in range(tracker.n_threads):
        for index in range(tracker.scratch[thread].n_moves):
            move = tracker.scratch[thread].moves[index]
            row = move.row
            # The copies that fill up the last block repeat a move.
            if tracker.labels[row] != move.label:
                tracker.former_labels[row], tracker.labels[row] = tracker.labels[row], move.label
                tracker.row_marks[row // 64] |= <uint64_t> 1 << (row % 64)
    for index in range(tracker.n_blocks):
        bits = tracker.row_marks[index]
        tracker.row_marks[index] = 0
        while bits:
            row = index * 64 + lowest_bit(bits)
            bits &= bits - 1
            tracker.moved[n_moved], tracker.moved_from[n_moved] = row, tracker.former_labels[row]
            n_moved += 1
    tracker.n_moved = n_moved


cdef void track(Tracker* tracker, const double* centroids, Py_ssize_t n_clusters) noexcept nogil:
    cdef Py_ssize_t c, n_measured = 0, n_before = tracker.screen.n_clusters
    cdef int thread
    tracker.n_moved = 0
    if n_before == 0:
        _begin(tracker, centroids, n_clusters)
    elif _worth_regrouping(tracker) and not should_stop(tracker.watch):
        _regroup(tracker)
    if should_stop(tracker.watch):
        return
    _note_centroids(tracker, centroids, n_clusters)
    if tracker.n_threads == 1:
        n_measured = _update_share(tracker, 0, n_before == 0)
    else:
        for thread in prange(tracker.n_threads, num_threads=tracker.n_threads, schedule="static"):
            n_measured += _update_share(tracker, thread, n_before == 0)
    for c in range(n_clusters, n_before):
        tracker.screen.drift[c] = -INFINITY
    _collect_moves(tracker)
    tracker.work += _cost(tracker, n_measured)
    tracker.turnover += tracker.n_moved
