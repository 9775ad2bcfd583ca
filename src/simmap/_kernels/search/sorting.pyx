"""A distribution sort. The search sorts in its inner loops, where qsort is several times slower."""

from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from simmap._kernels.runtime cimport should_stop


cdef enum:
    MOST_BUCKETS = 1024
    FEW_ITEMS = 16
    MANY_ITEMS = 4096  # worth a look at the clock


cdef void sort_keyed(Keyed* items, size_t n_items, Keyed* spare) noexcept nogil:
    sort_watched(items, n_items, spare, NULL)


cdef bint sort_watched(Keyed* items, size_t n_items, Keyed* spare, Watch* watch) noexcept nogil:
    cdef size_t i, j
    cdef Keyed item
    if n_items > FEW_ITEMS and not _distribute(items, n_items, spare, watch):
        return False
    # Every item is now within a few places of its own.
    for i in range(1, n_items):
        item = items[i]
        j = i
        while j > 0 and items[j - 1].key > item.key:
            items[j] = items[j - 1]
            j -= 1
        items[j] = item
    return True


cdef bint _distribute(Keyed* items, size_t n_items, Keyed* spare, Watch* watch) noexcept nogil:
    cdef uint32_t ends[MOST_BUCKETS + 1]
    cdef int bucket, last = min(2 * n_items, <size_t> MOST_BUCKETS) - 1
    cdef double low = items[0].key, high = low
    cdef size_t i, start = 0
    for i in range(n_items):
        low, high = min(low, items[i].key), max(high, items[i].key)
    # Keys closer than this are left to the insertion pass, since the gain would overflow.
    if not high - low > 1e-300:
        return True
    # The lowest and the highest key part, so the recursion ends.
    cdef double gain = last / (high - low)
    memset(ends, 0, (last + 2) * sizeof(uint32_t))
    for i in range(n_items):
        ends[<int> ((items[i].key - low) * gain) + 1] += 1
    for bucket in range(last):
        ends[bucket + 1] += ends[bucket]
    for i in range(n_items):
        if i % MANY_ITEMS == MANY_ITEMS - 1 and should_stop(watch):
            return False
        bucket = <int> ((items[i].key - low) * gain)
        spare[ends[bucket]] = items[i]
        ends[bucket] += 1
    memcpy(items, spare, n_items * sizeof(Keyed))
    for bucket in range(last + 1):
        if ends[bucket] - start > FEW_ITEMS:
            if not _distribute(items + start, ends[bucket] - start, spare, watch):
                return False
        start = ends[bucket]
    return True
