"""Guided moves: split the clusters that gain most by it, and merge those that lose least."""

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from simmap._kernels.clusters.distance cimport Rows, copy_row, row_error, squared_distance, value_at
from simmap._kernels.clusters.partition cimport Partition, centroid_of, place_centroid
from simmap._kernels.runtime cimport Arena, allocate, should_stop


cdef enum:
    SPLIT_SAMPLE = 96  # rows of a cluster that a trial split looks at
    SPLIT_ITERATIONS = 4


cdef inline Py_ssize_t _halves_length(const Partition* partition) noexcept nogil:
    return 3 * partition.n_features + 16  # with a gap, so that threads share no cache line


cdef void open_guide(
    Guide* guide, Partition* partition, uint64_t seed, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t capacity = partition.capacity, n_features = partition.n_features
    guide.partition, guide.random_state = partition, seed
    guide.members = <int32_t*> allocate(arena, partition.n_rows * sizeof(int32_t))
    guide.member_starts = <int32_t*> allocate(arena, capacity * sizeof(int32_t))
    guide.worst_errors = <double*> allocate(arena, capacity * sizeof(double))
    guide.partners = <int32_t*> allocate(arena, capacity * sizeof(int32_t))
    guide.fates = <Fate*> allocate(arena, capacity * sizeof(Fate))
    guide.ranking = <Ranked*> allocate(arena, capacity * sizeof(Ranked))
    guide.sites = <double*> allocate(arena, capacity * n_features * sizeof(double))
    guide.draws = <Draw*> allocate(arena, capacity * sizeof(Draw))
    guide.halves = <double*> allocate(
        arena, partition.tracker.n_threads * _halves_length(partition) * sizeof(double)
    )


cdef int _lowest_first(const void* first, const void* second) noexcept nogil:
    cdef const Ranked* a = <const Ranked*> first
    cdef const Ranked* b = <const Ranked*> second
    if a.score != b.score:
        return -1 if a.score < b.score else 1
    return a.cluster - b.cluster


cdef inline double _blur(Guide* guide, double noise) noexcept nogil:
    return 1 + noise * random_fraction(&guide.random_state)


cdef void _list_members(Guide* guide) noexcept nogil:
    cdef const Partition* partition = guide.partition
    cdef Py_ssize_t cluster, row, end = 0
    for cluster in range(partition.n_clusters):
        end += partition.sizes[cluster]
        guide.member_starts[cluster], guide.worst_errors[cluster] = end, 0
    for row in range(partition.n_rows):
        cluster = partition.labels[row]
        guide.member_starts[cluster] -= 1
        guide.members[guide.member_starts[cluster]] = row
        guide.worst_errors[cluster] = max(guide.worst_errors[cluster], partition.row_errors[row])


cdef Py_ssize_t _draw_by_error(Guide* guide, Py_ssize_t cluster) noexcept nogil:
    cdef const Partition* partition = guide.partition
    cdef const int32_t* members = guide.members + guide.member_starts[cluster]
    cdef double left = random_fraction(&guide.random_state) * partition.errors[cluster]
    cdef Py_ssize_t i
    for i in range(partition.sizes[cluster] - 1):
        left -= partition.row_errors[members[i]]
        if left < 0:
            return members[i]
    return members[partition.sizes[cluster] - 1]


cdef double _try_split(Guide* guide, Py_ssize_t cluster, Draw draw, double* home) noexcept nogil:
    """Set the cluster's site by 2-means on a sample of its rows, and estimate the fall in SSE."""
    cdef const Partition* partition = guide.partition
    cdef Py_ssize_t n_features = partition.n_features, size = partition.sizes[cluster]
    cdef Py_ssize_t n_sampled = min(size, <Py_ssize_t> SPLIT_SAMPLE), n_leaving, i, j
    cdef const int32_t* members = guide.members + guide.member_starts[cluster]
    cdef int32_t sample[SPLIT_SAMPLE]
    cdef Rows rows = partition.rows
    cdef double* site = guide.sites + cluster * n_features
    cdef double* sums = home + n_features
    cdef double gain = 0
    cdef bint leaves
    for i in range(n_sampled):
        sample[i] = members[(i * size + draw.offset) // n_sampled]
    memcpy(home, centroid_of(partition, cluster), n_features * sizeof(double))
    copy_row(&rows, draw.seed, site)

    for _ in range(SPLIT_ITERATIONS):
        memset(sums, 0, 2 * n_features * sizeof(double))
        n_leaving = 0
        for i in range(n_sampled):
            leaves = row_error(&rows, sample[i], site) < row_error(&rows, sample[i], home)
            n_leaving += leaves
            for j in range(n_features):
                sums[leaves * n_features + j] += value_at(&rows, sample[i], j)
        if n_leaving == 0 or n_leaving == n_sampled:
            break
        for j in range(n_features):
            home[j] = sums[j] / (n_sampled - n_leaving)
            site[j] = sums[n_features + j] / n_leaving
        gain = _merge_cost(home, n_sampled - n_leaving, site, n_leaving, n_features)
        gain *= <double> size / n_sampled
    return gain


cdef double _try_outpost(
    Guide* guide, Py_ssize_t cluster, double to_beat, double* outpost
) noexcept nogil:
    """Move the site to the farthest row if that gains more. A sample misses a few far rows."""
    cdef const Partition* partition = guide.partition
    cdef const int32_t* members = guide.members + guide.member_starts[cluster]
    cdef Py_ssize_t i = 0, n_features = partition.n_features
    cdef double error, worst = guide.worst_errors[cluster], gain = 0
    # A row less than half as far from the centroid cannot be nearer to the outpost. Rows that are
    # not far at all are left to the sample.
    cdef double far = max(worst / 4, 2 * partition.errors[cluster] / partition.sizes[cluster])
    while partition.row_errors[members[i]] < worst:
        i += 1
    copy_row(&partition.rows, members[i], outpost)
    for i in range(partition.sizes[cluster]):
        error = partition.row_errors[members[i]]
        if error > far:
            gain += max(error - row_error(&partition.rows, members[i], outpost), 0.0)
    if gain < to_beat:
        return to_beat
    memcpy(guide.sites + cluster * n_features, outpost, n_features * sizeof(double))
    return gain


cdef inline double _merge_cost(
    const double* a, double size_a, const double* b, double size_b, Py_ssize_t n_features
) noexcept nogil:
    """Ward's: the rise in SSE when two clusters with these means become one."""
    return size_a * size_b / max(size_a + size_b, 1.0) * squared_distance(a, b, n_features)


cdef Py_ssize_t _shortlist(Guide* guide, Py_ssize_t count, double noise) noexcept nogil:
    """Rank first the clusters with the largest errors, then a few with the farthest rows."""
    cdef const Partition* partition = guide.partition
    cdef Ranked* ranking = guide.ranking
    cdef Py_ssize_t i, cluster, n_ranked = 0
    for cluster in range(partition.n_clusters):
        if partition.sizes[cluster]:
            ranking[n_ranked] = Ranked(-partition.errors[cluster] * _blur(guide, noise), cluster)
            n_ranked += 1
    qsort(ranking, n_ranked, sizeof(Ranked), _lowest_first)
    cdef Py_ssize_t n_large = min(n_ranked, 2 * count + 2)
    for i in range(n_large, n_ranked):
        ranking[i].score = -guide.worst_errors[ranking[i].cluster] * _blur(guide, noise)
    qsort(ranking + n_large, n_ranked - n_large, sizeof(Ranked), _lowest_first)
    return min(n_ranked, n_large + count // 2 + 1)


cdef void _rate_site(Guide* guide, Py_ssize_t place, int thread) noexcept nogil:
    cdef double* room = guide.halves + thread * _halves_length(guide.partition)
    cdef Py_ssize_t cluster = guide.ranking[place].cluster
    cdef double gain = _try_split(guide, cluster, guide.draws[place], room)
    guide.ranking[place].score = -_try_outpost(guide, cluster, gain, room) * guide.draws[place].blur


cdef void add_centroids(Guide* guide, Py_ssize_t count, double noise) noexcept nogil:
    cdef Partition* partition = guide.partition
    cdef Ranked* ranking = guide.ranking
    cdef Py_ssize_t i, cluster, n_features = partition.n_features
    cdef int n_threads = partition.tracker.n_threads
    if should_stop(partition.tracker.watch):
        return
    _list_members(guide)
    cdef Py_ssize_t n_ranked = _shortlist(guide, count, noise)
    for i in range(n_ranked):
        cluster = ranking[i].cluster
        guide.draws[i].offset = random_below(&guide.random_state, partition.sizes[cluster])
        guide.draws[i].seed = _draw_by_error(guide, cluster)
        guide.draws[i].blur = _blur(guide, noise)
    for i in prange(n_ranked, num_threads=n_threads, schedule="dynamic"):
        if not should_stop(partition.tracker.watch):
            _rate_site(guide, i, threadid())
    if should_stop(partition.tracker.watch):
        return
    qsort(ranking, n_ranked, sizeof(Ranked), _lowest_first)
    for i in range(min(count, n_ranked)):
        place_centroid(
            partition, partition.n_clusters, guide.sites + ranking[i].cluster * n_features
        )
        partition.n_clusters += 1


cdef void _find_partners(Guide* guide) noexcept nogil:
    """Score each cluster by its cheapest merge."""
    cdef const Partition* partition = guide.partition
    cdef Ranked* ranking = guide.ranking
    cdef Py_ssize_t a, b
    cdef double cost
    for a in range(partition.n_clusters):
        if a % 16 == 15 and should_stop(partition.tracker.watch):
            return
        ranking[a] = Ranked(INFINITY, a)
        for b in range(a):
            cost = _merge_cost(
                centroid_of(partition, a), partition.sizes[a],
                centroid_of(partition, b), partition.sizes[b],
                partition.n_features,
            )
            if cost < ranking[a].score:
                ranking[a].score, guide.partners[a] = cost, b
            if cost < ranking[b].score:
                ranking[b].score, guide.partners[b] = cost, a


cdef void _absorb(Partition* partition, Py_ssize_t target, Py_ssize_t source) noexcept nogil:
    cdef double size = partition.sizes[source] + partition.sizes[target]
    cdef double share = partition.sizes[source] / max(size, 1.0)
    cdef double* centroid = centroid_of(partition, target)
    cdef Py_ssize_t i
    for i in range(partition.n_features):
        centroid[i] += share * (centroid_of(partition, source)[i] - centroid[i])


cdef void drop_centroids(Guide* guide, Py_ssize_t count, double noise) noexcept nogil:
    cdef Partition* partition = guide.partition
    cdef Py_ssize_t i, cluster, partner, n_clusters = partition.n_clusters
    _find_partners(guide)
    if should_stop(partition.tracker.watch):
        return
    for cluster in range(n_clusters):
        guide.ranking[cluster].score *= _blur(guide, noise)
        guide.fates[cluster] = STAYS
    qsort(guide.ranking, n_clusters, sizeof(Ranked), _lowest_first)

    # A cluster joins one merge at most, since a second would cost more than its score says.
    for i in range(n_clusters):
        cluster = guide.ranking[i].cluster
        partner = guide.partners[cluster]
        if count and guide.fates[cluster] == STAYS and guide.fates[partner] == STAYS:
            guide.fates[cluster], guide.fates[partner] = GOES, ABSORBS
            _absorb(partition, partner, cluster)
            count -= 1
    for cluster in range(n_clusters - 1, -1, -1):
        if guide.fates[cluster] == GOES:
            partition.n_clusters -= 1
            place_centroid(partition, cluster, centroid_of(partition, partition.n_clusters))


cdef void shake_centroids(Guide* guide, double heat) noexcept nogil:
    cdef Partition* partition = guide.partition
    cdef Py_ssize_t cluster, i, n_values
    cdef double width
    for cluster in range(partition.n_clusters):
        n_values = max(partition.sizes[cluster], 1) * partition.n_features
        # A uniform draw's variance is a twelfth of its squared width.
        width = heat * sqrt(12 * partition.errors[cluster] / n_values)
        for i in range(partition.n_features):
            centroid_of(partition, cluster)[i] += width * (
                random_fraction(&guide.random_state) - 0.5
            )
