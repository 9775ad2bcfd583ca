"""Lloyd's algorithm, random swap, and the sweep over cluster counts."""

from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from simmap._kernels.clusters.moves cimport (
    Guide,
    add_centroids,
    drop_centroids,
    open_guide,
    random_below,
)
from simmap._kernels.clusters.partition cimport (
    Partition,
    centroid_of,
    measure,
    move_centroids,
    open_partition,
    repartition,
    row_of,
)
from simmap._kernels.runtime cimport (
    BAD_ARGUMENT,
    INTERRUPTED,
    OK,
    OUT_OF_MEMORY,
    Arena,
    Status,
    allocate,
    release,
)


cdef enum:
    MAX_ITERATIONS = 1000
    PLAIN_SWAPS = 5000


cdef struct Search:
    const Job* job
    Arena arena
    Partition partition
    Guide guide
    double* best_centroids
    Py_ssize_t best_count
    double best_sse


cdef bint _is_valid(const Job* job, Py_ssize_t n_clusters) noexcept nogil:
    return (
        job.rows != NULL
        and 1 <= job.n_rows <= MAX_ROWS
        and 1 <= job.n_features <= MAX_FEATURES
        and 1 <= n_clusters <= MAX_CLUSTERS
        and job.n_threads >= 1
    )


cdef inline bint _stopped(const Job* job) noexcept nogil:
    return job.watch != NULL and job.watch.stopped


cdef inline void _report(const Job* job, Py_ssize_t done) noexcept nogil:
    if job.report != NULL and not _stopped(job):
        job.report(job.listener, done)


cdef Status _finish(const Job* job, Arena* arena) noexcept nogil:
    release(arena)
    return OUT_OF_MEMORY if arena.failed else INTERRUPTED if _stopped(job) else OK


cdef inline size_t _codebook_bytes(const Partition* partition) noexcept nogil:
    return partition.n_clusters * partition.n_features * sizeof(double)


cdef void _write_solution(Partition* partition, Solution* solution) noexcept nogil:
    solution.sse = measure(partition)
    memcpy(solution.centroids, partition.centroids, _codebook_bytes(partition))
    if solution.labels != NULL:
        memcpy(solution.labels, partition.labels, partition.n_rows * sizeof(int32_t))


cdef bint _iterate(Partition* partition) noexcept nogil:
    """One iteration of Lloyd's algorithm. False once it changes nothing, or is interrupted."""
    move_centroids(partition, 1)
    return repartition(partition) > 0


cdef Status gla(const Job* job, Py_ssize_t max_iter, Solution* solution) noexcept nogil:
    if not _is_valid(job, solution.n_clusters) or max_iter < 0:
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef Partition partition
    open_partition(
        &partition, job.rows, job.n_rows, job.n_features, solution.n_clusters,
        solution.centroids, solution.n_clusters, job.n_threads, job.watch, &arena,
    )
    if arena.failed:
        return _finish(job, &arena)
    cdef bint changing = repartition(&partition) > 0
    solution.n_steps = 0
    while changing and solution.n_steps < max_iter:
        changing = _iterate(&partition)
        solution.n_steps += 1
        _report(job, solution.n_steps)
    _write_solution(&partition, solution)
    return _finish(job, &arena)


cdef inline Py_ssize_t _first_depth(Py_ssize_t n_clusters) noexcept nogil:
    return 1 + <Py_ssize_t> (n_clusters * 0.1)


cdef bint _open_search(
    Search* search, const Job* job, Py_ssize_t n_clusters, uint64_t seed
) noexcept nogil:
    """Start from one cluster. False if memory has run out."""
    cdef Py_ssize_t capacity = n_clusters + _first_depth(n_clusters)
    search.job, search.arena = job, Arena(NULL, False)
    open_partition(
        &search.partition, job.rows, job.n_rows, job.n_features, capacity, job.rows, 1,
        job.n_threads, job.watch, &search.arena,
    )
    open_guide(&search.guide, &search.partition, seed, &search.arena)
    search.best_centroids = <double*> allocate(
        &search.arena, capacity * job.n_features * sizeof(double)
    )
    if search.arena.failed:
        return False
    repartition(&search.partition)
    _iterate(&search.partition)
    measure(&search.partition)
    return True


cdef void _keep(Search* search) noexcept nogil:
    search.best_sse, search.best_count = search.partition.sse, search.partition.n_clusters
    memcpy(search.best_centroids, search.partition.centroids, _codebook_bytes(&search.partition))


cdef void _restore(Search* search) noexcept nogil:
    search.partition.n_clusters = search.best_count
    memcpy(search.partition.centroids, search.best_centroids, _codebook_bytes(&search.partition))


cdef void _descend(Partition* partition, double tolerance) noexcept nogil:
    cdef double enough = tolerance * partition.sse / partition.n_clusters, step = 1, fall
    repartition(partition)
    for _ in range(MAX_ITERATIONS):
        fall = move_centroids(partition, step)
        if repartition(partition) == 0 or fall <= enough:
            break
        step = 1.7
    _iterate(partition)
    measure(partition)


cdef void _converge(Partition* partition) noexcept nogil:
    _descend(partition, 0)
    for _ in range(MAX_ITERATIONS):
        if not _iterate(partition):
            break
    measure(partition)


