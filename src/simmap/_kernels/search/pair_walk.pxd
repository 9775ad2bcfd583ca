# Rules out prefixes with a table N of pairs, none negative, given that a subset worth seeing has
#
#     sum_f (sum_g N[f, g])**2 >= goal,   f and g being different features of it.
#
# Take a prefix with r features to come, and let `sums[a]` be the sum so far of its member a. As the
# square is convex, a's final term is at most the mean over those r of (sums[a] + r N[a, g])**2.
# The own term of g is at most (its sum with the prefix + (r - 1) times its largest entry)**2. So
# each candidate g has a value of its own, and the r values must add up to the goal.
#
# Features sit in the lanes of blocks, which end at the last feature. Each level lists the blocks
# that are still open, and the next level looks only at those.

from libc.stdint cimport uint32_t, uint64_t

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.class_sums cimport LARGEST_SIZE
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_highest,
    f32_less_bits,
    f32_max,
    f32_select,
    f32_splat,
    f32v,
    i32_lane_numbers,
    i32_less,
    i32_shift_left,
    i32_splat,
    i32v,
)


cdef extern from * nogil:
    int lowest_bit "__builtin_ctz"(uint32_t)
    int leading_zeros "__builtin_clz"(uint32_t)
    int count_bits "__builtin_popcount"(uint32_t)
    # The value of a lane that holds no candidate. No sum of true values makes up for it.
    const float CLOSED "(-1e30f)"


cdef enum:
    N_SAMPLED = 128

cdef union FloatBits:
    float value
    uint32_t bits

cdef struct PairTable:
    int size
    int n_blocks
    int n_padding  # lanes before feature 0
    # rows[f][block], for the blocks from that of lane f on. A lane g holds N[f, g] and N[g, f],
    # each rounded up to the high half of a float32.
    i32v** rows
    f32v* largest  # each feature's largest N[f, g]
    float goal
    int edition  # changes with the entries

cdef struct OpenBlock:
    int block
    float highest  # value in it
    float peak  # the highest value in it or after it
    float rest  # the sum of the r - 1 highest in it or after it

cdef struct Level:
    OpenBlock* open
    float* highest  # a copy of each open block's, followed by a vector of CLOSED
    f32v* values  # by block
    int n_open
    int place  # in `open`, of the feature last given
    int lane  # of that feature
    float sums[LARGEST_SIZE]

cdef struct PairWalk:
    const PairTable* table
    int edition
    int n_levels  # that are up to date
    Level levels[LARGEST_SIZE]
    const i32v* rows[LARGEST_SIZE]  # of the prefix
    int* blocks  # room for a list of them
    uint32_t* lanes  # one bit a lane, for each of those


cdef inline uint32_t pack_pair(float forward, float backward) noexcept nogil:
    cdef FloatBits a, b
    a.value, b.value = forward, backward
    return (a.bits + 0xFFFF) >> 16 << 16 | (b.bits + 0xFFFF) >> 16


cdef inline f32v _forward(i32v pairs) noexcept nogil:
    return <f32v> (pairs & i32_splat(-65536))


cdef inline f32v _backward(i32v pairs) noexcept nogil:
    return <f32v> i32_shift_left(pairs, 16)


