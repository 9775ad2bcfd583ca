"""The sweep over cluster counts: up by splits and swaps, then down again by merges."""

from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from simmap._kernels.clusters.job cimport Job, is_stopped, report
from simmap._kernels.clusters.moves cimport drop_centroids, random_below
from simmap._kernels.clusters.partition cimport (
    Partition,
    centroid_of,
    codebook_bytes,
    estimate_sse,
    measure,
    repartition,
)
from simmap._kernels.clusters.subspace cimport Subspace, lift, project
from simmap._kernels.clusters.swaps cimport (
    Search,
    anneal,
    begin_trial,
    descend,
    end_trial,
    grow,
    open_search,
    settle,
    try_guided_swap,
)
from simmap._kernels.runtime cimport allocate, release, should_stop


cdef enum:
    # With more clusters, k-means' luck evens out, and a sweep beats it with little search.
    FEW_CLUSTERS = 48
    HEADROOM = 3  # counts past the last, so that it too is reached from above
    ANNEALING_STEPS = 8
    # A table of at least this size is searched in a subspace, and only finished in full.
    MOST_AXES = 64
    SKETCH_FEATURES = 4 * MOST_AXES
    SKETCH_ROWS = 16 * MOST_AXES

cdef double NOISE = 0.9


# The best solution so far at each count.
cdef struct Records:
    Py_ssize_t max_clusters
    double* sse
    double* centroids


# A sweep of the rows in a subspace. It has no counts if the table is searched in full.
cdef struct Sketch:
    Subspace subspace
    Records records


cdef inline double* _recorded(const Records* records, const Partition* partition) noexcept nogil:
    cdef Py_ssize_t count = partition.n_clusters
    return records.centroids + count * (count - 1) // 2 * partition.n_features


cdef void _record(Records* records, const Partition* partition) noexcept nogil:
    if not should_stop(partition.tracker.watch):
        records.sse[partition.n_clusters - 1] = partition.sse
        memcpy(_recorded(records, partition), partition.centroids, codebook_bytes(partition))


cdef inline Py_ssize_t _deepest_swap(Py_ssize_t count) noexcept nogil:
    return 4 + 3 * count // 10 if count <= FEW_CLUSTERS else 2


cdef void _try_swaps(Search* search, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t depth
    # Trials are cheap at low counts, but two or three clusters can be placed in only a few ways.
    for _ in range(min(3 * count, 2 + 60 // count) if count <= FEW_CLUSTERS else 1):
        if is_stopped(search.job):
            return
        depth = 1 + random_below(&search.guide.random_state, _deepest_swap(count))
        try_guided_swap(search, depth, NOISE)
    if count <= FEW_CLUSTERS:
        anneal(search, ANNEALING_STEPS)


cdef void _try_sketched(Search* search, const Sketch* sketch, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t cluster, n_axes = sketch.subspace.n_axes
    cdef const double* sketched = sketch.records.centroids + count * (count - 1) // 2 * n_axes
    begin_trial(search)
    for cluster in range(count):
        lift(&sketch.subspace, sketched + cluster * n_axes, centroid_of(&search.partition, cluster))
    descend(&search.partition, 1)
    end_trial(search)


cdef void _climb(
    Search* search, Records* records, const Sketch* sketch, Py_ssize_t top
) noexcept nogil:
    """Reach each count from the one below, whose swaps it inherits, and try some more."""
    cdef Py_ssize_t count
    for count in range(2, top + 1):
        grow(search, count)
        if is_stopped(search.job):
            return
        if count <= sketch.records.max_clusters:
            _try_sketched(search, sketch, count)
        else:
            _try_swaps(search, count)
        if count <= records.max_clusters:
            descend(&search.partition, 0)
            settle(search)
            _record(records, &search.partition)
        if count < records.max_clusters:
            report(search.job, count)


cdef void _come_down(Search* search, Records* records) noexcept nogil:
    """Reach each count from the one above, so that a lucky swap serves the lower counts too."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    cdef double best
    for count in range(partition.n_clusters - 1, 1, -1):
        drop_centroids(&search.guide, 1, 0)
        descend(partition, 1)
        if is_stopped(search.job):
            return
        partition.sse = estimate_sse(partition, search.centre, search.total)
        if count > records.max_clusters:
            continue
        best = records.sse[count - 1]
        # Iterating to the end gains about this much more.
        if partition.sse < 1.001 * best:
            descend(partition, 0)
            settle(search)
            if partition.sse < best and (
                count == records.max_clusters or partition.sse >= records.sse[count]
            ):
                _record(records, partition)
                continue
        memcpy(partition.centroids, _recorded(records, partition), codebook_bytes(partition))
        repartition(partition)


cdef bint _sketch(Search* search, Sketch* sketch, Py_ssize_t n_axes, uint64_t seed) noexcept nogil:
    """Leaves the search at one cluster, as it found it. False if memory has run out."""
    cdef Partition* partition = &search.partition
    cdef Records* records = &sketch.records
    cdef Py_ssize_t top = records.max_clusters
    grow(search, n_axes)
    project(&sketch.subspace, partition, search.centre, &search.arena)
    records.sse = <double*> allocate(&search.arena, top * sizeof(double))
    records.centroids = <double*> allocate(&search.arena, top * top * n_axes * sizeof(double))
    if search.arena.failed or is_stopped(search.job):
        return not search.arena.failed
    partition.n_clusters = 1
    memcpy(partition.centroids, search.centre, codebook_bytes(partition))
    repartition(partition)
    measure(partition)
    cdef Job job = search.job[0]
    job.rows, job.single, job.n_features, job.report = sketch.subspace.rows, False, n_axes, NULL
    return sweep_counts(&job, top, seed, records.sse, records.centroids)


cdef bint sweep_counts(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil:
    cdef Search search
    cdef Sketch sketch
    cdef Records records = Records(max_clusters, sse, centroids)
    cdef Py_ssize_t top = max_clusters + HEADROOM, few = min(top, <Py_ssize_t> FEW_CLUSTERS)
    cdef Py_ssize_t n_axes = 0
    sketch.records.max_clusters = 0
    if job.n_features >= SKETCH_FEATURES and job.n_rows >= SKETCH_ROWS:
        n_axes, sketch.records.max_clusters = min(16 + 2 * few, <Py_ssize_t> MOST_AXES), few
    cdef bint has_memory = open_search(&search, job, max(top + _deepest_swap(few), n_axes), seed)
    if has_memory:
        _record(&records, &search.partition)
    if has_memory and n_axes and max_clusters > 1:
        has_memory = _sketch(&search, &sketch, n_axes, seed)
    if has_memory and max_clusters > 1:
        _climb(&search, &records, &sketch, top)
        _come_down(&search, &records)
    release(&search.arena)
    return has_memory
