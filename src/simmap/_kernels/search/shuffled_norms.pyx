"""Screens magnitude maps under many shuffles at once. `shuffle_lanes.pxd` argues the bound.

Each block of shuffles starts with four bins, and halves them while that pays. The lanes still
in doubt get a tight bound each, and then a proof.

Past size 4, the shuffles are first dealt into hands that turn the leading columns alike.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp, memcpy

from simmap._kernels.runtime cimport Arena, allocate, should_stop
from simmap._kernels.search.lone_shuffle cimport lone_bound
from simmap._kernels.search.norm_shuffles cimport NormShuffleScreen, ProveTurned, Shuffles
from simmap._kernels.search.screen cimport rounded_up
from simmap._kernels.search.shuffle_edges cimport (
    Norms,
    add_squares,
    bin_norms,
    clear_prefix,
    mark_rows_below,
)
from simmap._kernels.search.shuffle_lanes cimport (
    MOST_BINS,
    N_PATTERNS,
    PATTERN_BITS,
    QUARTERS,
    Block,
    Edges,
    Shares,
    count_below,
    lanes_in_doubt,
    measure_shares,
)
from simmap._kernels.simd cimport F32_LANES, VECTOR_BYTES, f32_splat, f32v, i32_splat, i32v, u8v


cdef extern from *:
    int __builtin_popcount(uint32_t) noexcept nogil

cdef enum:
    FEWEST_BINS = 4
    EDGES_A_LONE_BOUND = 12  # in cost
    # Dealing anew drops the shuffles that are settled, and costs as much as a few subsets.
    SUBSETS_A_DEAL = 1024

cdef struct Tables:
    const Shuffles* shuffles
    int n_features
    int n_octets
    int n_leading  # columns of a subset that lie before those of the pattern
    int n_bytes
    uint8_t* bits  # shuffles x bytes: a bit a row, and then a bit a column
    int* n_ones
    # A block whose slot p counts all rows, under pattern p.
    u8v* all_rows
    u8v all_patterns

cdef struct Scratch:
    Edges edges
    Shares shares
    Norms norms
    int n_marked_bins
    Block* blocks
    int* hand_ends  # in blocks
    int* dealt
    int* dealt_for  # the leading columns
    int n_until_deal
    int* subset
    int* features
    ProveTurned prove
    void* context


cdef inline int _byte_of(int slot) noexcept nogil:
    return slot % F32_LANES * QUARTERS + slot // F32_LANES


cdef inline bint _turns(const Tables* tables, int shuffle, int feature) noexcept nogil:
    return tables.shuffles.turned[<size_t> shuffle * tables.n_features + feature]


cdef void* prepare(const Shuffles* shuffles, Arena* arena) noexcept nogil:
    cdef size_t s, i, n = shuffles.table.n_samples, n_features = shuffles.table.n_features // 2
    cdef size_t n_octets = (n + 31) // 32 * 4, n_bytes = n_octets + (n_features + 7) // 8
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    if tables == NULL:
        return NULL
    tables.shuffles, tables.n_features, tables.n_octets = shuffles, n_features, n_octets
    tables.n_leading, tables.n_bytes = max(shuffles.size - PATTERN_BITS, 0), n_bytes
    tables.bits = <uint8_t*> allocate(arena, shuffles.count * n_bytes)
    tables.n_ones = <int*> allocate(arena, shuffles.count * sizeof(int))
    tables.all_rows = <u8v*> allocate(arena, n_octets * sizeof(u8v))
    if arena.failed:
        return NULL
    for s in range(<size_t> shuffles.count):
        for i in range(n):
            tables.bits[s * n_bytes + i // 8] |= shuffles.classes[s * n + i] << i % 8
            tables.n_ones[s] += shuffles.classes[s * n + i]
        for i in range(n_features):
            tables.bits[s * n_bytes + n_octets + i // 8] |= _turns(tables, s, i) << i % 8
    for i in range(n):
        tables.all_rows[i // 8] |= <u8v> i32_splat(0x01010101U << i % 8)
    for i in range(N_PATTERNS):
        (<uint8_t*> &tables.all_patterns)[_byte_of(i)] = i
    return tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef size_t i, n_hands = 1 << tables.n_leading
    cdef size_t subset_bytes = tables.shuffles.size * sizeof(int)
    cdef size_t n_blocks = tables.shuffles.count // VECTOR_BYTES + n_hands
    cdef size_t n_norms = 8 * tables.n_octets * N_PATTERNS
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef u8v* bits = <u8v*> allocate(arena, n_blocks * tables.n_bytes * sizeof(u8v))
    if arena.failed:
        return NULL
    scratch.edges.n_octets = tables.n_octets
    scratch.edges.below = <uint8_t*> allocate(arena, MOST_BINS * n_norms // 8)
    scratch.norms.prefix_squares = <f32v*> allocate(arena, n_norms * sizeof(float))
    scratch.norms.squares = <f32v*> allocate(arena, n_norms * sizeof(float))
    scratch.norms.bins = <uint8_t*> allocate(arena, n_norms)
    scratch.blocks = <Block*> allocate(arena, n_blocks * sizeof(Block))
    scratch.hand_ends = <int*> allocate(arena, n_hands * sizeof(int))
    scratch.dealt = <int*> allocate(arena, tables.shuffles.count * sizeof(int))
    scratch.dealt_for = <int*> allocate(arena, subset_bytes)
    scratch.subset = <int*> allocate(arena, subset_bytes)
    scratch.features = <int*> allocate(arena, subset_bytes)
    if arena.failed:
        return NULL
    for i in range(n_blocks):
        scratch.blocks[i].classes = bits + i * tables.n_bytes
        scratch.blocks[i].turned = scratch.blocks[i].classes + tables.n_octets
    for i in range(2 * QUARTERS):
        scratch.shares.at[i // 2][i % 2][MOST_BINS] = f32_splat(1)
    return scratch


cdef inline float _screen_cutoff(const Shuffles* shuffles, int shuffle) noexcept nogil:
    return rounded_up(shuffles.cutoffs[shuffle] * shuffles.table.unit)


cdef void _add_to_block(const Tables* tables, Block* block, int shuffle) noexcept nogil:
    cdef const uint8_t* bits = tables.bits + <size_t> shuffle * tables.n_bytes
    cdef uint8_t* lane = <uint8_t*> block.classes + _byte_of(block.count)
    cdef int c, size, slot = block.count
    cdef Py_ssize_t i, n_bytes = tables.n_bytes
    for i in range(n_bytes):
        lane[i * VECTOR_BYTES] = bits[i]
    for c in range(2):
        size = tables.n_ones[shuffle]
        size = tables.shuffles.table.n_samples - size if c else size
        (<float*> block.steps[c])[slot] = 1.0 / size
        (<float*> block.diagonal[c])[slot] = 0.5 / (size - 1)
    (<float*> block.cutoffs)[slot] = _screen_cutoff(tables.shuffles, shuffle)
    block.count += 1


cdef void _deal_shuffles(const Tables* tables, Scratch* scratch) noexcept nogil:
    cdef int s, hand, level, own_hand, n_blocks = 0, n_dealt = 0
    cdef Block* block
    for hand in range(1 << tables.n_leading):
        block = NULL
        for s in range(tables.shuffles.count):
            own_hand = 0
            for level in range(tables.n_leading):
                own_hand |= _turns(tables, s, scratch.subset[level]) << level
            if own_hand != hand or tables.shuffles.cutoffs[s] < 0:
                continue
            if block == NULL or block.count == VECTOR_BYTES:
                block = scratch.blocks + n_blocks
                block.count, block.shuffles, n_blocks = 0, scratch.dealt + n_dealt, n_blocks + 1
            scratch.dealt[n_dealt] = s
            n_dealt += 1
            _add_to_block(tables, block, s)
        scratch.hand_ends[hand] = n_blocks
    memcpy(scratch.dealt_for, scratch.subset, tables.n_leading * sizeof(int))
    scratch.n_until_deal = SUBSETS_A_DEAL


cdef void _mark_edges(const Tables* tables, Scratch* scratch, int n_bins) noexcept nogil:
    """Go on from half as many bins."""
    cdef f32v counts[QUARTERS]
    cdef int edge, stride = MOST_BINS // n_bins
    for edge from stride <= edge < MOST_BINS by 2 * stride:
        mark_rows_below(&scratch.norms, &scratch.edges, edge)
        count_below(&scratch.edges, edge, tables.all_rows, tables.all_patterns, counts)
        memcpy(scratch.edges.n_below[edge], counts, N_PATTERNS * sizeof(float))
    scratch.n_marked_bins = n_bins


cdef void _settle(const Tables* tables, Scratch* scratch, Block* block, int slot) noexcept nogil:
    cdef const Shuffles* shuffles = tables.shuffles
    cdef int level, feature, shuffle = block.shuffles[slot]
    for level in range(shuffles.size):
        feature = scratch.subset[level]
        scratch.features[level] = 2 * feature + _turns(tables, shuffle, feature)
    cdef float bound = lone_bound(
        shuffles.table, scratch.features, shuffles.size,
        shuffles.classes + <size_t> shuffle * shuffles.table.n_samples, tables.n_ones[shuffle],
        scratch.norms.squares,
    )
    if not bound > _screen_cutoff(shuffles, shuffle):
        scratch.prove(scratch.context, shuffle, scratch.features)
    (<float*> block.cutoffs)[slot] = _screen_cutoff(shuffles, shuffle)


cdef void _screen_block(const Tables* tables, Scratch* scratch, Block* block) noexcept nogil:
    cdef i32v patterns = i32_splat(0), low_bits = i32_splat(0x01010101)
    cdef Shares* shares = &scratch.shares
    cdef uint32_t doubted[QUARTERS]
    cdef int level, feature, q, edge, slot, stride, n_bins = 1, n_doubted = block.count
    for level from tables.shuffles.size > level >= tables.n_leading:
        feature = scratch.subset[level]
        patterns += patterns + (<i32v> block.turned[feature // 8] >> feature % 8 & low_bits)
    for q in range(QUARTERS):
        doubted[q] = (1 << min(max(block.count - q * F32_LANES, 0), <int> F32_LANES)) - 1
    while n_doubted * EDGES_A_LONE_BOUND > n_bins and n_bins < MOST_BINS:
        n_bins *= 2
        stride = MOST_BINS // n_bins
        if n_bins > scratch.n_marked_bins:
            _mark_edges(tables, scratch, n_bins)
        for edge from stride <= edge < MOST_BINS by 2 * stride:
            measure_shares(&scratch.edges, edge, block, <u8v> patterns, shares)
        if n_bins >= FEWEST_BINS:
            n_doubted = 0
            for q in range(QUARTERS):
                if doubted[q]:
                    doubted[q] = lanes_in_doubt(
                        &scratch.edges, block, <u8v> patterns, shares, q, stride, doubted[q]
                    )
                    n_doubted += __builtin_popcount(doubted[q])
    for slot in range(block.count if n_doubted else 0):
        if doubted[slot // F32_LANES] >> slot % F32_LANES & 1:
            _settle(tables, scratch, block, slot)


cdef void _add_column(const Tables* tables, Scratch* scratch, int hand, int level) noexcept nogil:
    cdef Norms* norms = &scratch.norms
    cdef bint is_leading = level < tables.n_leading
    add_squares(
        tables.shuffles.table, tables.n_octets, 2 * scratch.subset[level] + (hand >> level & 1),
        0 if is_leading else 1 << level - tables.n_leading, norms.prefix_squares,
        norms.squares if level == tables.shuffles.size - 1 else norms.prefix_squares,
    )


cdef void _screen_hand(const Tables* tables, Scratch* scratch, int hand) noexcept nogil:
    cdef const Shuffles* shuffles = tables.shuffles
    cdef int b, level, feature, last = shuffles.size - 1
    cdef int first_block = scratch.hand_ends[hand - 1] if hand else 0
    if first_block == scratch.hand_ends[hand]:
        return
    clear_prefix(&scratch.norms, tables.n_octets)
    for level in range(last):
        _add_column(tables, scratch, hand, level)
    for feature in range(scratch.subset[last - 1] + 1 if last else 0, tables.n_features):
        if should_stop(shuffles.watch):
            return
        scratch.subset[last], scratch.n_marked_bins = feature, 1
        _add_column(tables, scratch, hand, last)
        bin_norms(shuffles.table, shuffles.size, &scratch.norms, &scratch.edges)
        for b in range(first_block, scratch.hand_ends[hand]):
            _screen_block(tables, scratch, scratch.blocks + b)
        scratch.n_until_deal -= 1


cdef void screen(
    const void* prepared, void* room, const int* prefix, ProveTurned prove, void* context
) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> room
    cdef int level, hand
    scratch.prove, scratch.context = prove, context
    for level in range(tables.shuffles.size - 1):
        scratch.subset[level] = prefix[level]
    if scratch.n_until_deal <= 0 or memcmp(
        scratch.dealt_for, scratch.subset, tables.n_leading * sizeof(int)
    ):
        _deal_shuffles(tables, scratch)
    for hand in range(1 << tables.n_leading):
        _screen_hand(tables, scratch, hand)


cdef NormShuffleScreen functions_of_screen = NormShuffleScreen(prepare, make_scratch, screen)
functions = PyCapsule_New(&functions_of_screen, NULL, NULL)
