"""Sifts subsets under cosine: first with a table of pairs, then by their classes' sums."""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.class_sums cimport LARGEST_SIZE, class_size, largest_class
from simmap._kernels.search.cosine_form cimport Form, has_form, set_form, start_form
from simmap._kernels.search.cosine_table cimport (
    TILE, Tables, end_table, fill_table, start_table, table_bytes, table_cost
)
from simmap._kernels.search.pair_walk cimport (
    PairTable,
    PairWalk,
    count_bits,
    leading_zeros,
    lowest_bit,
    next_open_feature,
    open_lanes,
    start_walk,
)
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, Problem
from simmap._kernels.search.screen cimport Run
from simmap._kernels.search.screen_math cimport (
    CLOSING_ROUNDINGS,
    DIRECTION_ROUNDINGS,
    ROUNDING,
    column32,
    load_prefix,
    with_constant_size,
)
from simmap._kernels.search.pruner cimport Pruner
from simmap._kernels.simd cimport (
    F32_LANES,
    ROUGH_ERROR,
    f32_less_bits,
    f32_rough_rsqrt,
    f32_select,
    f32_splat,
    f32_sum,
    f32v,
    i32_lane_numbers,
    i32_less,
    i32_splat,
)


cdef enum:
    # Sums that reject too little are left out for a while: ON_TRIAL blocks tell, at a few percent
    # of the time of the RESTING blocks that follow.
    ON_TRIAL = 64
    RESTING = 2048
    CLASS_END_ROWS = 13  # adding a class's sums across the lanes takes as long as this many rows

cdef struct Scratch:
    const Tables* tables
    PairWalk walk
    Form form
    double cutoff  # that the form was set for
    float goal
    float* prefix_squares
    f32v* squares_by_class  # each class starts a new vector
    const float* prefix[LARGEST_SIZE]
    int n_tried  # negative while resting
    int n_passed

cdef struct Request:
    const Run* run
    bint is_open
    Run* kept
    int n_kept
    int64_t n_seen
    bint is_loaded
    bint has_sums