cdef void _grow(Search* search, Py_ssize_t n_clusters) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    while partition.n_clusters < n_clusters and not _stopped(search.job):
        count = max(1, <Py_ssize_t> (partition.n_clusters * (1.5 - 1)))
        count = min(count, n_clusters - partition.n_clusters)
        add_centroids(&search.guide, count, 0)
        _descend(partition, 1e-3 * count * 3)


cdef bint _try_guided_swap(Search* search, Py_ssize_t depth) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t n_clusters = partition.n_clusters
    _keep(search)
    add_centroids(&search.guide, depth, 0.3)
    _descend(partition, 1e-3 * depth)
    while partition.n_clusters > n_clusters and not _stopped(search.job):
        drop_centroids(&search.guide, partition.n_clusters - n_clusters, partition.n_clusters, 0.3)
    _descend(partition, 1e-3 * depth)
    if partition.sse < search.best_sse:
        return partition.sse < search.best_sse * (1 - 0.01 / n_clusters)
    _restore(search)
    repartition(partition)
    measure(partition)
    return False


cdef Py_ssize_t _swap_guided(
    Search* search, Py_ssize_t n_swaps, Py_ssize_t depth, Py_ssize_t patience
) noexcept nogil:
    cdef Py_ssize_t n_tried = 0, n_failed = 0
    while n_tried != n_swaps and not _stopped(search.job):
        n_tried += 1
        if not _try_guided_swap(search, depth):
            n_failed += 1
            if n_failed >= patience:
                if depth == 1 and n_swaps == AUTO_SWAPS:
                    break
                depth, n_failed = (depth + 1) // 2, 0
    return n_tried


cdef void _swap_plainly(Search* search, Py_ssize_t n_swaps) noexcept nogil:
    """The paper's loop. Each trial starts from the best centroids, so a failure needs no undoing."""
    cdef Partition* partition = &search.partition
    cdef uint64_t* state = &search.guide.random_state
    cdef Py_ssize_t trial, cluster
    _keep(search)
    for trial in range(n_swaps):
        cluster = random_below(state, partition.n_clusters)
        _move_to_row(partition, cluster, random_below(state, partition.n_rows))
        repartition(partition)
        _iterate(partition)
        _iterate(partition)
        if _stopped(search.job):
            return
        if measure(partition) < search.best_sse:
            _keep(search)
        _restore(search)
        _report(search.job, trial + 1)


cdef inline void _move_to_row(
    Partition* partition, Py_ssize_t cluster, Py_ssize_t row
) noexcept nogil:
    memcpy(
        centroid_of(partition, cluster), row_of(partition, row),
        partition.n_features * sizeof(double),
    )


cdef void _start_at_random(Search* search, Py_ssize_t n_clusters) noexcept nogil:
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t cluster
    partition.n_clusters = n_clusters
    for cluster in range(n_clusters):
        _move_to_row(partition, cluster, random_below(&search.guide.random_state, partition.n_rows))
    repartition(partition)
    measure(partition)


cdef void _fill_empty_clusters(Search* search) noexcept nogil:
    """Move each centroid that has no rows to the row that is served worst."""
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t cluster, row, worst
    for _ in range(2 * partition.n_clusters):
        cluster = 0
        while cluster < partition.n_clusters and partition.sizes[cluster]:
            cluster += 1
        if cluster == partition.n_clusters or partition.sse == 0 or _stopped(search.job):
            return
        worst = 0
        for row in range(partition.n_rows):
            if partition.row_errors[row] > partition.row_errors[worst]:
                worst = row
        _move_to_row(partition, cluster, worst)
        _converge(partition)


cdef Status random_swap(
    const Job* job, Py_ssize_t n_swaps, bint guided, uint64_t seed, Solution* solution
) noexcept nogil:
    cdef Py_ssize_t n_clusters = solution.n_clusters
    if not _is_valid(job, n_clusters) or n_clusters > job.n_rows or n_swaps < AUTO_SWAPS:
        return BAD_ARGUMENT
    cdef Search search
    if not _open_search(&search, job, n_clusters, seed):
        return _finish(job, &search.arena)
    if n_clusters == 1:
        solution.n_steps = 0
    elif guided:
        _grow(&search, n_clusters)
        solution.n_steps = _swap_guided(&search, n_swaps, _first_depth(n_clusters), <int> 3)
    else:
        solution.n_steps = PLAIN_SWAPS if n_swaps == AUTO_SWAPS else n_swaps
        _start_at_random(&search, n_clusters)
        _swap_plainly(&search, solution.n_steps)
    _converge(&search.partition)
    _fill_empty_clusters(&search)
    _write_solution(&search.partition, solution)
    return _finish(job, &search.arena)


cdef Status sweep(
    const Job* job, Py_ssize_t max_clusters, uint64_t seed, double* sse, double* centroids
) noexcept nogil:
    if not _is_valid(job, max_clusters) or max_clusters > job.n_rows:
        return BAD_ARGUMENT
    cdef Search search
    cdef Partition* partition = &search.partition
    cdef Py_ssize_t count
    if not _open_search(&search, job, max_clusters, seed):
        return _finish(job, &search.arena)
    for count in range(1, max_clusters + 1):
        if count > 1:
            _grow(&search, count)
            _swap_guided(&search, AUTO_SWAPS, 1, 1 + 60 // count)
            _converge(partition)
            _fill_empty_clusters(&search)
        if _stopped(job):
            break
        sse[count - 1] = partition.sse
        memcpy(centroids, partition.centroids, _codebook_bytes(partition))
        centroids += count * job.n_features
        _report(job, count)
    return _finish(job, &search.arena)
