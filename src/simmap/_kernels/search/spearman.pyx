"""Spearman's loss, with a screen that counts values into bins instead of sorting them."""

from libc.math cimport INFINITY, sqrt
from libc.string cimport memset

from simmap._kernels.search.sorting cimport sort_watched


cdef struct Bin:
    double count
    double weight
    double payload


cdef bint centre_ranks(Keyed* items, size_t n_items, Keyed* spare, Watch* watch) noexcept nogil:
    cdef size_t i, end, start = 0
    if not sort_watched(items, n_items, spare, watch):
        return False
    while start < n_items:
        end = start + 1
        while end < n_items and items[end].key == items[start].key:
            end += 1
        for i in range(start, end):
            items[i].key = (<double> start + end - n_items) / 2
        start = end
    return True


cdef inline double _weight(RankWeights weights, double payload) noexcept nogil:
    # Written without a branch, which could not be predicted.
    cdef double above = max(payload, 0.0)
    return weights.equal + weights.if_positive * above + weights.if_negative * (payload - above)


cdef double _binned_bound(
    const Keyed* items, size_t n_items, Bin* bins, RankWeights weights, double low, double high
) noexcept nogil:
    # Binning keeps the order, so whatever the ties, a rank is within (c - 1)/2 of the middle rank
    # of its bin of c values. An error of root mean square e moves the ranks' deviation, and their
    # covariance with a standardized target, by at most e.
    cdef int b, n_bins = min(n_items // 4 + 2, <size_t> RANK_BINS)
    cdef double middle, gain = (n_bins - 1) / (high - low)
    cdef double below = 0, mean = 0, squares = 0, products = 0, errors = 0
    cdef size_t i
    memset(bins, 0, n_bins * sizeof(Bin))
    for i in range(n_items):
        b = <int> ((items[i].key - low) * gain)
        bins[b].count += 1
        bins[b].payload += items[i].payload
        if weights.equal == 0:
            bins[b].weight += _weight(weights, items[i].payload)
    for b in range(n_bins):
        middle = below + (bins[b].count - n_items) / 2
        bins[b].weight += bins[b].count * weights.equal
        mean += bins[b].weight * middle
        squares += bins[b].weight * middle * middle
        products += bins[b].payload * middle
        errors += bins[b].weight * (bins[b].count - 1) ** 2
        below += bins[b].count
    cdef double error = sqrt(errors) / 2 + 1e-7 * n_items
    cdef double deviation = sqrt(max(squares - mean * mean, 0.0))
    if deviation <= error:
        return 0
    products += error
    return 1 - products / (deviation - error if products > 0 else deviation + error)


cdef double rank_error(
    Keyed* items, size_t n_items, Keyed* spare, RankWeights weights, double flat_range,
    double cutoff, Watch* watch,
) noexcept nogil:
    cdef double bound, weighted, low = items[0].key, high = low, mean = 0, squares = 0, products = 0
    cdef size_t i
    for i in range(n_items):
        low, high = min(low, items[i].key), max(high, items[i].key)
    if high - low <= flat_range:
        return 1
    if cutoff < 2:
        bound = _binned_bound(items, n_items, <Bin*> spare, weights, low, high)
        if bound > cutoff:
            return bound
    if not centre_ranks(items, n_items, spare, watch):
        return INFINITY
    for i in range(n_items):
        weighted = _weight(weights, items[i].payload) * items[i].key
        mean += weighted
        squares += weighted * items[i].key
        products += items[i].payload * items[i].key
    return 1 - products / sqrt(squares - mean * mean)
