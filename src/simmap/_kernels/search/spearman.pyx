"""Spearman's loss, with a screen that counts values into bins instead of sorting them."""

from libc.math cimport sqrt
from libc.string cimport memset

from simmap._kernels.search.sorting cimport sort_keyed


cdef void standardize_ranks(Keyed* items, size_t n_items, Keyed* spare) noexcept nogil:
    cdef size_t i, end, start = 0
    cdef double rank, squares = 0
    sort_keyed(items, n_items, spare)
    while start < n_items:
        end = start + 1
        while end < n_items and items[end].key == items[start].key:
            end += 1
        rank = (<double> start + end - n_items) / 2
        squares += (end - start) * rank * rank
        for i in range(start, end):
            items[i].key = rank
        start = end
    cdef double gain = sqrt(n_items / squares) if squares > 0 else 0
    for i in range(n_items):
        items[i].key *= gain


cdef double _binned_bound(
    const Keyed* items, size_t n_items, Keyed* bins, double low, double high
) noexcept nogil:
    # Binning keeps the order, so a value's rank is its bin's middle rank plus a residual. Residuals
    # sum to 0 within a bin of c values and their squares to at most c(c**2 - 1)/12, whatever the
    # ties. By Cauchy-Schwarz they add at most their norm to the covariance with a standardized
    # target; and, being orthogonal to the middle ranks, at most their squares to the variance.
    cdef int b, n_bins = min(n_items // 4 + 2, <size_t> RANK_BINS)
    cdef double count, middle, gain = (n_bins - 1) / (high - low)
    cdef double below = 0, products = 0, squares = 0, residuals = 0
    cdef size_t i
    memset(bins, 0, n_bins * sizeof(Keyed))
    for i in range(n_items):
        b = <int> ((items[i].key - low) * gain)
        bins[b].key += 1
        bins[b].payload += items[i].payload
    for b in range(n_bins):
        count = bins[b].key
        middle = below + (count - n_items) / 2
        products += middle * bins[b].payload
        squares += count * middle * middle
        residuals += count * (count * count - 1)
        below += count
    residuals /= 12
    products += sqrt(residuals * n_items)
    return 1 - products / sqrt(n_items * (squares + residuals * (products < 0))) - 1e-9


cdef double rank_error(
    Keyed* items, size_t n_items, Keyed* spare, double flat_range, double cutoff
) noexcept nogil:
    cdef double bound, low = items[0].key, high = low, products = 0
    cdef size_t i
    for i in range(n_items):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if high - low <= flat_range:
        return 1
    if cutoff < 2:
        bound = _binned_bound(items, n_items, spare, low, high)
        if bound > cutoff:
            return bound
    standardize_ranks(items, n_items, spare)
    # Half the mean squared difference is 1 - rho, and is exactly 0 for equal ranks.
    for i in range(n_items):
        products += (items[i].key - items[i].payload) ** 2
    return products / (2 * n_items)