cdef inline void find_largest(PairTable* table) noexcept nogil:
    """Call when all entries are written. Those of a feature with itself must be 0."""
    cdef int lane, block
    cdef f32v own
    for block in range(table.n_blocks):
        table.largest[block] = f32_splat(0)
    for lane in range(table.n_padding, table.n_blocks * F32_LANES):
        own = f32_splat((<float*> table.largest)[lane])
        for block in range(lane // F32_LANES, table.n_blocks):
            own = f32_max(own, _forward(table.rows[lane][block]))
            table.largest[block] = f32_max(table.largest[block], _backward(table.rows[lane][block]))
        (<float*> table.largest)[lane] = f32_highest(own)
    table.edition += 1


cdef inline float _high_half(uint32_t pair) noexcept nogil:
    cdef FloatBits half
    half.bits = pair >> 16 << 16
    return half.value


cdef inline float _entry(const PairTable* table, int lane, int partner) noexcept nogil:
    cdef uint32_t pair = (<const uint32_t*> table.rows[min(lane, partner)])[max(lane, partner)]
    return _high_half(pair if lane < partner else pair << 16)


cdef inline double passing_share(const PairTable* table, int n_fixed) noexcept nogil:
    """Of N_SAMPLED subsets, drawn alike each time."""
    cdef int lanes[LARGEST_SIZE]
    cdef int a, b, _subset, n_passing = 0, first_free = table.n_padding + n_fixed
    cdef uint64_t state = 0, n_free = table.n_blocks * F32_LANES - first_free
    cdef float own, total
    for _subset in range(N_SAMPLED):
        a, total = 0, 0
        while a < table.size:
            state = state * 6364136223846793005ULL + 1  # Knuth's generator
            lanes[a] = table.n_padding + a if a < n_fixed else first_free + (state >> 33) % n_free
            b = 0
            while lanes[b] != lanes[a]:
                b += 1
            a += b == a
        for a in range(table.size):
            own = 0
            for b in range(table.size):
                own += _entry(table, lanes[a], lanes[b])
            total += own * own
        n_passing += total >= table.goal
    return <double> n_passing / N_SAMPLED


cdef inline void start_walk(PairWalk* walk, const PairTable* table, Arena* arena) noexcept nogil:
    cdef int level
    walk.table, walk.blocks = table, <int*> allocate(arena, table.n_blocks * sizeof(int))
    walk.lanes = <uint32_t*> allocate(arena, table.n_blocks * sizeof(uint32_t))
    for level in range(table.size - 1):
        walk.levels[level].open = <OpenBlock*> allocate(arena, table.n_blocks * sizeof(OpenBlock))
        walk.levels[level].highest = <float*> allocate(
            arena, (table.n_blocks + F32_LANES) * sizeof(float)
        )
        walk.levels[level].values = <f32v*> allocate(arena, table.n_blocks * sizeof(f32v))


cdef inline void _add_member(PairWalk* walk, int length) noexcept nogil:
    """Bring the sums up to the prefix of this length, from those of the one before."""
    cdef const Level* parent = walk.levels + length - 1
    cdef float* sums = walk.levels[length].sums
    cdef float own = 0
    cdef int a
    walk.rows[length - 1] = walk.table.rows[parent.lane]
    for a in range(length - 1):
        sums[a] = parent.sums[a] + _high_half((<const uint32_t*> walk.rows[a])[parent.lane])
        own += _high_half((<const uint32_t*> walk.rows[a])[parent.lane] << 16)
    sums[length - 1] = own


cdef inline f32v _block_values(
    const PairWalk* walk, int block, int length, int n_left
) noexcept nogil:
    cdef f32v term, squares = f32_splat(0), own = f32_splat(0)
    cdef int a
    if n_left > 1:
        own = f32_splat(n_left - 1) * walk.table.largest[block]
    for a in range(length):
        own += _backward(walk.rows[a][block])
        term = f32_splat(n_left) * _forward(walk.rows[a][block]) + walk.levels[length].sums[a]
        squares += term * term
    return own * own + squares * f32_splat(<float> 1 / n_left)


cdef inline float _still_needed(const PairWalk* walk, int length) noexcept nogil:
    """What the values of the level above must add to that of the prefix's last feature."""
    cdef const Level* parent = walk.levels + length - 1
    return walk.table.goal - (<const float*> parent.values)[parent.lane]


cdef inline int _blocks_to_try(const Level* parent, float needed, int* blocks) noexcept nogil:
    """List the blocks, from that of the parent's feature on, which hold a value over `needed`."""
    cdef int place, count = 0
    cdef uint32_t found
    for place from parent.place <= place < parent.n_open by F32_LANES:
        found = f32_less_bits(f32_splat(needed), (<const f32v*> (parent.highest + place))[0])
        while found:
            blocks[count] = parent.open[place + lowest_bit(found)].block
            count += 1
            found &= found - 1
    return count


cdef inline void _add_block(
    PairWalk* walk, int block, int first_lane, int length, int n_left
) noexcept nogil:
    cdef Level* level = walk.levels + length
    cdef f32v values = f32_select(
        i32_less(i32_lane_numbers(), i32_splat(first_lane - block * F32_LANES)),
        f32_splat(CLOSED),
        _block_values(walk, block, length, n_left),
    )
    level.values[block] = values
    level.open[level.n_open] = OpenBlock(block, f32_highest(values), 0, 0)
    level.n_open += 1


cdef inline void _open_level(PairWalk* walk, int length) noexcept nogil:
    cdef const PairTable* table = walk.table
    cdef Level* level = walk.levels + length
    cdef const Level* parent
    cdef int place, n_left = table.size - length
    cdef float needed
    level.n_open, level.place, level.lane = 0, 0, -1
    if length == 0:
        for place in range(table.n_blocks):
            _add_block(walk, place, table.n_padding, 0, n_left)
    else:
        _add_member(walk, length)
        parent = level - 1
        needed = _still_needed(walk, length) - (n_left - 1) * parent.open[parent.place].peak
        for place in range(_blocks_to_try(parent, needed, walk.blocks)):
            _add_block(walk, walk.blocks[place], parent.lane + 1, length, n_left)
    _close_blocks(level, n_left - 1, table.goal)


cdef inline void _close_blocks(Level* level, int n_others, float goal) noexcept nogil:
    """Work out `peak` and `rest`, and drop the blocks that no others could bring to the goal."""
    cdef float top[LARGEST_SIZE]
    cdef float value, rest = 0
    cdef OpenBlock* open
    cdef uint32_t lanes
    cdef int place, at, n_kept = 0
    for at in range(n_others):
        top[at] = 0
    for place in range(level.n_open - 1, -1, -1):
        open = level.open + place
        if n_others == 1:
            rest = top[0] = max(top[0], open.highest)
        elif open.highest > top[n_others - 1]:
            lanes = f32_less_bits(f32_splat(top[n_others - 1]), level.values[open.block])
            while lanes:
                value = (<const float*> (level.values + open.block))[lowest_bit(lanes)]
                lanes &= lanes - 1
                for at in range(n_others):
                    top[at], value = max(top[at], value), min(top[at], value)
            rest = 0
            for at in range(n_others):
                rest += top[at]
        open.peak, open.rest = top[0], rest
    for place in range(level.n_open):
        level.open[n_kept], level.highest[n_kept] = level.open[place], level.open[place].highest
        n_kept += level.open[place].highest + rest >= goal
    level.n_open = n_kept
    (<f32v*> (level.highest + n_kept))[0] = f32_splat(CLOSED)


cdef inline int next_open_feature(PairWalk* walk, int length, int feature) noexcept nogil:
    cdef const PairTable* table = walk.table
    cdef Level* level = walk.levels + length
    cdef const OpenBlock* open
    cdef int first = feature + table.n_padding, found = table.n_blocks * F32_LANES
    cdef uint32_t lanes
    if walk.edition != table.edition:
        walk.edition, walk.n_levels = table.edition, 0
    if length == walk.n_levels:
        _open_level(walk, length)
    if first < level.lane:
        level.place = 0
    while level.place < level.n_open:
        open = level.open + level.place
        if open.block >= first // F32_LANES:
            lanes = f32_less_bits(f32_splat(table.goal - open.rest), level.values[open.block])
            if open.block == first // F32_LANES:
                lanes = lanes >> first % F32_LANES << first % F32_LANES
            if lanes:
                found = open.block * F32_LANES + lowest_bit(lanes)
                break
        level.place += 1
    if found != level.lane:
        level.lane, walk.n_levels = found, length + 1
    return found - table.n_padding


cdef inline int open_lanes(PairWalk* walk, int size) noexcept nogil:
    """List the last features that reach the goal in `blocks` and `lanes`, and count the blocks.

    The first block may also show features that do not come after the prefix.
    """
    cdef int place, block, count = 0
    cdef float needed = _still_needed(walk, size - 1)
    cdef int n_blocks = _blocks_to_try(walk.levels + size - 2, needed, walk.blocks)
    _add_member(walk, size - 1)
    # With no branch on the entries, many of them are on their way from memory at once.
    for place in range(n_blocks):
        walk.blocks[count] = block = walk.blocks[place]
        walk.lanes[count] = f32_less_bits(
            f32_splat(walk.table.goal), _block_values(walk, block, size - 1, 1)
        )
        count += walk.lanes[count] != 0
    return count
