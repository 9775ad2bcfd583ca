# From 16-bit keys of norms, one subset a lane, to bounds on the subsets' errors.
#
# Summed gaps are linear in the sorted norms. Each class is sorted for the pairs within it, and the
# classes are merged for all pairs; the difference is the pairs between classes.

from simmap._kernels.search.network cimport Network, Octet, run_octets
from simmap._kernels.search.problem cimport ABSOLUTE, Problem
from simmap._kernels.search.screen_math cimport ROUNDING, pearson_bound
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_abs,
    f32_from_i32,
    f32_less_bits,
    f32_lookup16,
    f32_max,
    f32_splat,
    f32_sqrt,
    f32v,
    i16v,
    i32_shift_left,
    i32_splat,
    i32v,
)


cdef enum:
    TOP_KEY = 65000  # leaves room in 16 bits for rounding and tags
    KEY_BIAS = 0x8000  # taken off each key, so that they sort as signed numbers
    TERM_ROUNDINGS = 16  # more than any term of a sum takes, its weights included
    N_TAGS = 16
    BLOCK = 64  # the most rows summed before they join a total, which keeps rounding small
    WANTED_BLOCKS = 32

cdef struct Tables:
    const Problem* problem
    int size
    float* rows  # from `copy_by_rows`
    size_t width
    Network network
    size_t n_class_octets
    # Each sorted row's coefficient in: the error within classes; the pairs within classes, weighed
    # as if between; and all pairs.
    float* within
    float* inside
    float* overall
    # With several `across` weights, a key's low bits name its weight, so it survives the merge.
    int tag_mask
    int* tags
    float tag_weights[N_TAGS]
    float total_weight
    # Each sorted class is cut into blocks of neighbouring rows.
    int n_blocks
    int* block_starts
    float* block_weights
    float key_error  # a limit on a gap's error, in keys
    float summing_error  # and on that of a weighted sum of gaps

cdef struct Scratch:
    float* prefix_squares
    i32v* keys  # two subsets a lane, in the low and the high half
    f32v* block_means  # blocks x 2
    f32v steps[2]  # the norm that one key stands for


cdef inline f32v _value(i32v keys, int half, int tag_mask) noexcept nogil:
    """The key in this half of each lane."""
    if half == 0:
        keys = i32_shift_left(keys, 16)
    return f32_from_i32((keys >> 16) & i32_splat(~tag_mask))


cdef inline void _combine_classes(
    const Tables* tables, Scratch* scratch, f32v* within, f32v* inside
) noexcept nogil:
    cdef const i32v* keys = scratch.keys
    cdef int i, half, block, start, end
    cdef f32v value
    cdef f32v parts[3][2]
    for half in range(2):
        within[half] = inside[half] = f32_splat(0)
    for block in range(tables.n_blocks):
        start, end = tables.block_starts[block], tables.block_starts[block + 1]
        for half in range(2):
            parts[0][half] = parts[1][half] = parts[2][half] = f32_splat(0)
        for i in range(start, end):
            for half in range(2):
                value = _value(keys[i], half, tables.tag_mask)
                parts[0][half] += tables.within[i] * value
                parts[1][half] += tables.inside[i] * value
                parts[2][half] += value
        for half in range(2):
            within[half] += parts[0][half]
            inside[half] += parts[1][half]
            scratch.block_means[2 * block + half] = parts[2][half] * f32_splat(1.0 / (end - start))


