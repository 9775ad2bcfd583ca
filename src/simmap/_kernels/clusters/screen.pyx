"""Vector loops that find the nearest centroid for a block of rows.

Float32 gives a lower bound on every squared distance and an upper bound on the smallest. A row with
one centroid under that limit is settled; any other is decided in float64 by code built once.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters.distance cimport Value, copy_row, doubles, singles
from simmap._kernels.clusters.screen cimport (
    BLOCK,
    Block,
    Move,
    Scratch,
    Screen,
    ScreenFunctions,
    lowest_bit,
    prefetch,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_abs,
    f32_from_i32,
    f32_highest,
    f32_less,
    f32_less_bits,
    f32_lowest,
    f32_max,
    f32_min,
    f32_select,
    f32_splat,
    f32_sqrt,
    f32v,
    i32_select,
    i32_splat,
    i32v,
)


cdef extern from *:
    """
    #define TILE_CENTROIDS (F32_LANES == 16 ? 4 : 2)
    #define VECTORS (64 / F32_LANES)
    #define UNDERFLOW 0x1p-100f
    #define NO_RIVAL 0x1p110f
    #define ROUND_DOWN (1 - 0x1p-20f)
    """
    enum:
        TILE_CENTROIDS  # with TILE_VECTORS, as many running sums as the registers hold
        VECTORS  # in a block
    const float UNDERFLOW  # more than a squared distance can lose to it
    const float NO_RIVAL  # more than any squared distance
    const float ROUND_DOWN  # outweighs the rounding of a few operations

cdef enum:
    REMOTE = 1000
    TILE_VECTORS = 4
    MOST_VECTORS = 16  # VECTORS at its largest, since an array's length must be known to Cython


cdef inline const double* _block_origin(const Screen* screen, Py_ssize_t index) noexcept nogil:
    """Any origin keeps the bounds true, but a remote one widens them until every row is a tie."""
    cdef const int32_t* rows = screen.blocks[index].rows
    cdef double* first = screen.first_rows + index * screen.n_features
    copy_row(&screen.rows, rows[0], first)
    cdef double remoteness = screen.row_error(&screen.rows, rows[0], screen.origin)
    cdef double spread = (
        screen.row_error(&screen.rows, rows[BLOCK // 2], first)
        + screen.row_error(&screen.rows, rows[BLOCK - 1], first)
    )
    return first if remoteness > REMOTE * spread else screen.origin


cdef void _load_block(const Screen* screen, Py_ssize_t index) noexcept nogil:
    if screen.rows.single:
        _load_values(screen, index, singles(&screen.rows, 0))
    else:
        _load_values(screen, index, doubles(&screen.rows, 0))


cdef inline void _load_values(
    const Screen* screen, Py_ssize_t index, const Value* table
) noexcept nogil:
    cdef Py_ssize_t n_features = screen.n_features, first, feature, lane, v
    cdef float* points = screen.points + index * BLOCK * (n_features + 1)
    cdef const Value* rows[BLOCK]
    cdef const double* centre
    cdef double origin, scale = screen.scale
    cdef f32v norms, values
    for lane in range(BLOCK):
        rows[lane] = table + screen.blocks[index].rows[lane] * n_features
        prefetch(rows[lane])
        prefetch(rows[lane] + n_features - 1)
    centre = screen.blocks[index].origin = _block_origin(screen, index)
    # Eight rows at a time stay in the cache, however their addresses line up.
    for first in range(0, BLOCK, 8):
        for feature in range(n_features):
            origin = centre[feature]
            for lane in range(first, first + 8):
                points[feature * BLOCK + lane] = <float> ((rows[lane][feature] - origin) * scale)
    for v in range(VECTORS):
        norms = f32_splat(0)
        for feature in range(n_features):
            values = (<f32v*> points)[feature * VECTORS + v]
            norms += values * values
        (<f32v*> points)[n_features * VECTORS + v] = norms * f32_splat(1 - screen.rounding)


cdef inline void _write_probe(
    const Screen* screen, Py_ssize_t cluster, const double* origin, float* probes
) noexcept nogil:
    cdef Py_ssize_t feature, n_features = screen.n_features
    cdef const double* centroid = screen.centroids + cluster * n_features
    cdef float* probe = probes + cluster * (n_features + 1)
    cdef double value, norm = 0
    for feature in range(n_features):
        value = (centroid[feature] - origin[feature]) * screen.scale
        probe[feature] = <float> (-2 * value)
        norm += value * value
    probe[n_features] = <float> (norm * (1 - screen.rounding))


cdef void _load_probe(const Screen* screen, Py_ssize_t cluster) noexcept nogil:
    _write_probe(screen, cluster, screen.origin, screen.probes)


cdef inline const float* _probes_for(
    const Screen* screen, const Block* block, Py_ssize_t count, Scratch* scratch
) noexcept nogil:
    cdef Py_ssize_t c
    if block.origin == screen.origin:
        return screen.probes
    for c in range(count):
        _write_probe(screen, scratch.candidates[c], block.origin, scratch.probes)
    return scratch.probes


cdef inline uint64_t _differing(const int32_t* labels, i32v other, int vector) noexcept nogil:
    cdef f32v difference = f32_abs(f32_from_i32((<const i32v*> labels)[vector] - other))
    return <uint64_t> f32_less_bits(f32_splat(0), difference) << (vector * F32_LANES)


cdef inline bint _spend_slack(
    const Screen* screen, const Block* block, float* slack
) noexcept nogil:
    """Take the centroids' moves off the slack, and say whether any of it has run out."""
    cdef float own_drift = 0
    cdef f32v left, least = f32_splat(1)
    cdef Py_ssize_t i
    for i in range(block.n_owners):
        own_drift = max(own_drift, screen.drift[block.owners[i]])
    for i in range((screen.n_clusters + F32_LANES - 1) // F32_LANES):
        left = (<f32v*> slack)[i] * f32_splat(ROUND_DOWN) - (
            (<f32v*> screen.drift)[i] + f32_splat(own_drift)
        )
        # The lanes past the last centroid drift by minus infinity, and so stop at the cap.
        left = f32_min(left, f32_splat(NO_RIVAL))
        (<f32v*> slack)[i] = left
        least = f32_min(least, left)
    return f32_less_bits(least, f32_splat(UNDERFLOW)) != 0


cdef inline Py_ssize_t _list_candidates(
    const Screen* screen, const Block* block, float* slack, int32_t* candidates
) noexcept nogil:
    """The block's owners and the centroids without slack, in ascending order."""
    cdef Py_ssize_t i, first, count = 0
    cdef uint64_t spent
    for i in range(block.n_owners):
        slack[block.owners[i]] = 0
    for first in range(0, screen.n_clusters, 64):
        spent = 0
        for i in range(VECTORS):
            spent |= <uint64_t> f32_less_bits(
                (<f32v*> (slack + first))[i], f32_splat(UNDERFLOW)
            ) << (i * F32_LANES)
        if screen.n_clusters - first < 64:
            spent &= (<uint64_t> 1 << (screen.n_clusters - first)) - 1
        while spent:
            candidates[count] = first + lowest_bit(spent)
            count += 1
            spent &= spent - 1
    return count


cdef inline void _measure_tile(
    Py_ssize_t n_features,
    const f32v* points,
    const float* all_probes,
    const int32_t* candidates,
    f32v* distances,
    f32v* best,
) noexcept nogil:
    cdef f32v sums[4][TILE_VECTORS]
    cdef const float* probes[4]
    cdef Py_ssize_t c, v, feature
    for c in range(TILE_CENTROIDS):
        probes[c] = all_probes + candidates[c] * (n_features + 1)
        for v in range(TILE_VECTORS):
            sums[c][v] = points[n_features * VECTORS + v] + f32_splat(probes[c][n_features])
    for feature in range(n_features):
        for c in range(TILE_CENTROIDS):
            for v in range(TILE_VECTORS):
                sums[c][v] += points[feature * VECTORS + v] * f32_splat(probes[c][feature])
    for v in range(TILE_VECTORS):
        for c in range(TILE_CENTROIDS):
            distances[c * VECTORS + v] = sums[c][v]
            best[v] = f32_min(best[v], sums[c][v])


cdef inline void _measure(
    const Screen* screen, Py_ssize_t index, Py_ssize_t count, Scratch* scratch, f32v* limits
) noexcept nogil:
    """Bound every candidate's squared distance from below, and each row's smallest from above."""
    cdef Py_ssize_t c, v, tile, n_features = screen.n_features
    cdef const f32v* points = <const f32v*> screen.points + index * VECTORS * (n_features + 1)
    cdef const float* probes = _probes_for(screen, screen.blocks + index, count, scratch)
    cdef f32v* distances = <f32v*> scratch.distances
    cdef f32v best[MOST_VECTORS]
    for c in range(TILE_CENTROIDS):
        scratch.candidates[count + c] = scratch.candidates[0]
    for v in range(VECTORS):
        best[v] = f32_splat(INFINITY)
    for tile in range((count + TILE_CENTROIDS - 1) // TILE_CENTROIDS):
        c = tile * TILE_CENTROIDS
        for v in range(0, VECTORS, 4):
            _measure_tile(
                n_features, points + v, probes, scratch.candidates + c,
                distances + c * VECTORS + v, best + v,
            )
    # With r the rounding, the true t is at most best + 2r(|x|² + |c|²), and |c|² <= 2|x|² + 2t.
    cdef float norm_share = 6 * screen.rounding / (1 - screen.rounding)
    cdef float growth = 1 / (1 - 4 * screen.rounding)
    for v in range(VECTORS):
        limits[v] = f32_splat(growth) * (
            f32_max(best[v], f32_splat(0))
            + f32_splat(norm_share) * points[n_features * VECTORS + v]
            + f32_splat(UNDERFLOW)
        )


cdef inline uint64_t _pick_winners(
    Py_ssize_t count, Scratch* scratch, const f32v* limits, i32v* winners, f32v* clearance
) noexcept nogil:
    """Note each candidate's smallest gap above the limits, and return the rows with near ties."""
    cdef i32v n_under[MOST_VECTORS]
    cdef f32v runner_up[MOST_VECTORS]
    cdef i32v under
    cdef f32v gap, least
    cdef Py_ssize_t c, v
    cdef uint64_t tied = 0
    for v in range(VECTORS):
        n_under[v] = winners[v] = i32_splat(0)
        runner_up[v] = f32_splat(NO_RIVAL)
    for c in range(count):
        least = f32_splat(NO_RIVAL)
        for v in range(VECTORS):
            gap = (<f32v*> scratch.distances)[c * VECTORS + v] - limits[v]
            under = f32_less(gap, f32_splat(0))
            n_under[v] -= under
            winners[v] = i32_select(under, i32_splat(scratch.candidates[c]), winners[v])
            gap = f32_select(under, f32_splat(NO_RIVAL), gap)
            runner_up[v] = f32_min(runner_up[v], gap)
            least = f32_min(least, gap)
        scratch.gaps[c] = f32_lowest(least)
    for v in range(VECTORS):
        tied |= _differing(<int32_t*> n_under, i32_splat(1), v)
        clearance[v] = runner_up[v] / limits[v]
    return tied


cdef int32_t _settle(
    const Screen* screen, Py_ssize_t row, int lane, float limit, Py_ssize_t count, Scratch* scratch
) noexcept nogil:
    """The nearest in float64 of the candidates under the limit, none of which keeps any slack."""
    cdef Py_ssize_t c, n_features = screen.n_features
    cdef double distance, smallest = INFINITY
    cdef int32_t winner = 0
    for c in range(count):
        if scratch.distances[c * BLOCK + lane] <= limit:
            scratch.gaps[c] = 0
            distance = screen.row_error(
                &screen.rows, row, screen.centroids + scratch.candidates[c] * n_features
            )
            if distance < smallest:
                smallest, winner = distance, scratch.candidates[c]
    return winner


cdef inline void _renew_slack(
    float* slack, Py_ssize_t count, Scratch* scratch, const f32v* limits
) noexcept nogil:
    # A gap g between squares is sqrt(g + u²) - u between distances: least at the largest u.
    cdef f32v highest = limits[0]
    cdef f32v* gaps = <f32v*> scratch.gaps
    cdef Py_ssize_t i
    for i in range(1, VECTORS):
        highest = f32_max(highest, limits[i])
    highest = f32_splat(f32_highest(highest))
    for i in range((count + F32_LANES - 1) // F32_LANES):
        gaps[i] *= f32_splat(ROUND_DOWN) / (f32_sqrt(gaps[i] + highest) + f32_sqrt(highest))
    for i in range(count):
        slack[scratch.candidates[i]] = scratch.gaps[i]
        scratch.gaps[i] = 0


cdef inline void _list_owners(Block* block) noexcept nogil:
    cdef uint64_t others, unlisted = ~(<uint64_t> 0)
    cdef int32_t owner
    cdef int v
    block.n_owners = 0
    while unlisted:
        owner = block.labels[lowest_bit(unlisted)]
        block.owners[block.n_owners] = owner
        block.n_owners += 1
        others = 0
        for v in range(VECTORS):
            others |= _differing(block.labels, i32_splat(owner), v)
        unlisted &= others


cdef Py_ssize_t _update_block(
    const Screen* screen, Py_ssize_t index, Scratch* scratch
) noexcept nogil:
    cdef Block* block = screen.blocks + index
    cdef float* slack = screen.slack + index * screen.slack_stride
    if not _spend_slack(screen, block, slack):
        return 0

    cdef f32v limits[MOST_VECTORS]
    cdef i32v winners[MOST_VECTORS]
    cdef Py_ssize_t count = _list_candidates(screen, block, slack, scratch.candidates)
    _measure(screen, index, count, scratch, limits)
    cdef uint64_t tied = _pick_winners(count, scratch, limits, winners, <f32v*> block.clearance)
    cdef int lane, v
    while tied:
        lane = lowest_bit(tied)
        tied &= tied - 1
        (<int32_t*> winners)[lane] = _settle(
            screen, block.rows[lane], lane, (<float*> limits)[lane], count, scratch
        )
    _renew_slack(slack, count, scratch, limits)

    cdef uint64_t changed = 0
    for v in range(VECTORS):
        changed |= _differing(block.labels, winners[v], v)
        (<i32v*> block.labels)[v] = winners[v]
    if changed or block.n_owners == 0:
        _list_owners(block)
    while changed:
        lane = lowest_bit(changed)
        changed &= changed - 1
        scratch.moves[scratch.n_moves] = Move(block.rows[lane], block.labels[lane])
        scratch.n_moves += 1
    return count


cdef ScreenFunctions _table = ScreenFunctions(_load_block, _load_probe, _update_block)
functions = PyCapsule_New(&_table, NULL, NULL)