cdef void* prepare(const Problem* problem, int size, Arena* arena) noexcept nogil:
    if not has_form(problem) or not 2 <= size <= LARGEST_SIZE:
        return NULL
    cdef size_t i, lane, n = problem.n_samples
    cdef int feature, n_padding = (TILE - 1) & -problem.n_features
    cdef size_t n_lanes = problem.n_features + n_padding
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef float* blocks = <float*> allocate(arena, n_lanes * n * sizeof(float))
    cdef unsigned char* has_zero = <unsigned char*> allocate(arena, n_lanes)
    cdef const float* column
    if arena.failed:
        return NULL
    tables.problem, tables.blocks, tables.has_zero = problem, <f32v*> blocks, has_zero
    tables.pairs = PairTable(size, n_lanes // F32_LANES, n_padding, NULL, NULL, 0, 0)
    for feature in range(problem.n_features):
        column, lane = column32(problem, feature), feature + n_padding
        for i in range(n):
            blocks[(lane // F32_LANES * n + i) * F32_LANES + lane % F32_LANES] = column[i]
        for i in range(n if problem.most_zeros >= size else 0):
            has_zero[lane] |= column[i] == 0
    # Even and odd rows are summed apart, or rows go down the lanes and then across them. Then each
    # class is weighed, and each term squared.
    tables.drift = ROUNDING * (
        class_size(problem, largest_class(problem)) // 2 + F32_LANES + DIRECTION_ROUNDINGS
        + (problem.n_classes + 2) * size + problem.n_classes + CLOSING_ROUNDINGS
    )
    tables.drift = tables.drift * (1 + 2 * tables.drift) + ROUGH_ERROR
    # The screen that follows takes about 1.5 or 4 times as long as the sums.
    tables.most_passing = ON_TRIAL // 3 if problem.loss == ABSOLUTE else ON_TRIAL * 3 // 4
    tables.few_lanes = n // (n // F32_LANES + CLASS_END_ROWS * problem.n_classes)
    return tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef size_t n_vectors = tables.problem.stride // F32_LANES + tables.problem.n_classes
    if scratch != NULL:
        scratch.tables, scratch.cutoff = tables, INFINITY
        scratch.prefix_squares = <float*> allocate(arena, n_vectors * sizeof(f32v))
        scratch.squares_by_class = <f32v*> allocate(arena, n_vectors * sizeof(f32v))
        start_walk(&scratch.walk, &tables.pairs, arena)
        start_form(&scratch.form, tables.problem, arena)
    return scratch


cdef int next_open(void* scratch, int level, int feature) noexcept nogil:
    return next_open_feature(&(<Scratch*> scratch).walk, level, feature)


cdef inline void _add_row(
    const Scratch* scratch, const f32v* last, Py_ssize_t i, f32v* sums, int size
) noexcept nogil:
    cdef f32v inverse = f32_rough_rsqrt(last[i] * last[i] + scratch.prefix_squares[i])
    cdef int a
    for a in range(size - 1):
        sums[a] += scratch.prefix[a][i] * inverse
    sums[size - 1] += last[i] * inverse


cdef inline f32v _form_of_block(const Scratch* scratch, int block, int size) noexcept nogil:
    cdef const Problem* problem = scratch.tables.problem
    cdef const f32v* last = scratch.tables.blocks + <size_t> block * problem.n_samples
    # Two sets of sums, so that no addition waits for the one before it.
    cdef f32v even[LARGEST_SIZE]
    cdef f32v odd[LARGEST_SIZE]
    cdef f32v everyone[LARGEST_SIZE]
    cdef f32v total = f32_splat(0)
    cdef Py_ssize_t i, start, end
    cdef int a, c
    for a in range(size):
        everyone[a] = f32_splat(0)
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        for a in range(size):
            even[a] = odd[a] = f32_splat(0)
        for i in range(start, end - 1, 2):
            _add_row(scratch, last, i, even, size)
            _add_row(scratch, last, i + 1, odd, size)
        if (end - start) % 2:
            _add_row(scratch, last, end - 1, even, size)
        for a in range(size):
            even[a] += odd[a]
            total += scratch.form.own[c] * even[a] * even[a]
            everyone[a] += scratch.form.row[c] * even[a]
    for a in range(size):
        total += scratch.form.total * everyone[a] * everyone[a]
    return total


cdef inline float _form_of_subset(const Scratch* scratch, int last, int size) noexcept nogil:
    """The same for one subset, with rows in the lanes."""
    cdef const Problem* problem = scratch.tables.problem
    cdef const float* x = column32(problem, last)
    cdef const f32v* prefix_squares = scratch.squares_by_class
    cdef f32v sums[LARGEST_SIZE]
    cdef float everyone[LARGEST_SIZE]
    cdef f32v inverse, values
    cdef float part, total = 0
    cdef Py_ssize_t i, start, end
    cdef int a, c
    for a in range(size):
        everyone[a] = 0
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        for a in range(size):
            sums[a] = f32_splat(0)
        for i from start <= i < end by F32_LANES:
            values = (<const f32v*> (x + i))[0]
            inverse = f32_rough_rsqrt(values * values + prefix_squares[0])
            prefix_squares += 1
            for a in range(size - 1):
                sums[a] += (<const f32v*> (scratch.prefix[a] + i))[0] * inverse
            sums[size - 1] += values * inverse
        for a in range(size):
            part = f32_sum(sums[a])
            total += scratch.form.own[c] * part * part
            everyone[a] += scratch.form.row[c] * part
    for a in range(size):
        total += scratch.form.total * everyone[a] * everyone[a]
    return total


cdef void _load_prefix(Scratch* scratch, Request* request) noexcept nogil:
    cdef const Tables* tables = scratch.tables
    cdef const int* prefix = request.run.prefix
    cdef f32v* by_class = scratch.squares_by_class
    cdef int c, i, start, end, level, length = tables.pairs.size - 1
    cdef bint may_be_zero = True
    load_prefix(tables.problem, prefix, length, scratch.prefix_squares)
    for level in range(length):
        scratch.prefix[level] = column32(tables.problem, prefix[level])
        may_be_zero &= tables.has_zero[prefix[level] + tables.pairs.n_padding]
    # Past the end of a class the norm is infinite, so that the rows read there add nothing.
    for c in range(tables.problem.n_classes if request.is_open else 0):
        start, end = tables.problem.class_starts[c], tables.problem.class_starts[c + 1]
        for i from start <= i < end by F32_LANES:
            by_class[0] = f32_select(
                i32_less(i32_lane_numbers(), i32_splat(end - i)),
                (<const f32v*> (scratch.prefix_squares + i))[0],
                f32_splat(INFINITY),
            )
            by_class += 1
    request.is_loaded, request.has_sums = True, not may_be_zero


cdef inline uint32_t _passing_lanes(
    const Scratch* scratch, int block, uint32_t lanes, bint is_open, int size
) noexcept nogil:
    cdef uint32_t left = lanes
    cdef int lane, first = block * F32_LANES - scratch.tables.pairs.n_padding
    if not is_open or count_bits(lanes) > scratch.tables.few_lanes:
        return lanes & ~f32_less_bits(_form_of_block(scratch, block, size), f32_splat(scratch.goal))
    while left:
        lane = lowest_bit(left)
        left &= left - 1
        lanes ^= <uint32_t> (_form_of_subset(scratch, first + lane, size) < scratch.goal) << lane
    return lanes


cdef inline void _sift_block(
    Scratch* scratch, Request* request, int block, uint32_t lanes, int size
) noexcept nogil:
    cdef const Run* run = request.run
    cdef int first = block * F32_LANES - scratch.tables.pairs.n_padding
    cdef int n_before = max(run.first - first, 0), n_inside = run.first + run.count - first
    if n_before >= F32_LANES or n_inside <= 0:
        return
    lanes = (lanes & (<uint32_t> 1 << min(n_inside, <int> F32_LANES)) - 1) >> n_before << n_before
    if not lanes:
        return
    request.n_seen += count_bits(lanes)
    if request.has_sums:
        scratch.n_tried += 1
        if scratch.n_tried > 0 and not request.is_loaded:
            _load_prefix(scratch, request)
        if scratch.n_tried > 0 and request.has_sums:
            lanes = _passing_lanes(scratch, block, lanes, request.is_open, size)
            scratch.n_passed += lanes != 0
        if scratch.n_tried == ON_TRIAL:
            scratch.n_tried = -RESTING if scratch.n_passed > scratch.tables.most_passing else 0
            scratch.n_passed = 0
    if lanes:
        _keep(request, first + lowest_bit(lanes), first + 32 - leading_zeros(lanes))


cdef inline void _keep(Request* request, int first, int end) noexcept nogil:
    cdef Run* latest = request.kept + request.n_kept - 1
    # A screen takes a whole block at a time, so a short gap costs less than a new run.
    if request.n_kept and first - (latest.first + latest.count) < F32_LANES:
        latest.count = end - latest.first
    else:
        latest[1] = Run(request.run.prefix, first, end - first)
        request.n_kept += 1


cdef inline void _sift_size(
    const void* prepared, void* room, const void* asked, int size
) noexcept nogil:
    cdef const PairTable* pairs = &(<const Tables*> prepared).pairs
    cdef Scratch* scratch = <Scratch*> room
    cdef Request* request = <Request*> asked
    cdef PairWalk* walk = &scratch.walk
    cdef int place, first = request.run.first + pairs.n_padding
    cdef int n_blocks = (first + request.run.count - 1) // F32_LANES - first // F32_LANES + 1
    if request.is_open:
        n_blocks = open_lanes(walk, size)
    for place in range(n_blocks):
        _sift_block(
            scratch, request, walk.blocks[place] if request.is_open else first // F32_LANES + place,
            walk.lanes[place] if request.is_open else ~(<uint32_t> 0), size,
        )


cdef int sift(
    void* room, const Run* run, bint is_open, double cutoff, Run* kept, int64_t* n_seen
) noexcept nogil:
    cdef Scratch* scratch = <Scratch*> room
    cdef const Tables* tables = scratch.tables
    if cutoff != scratch.cutoff and tables.problem.kind == CLASSES:
        scratch.cutoff = cutoff
        set_form(&scratch.form, tables.problem, tables.pairs.size, cutoff)
        # Each sum S is off by at most drift times its largest size, and so |S|**2 by twice that.
        scratch.goal = scratch.form.goal - tables.drift * (2 + tables.drift) * scratch.form.reach
    cdef Request request = Request(run, is_open, kept, 0, 0, False, scratch.goal > 0)
    with_constant_size(_sift_size, tables, scratch, &request, tables.pairs.size)
    n_seen[0] += request.n_seen
    return request.n_kept


cdef Pruner pruner = Pruner(
    prepare, make_scratch, table_bytes, table_cost, start_table, fill_table, end_table, next_open,
    sift,
)
functions = PyCapsule_New(&pruner, NULL, NULL)