cdef inline void _combine_all(const Tables* tables, const i32v* keys, f32v* totals) noexcept nogil:
    cdef int i, half, block, n = tables.problem.n_samples
    cdef f32v parts[2]
    totals[0] = totals[1] = f32_splat(0)
    for block in range((n + BLOCK - 1) // BLOCK):
        parts[0] = parts[1] = f32_splat(0)
        for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
            for half in range(2):
                parts[half] += tables.overall[i] * _value(keys[i], half, 0)
        for half in range(2):
            totals[half] += parts[half]


cdef inline f32v _combine_tagged(const Tables* tables, const i32v* keys, int half) noexcept nogil:
    # A row's coefficient is its weight times the weight below it less the weight above it.
    cdef int i, block, n = tables.problem.n_samples
    cdef f32v weight, part, passed, total = f32_splat(0), lead = f32_splat(-tables.total_weight)
    for block in range((n + BLOCK - 1) // BLOCK):
        part = passed = f32_splat(0)
        for i in range(block * BLOCK, min((block + 1) * BLOCK, n)):
            weight = f32_lookup16(
                tables.tag_weights, (keys[i] >> 16 * half) & i32_splat(tables.tag_mask)
            )
            passed += weight
            part += weight * (lead + passed) * _value(keys[i], half, tables.tag_mask)
            passed += weight
        total += part
        lead += passed
    return total


cdef inline f32v _mean_square(
    const Tables* tables, const i32v* keys, int half, f32v* doubt
) noexcept nogil:
    """The weighted mean squared gap of keys that are still in their classes, give or take."""
    # The squared gaps among n values add up to n * sum(x**2) - sum(x)**2, and those between two
    # groups to the like. Keys are taken from one class's median, so that little cancels.
    cdef const Problem* problem = tables.problem
    cdef f32v centre = _value(keys[problem.class_starts[1] // 2], half, tables.tag_mask)
    cdef f32v x, sums, squares, zero = f32_splat(0)
    cdef f32v added = zero, taken = zero, earlier_sums = zero, earlier_squares = zero
    cdef float size, within, across, earlier_size = 0
    cdef int c, i
    for c in range(problem.n_classes):
        sums = squares = zero
        for i in range(problem.class_starts[c], problem.class_starts[c + 1]):
            x = _value(keys[i], half, tables.tag_mask) - centre
            sums += x
            squares += x * x
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        within, across = problem.within[c], problem.across[c]
        added += (within * size + across * earlier_size) * squares + across * size * earlier_squares
        taken += sums * (within * sums + (across + across) * earlier_sums)
        earlier_size += across * size
        earlier_sums += across * sums
        earlier_squares += across * squares
    # With every x taken positive, `taken` would still be at most `added`. It is a product of two
    # sums and `added` is one, so three sums' errors count, and a tenth more for their products.
    doubt[0] = added * f32_splat(3.1 * (problem.n_samples + TERM_ROUNDINGS) * ROUNDING)
    return added - taken


cdef inline f32v _least_excess(const Tables* tables, const f32v* means, f32v far) noexcept nogil:
    """A lower limit on the weighted sum, between classes, of how far gaps pass `far`, in keys."""
    # The excess is convex in the difference, so the difference of two blocks' means understates it.
    cdef const Problem* problem = tables.problem
    cdef const int* starts = tables.block_starts
    cdef f32v gap, part, zero = f32_splat(0), total = zero
    cdef int a, b, own_class
    # Sums of a block's keys are exact, so a difference of means is well within one key.
    far += f32_splat(1)
    for a in range(tables.n_blocks):
        part, b, own_class = zero, 0, problem.class_starts[problem.class_of[starts[a]]]
        while starts[b] < own_class:
            gap = f32_abs(means[2 * a] - means[2 * b])
            part += tables.block_weights[b] * f32_max(gap - far, zero)
            b += 1
        total += tables.block_weights[a] * part
    return total * f32_splat(1 - (2 * tables.n_blocks + TERM_ROUNDINGS) * ROUNDING)


cdef inline f32v _absolute_bound(
    const Tables* tables, const f32v* means, f32v step, f32v within, f32v between, float cutoff
) noexcept nogil:
    # Within classes the error is the map itself. Between them it is far - map, plus twice what the
    # map passes `far` by; and its mean is at least |far - mean map|, which is usually enough.
    cdef const Problem* problem = tables.problem
    cdef float far = problem.far * problem.unit, wanted = far * problem.between_share
    cdef f32v shortfall = wanted - step * between
    cdef f32v rest = step * (within - (tables.key_error + tables.summing_error))
    rest -= f32_splat(TERM_ROUNDINGS * ROUNDING * wanted)
    cdef f32v bounds = rest + f32_abs(shortfall)
    if f32_less_bits(f32_splat(cutoff), bounds) == (1 << F32_LANES) - 1:
        return bounds
    cdef f32v excess = step * _least_excess(tables, means, f32_splat(far) / step)
    return f32_max(bounds, rest + shortfall + excess + excess)


cdef inline f32v _correlation_bound(
    const Tables* tables, f32v step, f32v within, f32v between, f32v squares, f32v doubt
) noexcept nogil:
    # An error of e in every gap moves the deviation s, and the covariance with a standardized
    # target, by at most e; and so s**2 by at most 2se + e**2. The mean's own error acts alike.
    cdef const Problem* problem = tables.problem
    cdef float error = tables.key_error + tables.summing_error
    cdef f32v mean = within + between, variance = squares - mean * mean
    cdef f32v covariance = tables.key_error + f32_splat(1 / problem.target_sd) * (
        f32_splat(problem.within_share) * between - f32_splat(problem.between_share) * within
        + tables.summing_error
    )
    doubt += error * (f32_splat(2 + TERM_ROUNDINGS * ROUNDING) * f32_sqrt(squares + doubt) + error)
    covariance *= step
    step *= step
    return pearson_bound(problem, covariance, (variance - doubt) * step, (variance + doubt) * step)


cdef inline void bound_lanes(
    const Tables* tables, Scratch* scratch, float cutoff, f32v* bounds
) noexcept nogil:
    cdef const Octet* octets = tables.network.octets
    cdef size_t n_first = tables.n_class_octets
    cdef bint is_absolute = tables.problem.loss == ABSOLUTE
    cdef f32v within[2]
    cdef f32v inside[2]
    cdef f32v overall[2]
    cdef f32v squares[2]
    cdef f32v doubts[2]
    cdef f32v step, between
    cdef int half
    run_octets(octets, n_first, <i16v*> scratch.keys)
    _combine_classes(tables, scratch, within, inside)
    for half in range(0 if is_absolute else 2):
        squares[half] = _mean_square(tables, scratch.keys, half, doubts + half)
    run_octets(octets + n_first, tables.network.n_octets - n_first, <i16v*> scratch.keys)
    if tables.tag_mask:
        overall[0] = _combine_tagged(tables, scratch.keys, 0)
        overall[1] = _combine_tagged(tables, scratch.keys, 1)
    else:
        _combine_all(tables, scratch.keys, overall)
    for half in range(2):
        step, between = scratch.steps[half], overall[half] - inside[half]
        if is_absolute:
            bounds[half] = _absolute_bound(
                tables, scratch.block_means + half, step, within[half], between, cutoff
            )
        else:
            bounds[half] = _correlation_bound(
                tables, step, within[half], between, squares[half], doubts[half]
            )
