"""Walks feature subsets from any rank, so that a range of ranks is a unit of work."""

from simmap._kernels.runtime cimport allocate


cdef inline int64_t _times_ratio(int64_t value, int64_t above, int64_t below) noexcept nogil:
    """value * above / below, a whole number, without forming the product."""
    return value // below * above + value % below * above // below


cdef int64_t count_subsets(int n_features, int size) noexcept nogil:
    cdef int64_t count = 1
    cdef int taken
    if not 0 <= size <= n_features:
        return 0
    for taken in range(min(size, n_features - size)):
        if <double> count * (n_features - taken) / (taken + 1) > 2.0 ** 62:
            return -1
        count = _times_ratio(count, n_features - taken, taken + 1)
    return count


cdef void start_enumerator(
    Enumerator* walk, int n_features, int size, int n_fixed, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t level, choice, width = n_features - size + 2
    cdef int64_t* tails
    walk.n_features, walk.size, walk.n_fixed, walk.rank = n_features, size, n_fixed, 0
    walk.count = count_subsets(n_features - n_fixed, size - n_fixed)
    walk.subset = <int*> allocate(arena, size * sizeof(int))
    walk.tails = <int64_t*> allocate(arena, (size + 1) * width * sizeof(int64_t) * (walk.count > 0))
    if arena.failed:
        return
    for level in range(size):
        walk.subset[level] = level
    # Pascal's triangle. No entry is above the count.
    for level in range(size if walk.count > 0 else -1, n_fixed - 1, -1):
        tails = walk.tails + level * width
        for choice in range(width - 2, -1, -1):
            tails[choice] = 1 if level == size else tails[choice + 1] + tails[width + choice]


cdef void seek(Enumerator* walk, int64_t rank) noexcept nogil:
    cdef int level, low, high, middle
    cdef int64_t n_left = walk.count - rank
    walk.rank = rank
    for level in range(walk.n_fixed, walk.size):
        low, high = level, walk.n_features - walk.size + level
        while low < high:
            middle = (low + high + 1) // 2
            if tail(walk, level, middle) >= n_left:
                low = middle
            else:
                high = middle - 1
        walk.subset[level] = low
        n_left -= tail(walk, level, low + 1)


cdef void jump(Enumerator* walk, int level, int feature) noexcept nogil:
    cdef int deeper
    for deeper in range(max(level, walk.n_fixed), walk.size):
        walk.rank += tail(walk, deeper, walk.subset[deeper] + 1)
        walk.subset[deeper] = feature + deeper - level
        walk.rank -= tail(walk, deeper, walk.subset[deeper] + 1)


cdef int advance(Enumerator* walk, int level) noexcept nogil:
    while level >= walk.n_fixed and walk.subset[level] == walk.n_features - walk.size + level:
        level -= 1
    if level < walk.n_fixed:
        return -1
    jump(walk, level, walk.subset[level] + 1)
    return level


cdef bint step(Enumerator* walk) noexcept nogil:
    return advance(walk, walk.size - 1) >= 0


cdef bint skip_ruled_out(
    Enumerator* walk, int level, int64_t stop, NextOpen next_open, void* state
) noexcept nogil:
    cdef int feature
    while level < walk.size - 1 and walk.rank < stop:
        feature = next_open(state, level, walk.subset[level])
        if feature == walk.subset[level]:
            level += 1
        elif level >= walk.n_fixed and feature <= walk.n_features - walk.size + level:
            jump(walk, level, feature)
            level += 1
        else:
            level = advance(walk, level - 1)
            if level < 0:
                walk.rank = walk.count
    return walk.rank < stop


cdef void start_sums(
    SubsetSums* sums, const double* rows, int n_samples, int n_features, int size,
    bint with_products, Arena* arena,
) noexcept nogil:
    cdef size_t n = n_samples
    sums.rows, sums.n_samples, sums.n_features, sums.size = rows, n_samples, n_features, size
    sums.level_length = n + n * (n - 1) // 2 * with_products
    sums.features = <int*> allocate(arena, size * sizeof(int))
    sums.column = <double*> allocate(arena, n * sizeof(double))
    # Level 0 is the empty subset, and stays zero.
    sums.levels = <double*> allocate(arena, (size + 1) * sums.level_length * sizeof(double))
    if not arena.failed:
        sums.features[0] = -1


cdef const double* update_sums(SubsetSums* sums, const int* subset) noexcept nogil:
    cdef size_t i, j, at, n = sums.n_samples
    cdef double* x = sums.column
    cdef double* before
    cdef double* after
    cdef int level, n_kept = 0
    while n_kept < sums.size and sums.features[n_kept] == subset[n_kept]:
        n_kept += 1
    for level in range(n_kept, sums.size):
        sums.features[level] = subset[level]
        before = sums.levels + level * sums.level_length
        after = before + sums.level_length
        for i in range(n):
            x[i] = sums.rows[i * sums.n_features + subset[level]]
            after[i] = before[i] + x[i] * x[i]
        if sums.level_length > n:
            for i in range(1, n):
                at = n + i * (i - 1) // 2
                for j in range(i):
                    after[at + j] = before[at + j] + x[i] * x[j]
    return sums.levels + sums.size * sums.level_length
