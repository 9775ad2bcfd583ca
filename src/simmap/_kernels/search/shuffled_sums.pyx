"""Screens cosine maps under many shuffles of the classes at once.

A subset's unit vectors do not depend on the labels, so they are made once, added up over rows that
always share a class, and coded in 16 bits. A shuffle then only adds codes up by class, and gets its
largest class as what the others leave of the total. Each lane holds one subset.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.class_sums cimport (
    LARGEST_SIZE,
    MOST_MOMENTS,
    Margins,
    Pairs,
    add_class,
    class_covariance,
    class_margins,
    class_size,
    correlation_bound,
    end_classes,
    largest_class,
)
from simmap._kernels.search.cosine_form cimport Form, set_form, start_form
from simmap._kernels.search.enumerator cimport Enumerator, advance, jump
from simmap._kernels.search.problem cimport PEARSON, Problem
from simmap._kernels.search.screen cimport rounded_up
from simmap._kernels.search.screen_math cimport (
    CLOSING_ROUNDINGS,
    DIRECTION_ROUNDINGS,
    ROUNDING,
    SQUARE_FLOOR,
    column32,
    fine_rsqrt,
    with_constant_size,
)
from simmap._kernels.search.shuffle_screen cimport Prove, Shuffle, ShuffleScreen
from simmap._kernels.simd cimport (
    F32_LANES,
    f32_from_i32,
    f32_less_bits,
    f32_select,
    f32_splat,
    f32v,
    i32_from_f32,
    i32_lane_numbers,
    i32_less,
    i32_shift_left,
    i32_splat,
    i32v,
)


cdef extern from "simd.h" nogil:
    ctypedef unsigned int u32v

cdef enum:
    N_LANES = 2 * F32_LANES  # a 32-bit lane holds the codes of two subsets
    ALL_LANES = (1 << F32_LANES) - 1
    # A code is 512 plus a coordinate of at most 511 in size, so 64 of them add up inside 16 bits.
    ZERO_CODE = 512
    FULL_CODE = 511
    BURST = 64

cdef struct Classes:
    int* members  # units, class after class, each as its offset in `codes`
    int* starts
    int largest
    double drift  # a class's sum is off by at most this times its size
    Margins margins  # of the float32 sums

cdef struct Tables:
    const Shuffle* shuffles
    Classes* classes
    int n_shuffles
    int size
    int n_samples
    int n_units
    const int* units
    float step  # what one code stands for
    float* rows  # samples x features, with N_LANES to spare at both ends
    size_t n_features

cdef struct Test:
    Form form  # with the margins worked in
    double cutoff

cdef struct Scratch:
    const Tables* tables
    Test* tests
    int* subsets  # lane x size
    f32v* directions  # row x size x 2
    f32v* unit_sums  # unit x size x 2
    i32v* codes  # unit x size
    Prove prove
    void* context


cdef void _list_members(Tables* tables, int s, int* class_of, Arena* arena) noexcept nogil:
    cdef const Problem* labels = tables.shuffles[s].labels
    cdef Classes* classes = tables.classes + s
    cdef int c, i, unit, count = 0
    cdef double coding = 0, n = labels.n_samples
    classes.members = <int*> allocate(arena, (tables.n_units + labels.n_classes + 1) * sizeof(int))
    if arena.failed:
        return
    classes.starts, classes.largest = classes.members + tables.n_units, largest_class(labels)
    memset(class_of, -1, tables.n_units * sizeof(int))
    for c in range(labels.n_classes):
        for i in range(labels.class_starts[c], labels.class_starts[c + 1]):
            unit = tables.units[labels.source_rows[i]]
            if class_of[unit] < 0:
                class_of[unit], classes.members[count] = c, unit * tables.size
                count += 1
        classes.starts[c + 1] = count
        coding = max(coding, <double> (count - classes.starts[c]) / class_size(labels, c))
    # Each coordinate of a unit is off by half a code. The float32 sums run over a unit's rows and
    # over the bursts, on codes up to twice their due, and the largest class bears them all twice.
    classes.drift = sqrt(tables.size) * (0.501 * coding * tables.step + ROUNDING * (
        DIRECTION_ROUNDINGS + tables.size + FULL_CODE * tables.step
        + 4 * (n / BURST + labels.n_classes + CLOSING_ROUNDINGS)
        * tables.n_units * FULL_CODE * tables.step / class_size(labels, classes.largest)
    ))
    classes.margins = class_margins(
        labels, class_size(labels, classes.largest), tables.size * tables.size, 0
    )


cdef void* prepare(
    const Problem* problem, const int* units, const Shuffle* shuffles, int n_shuffles, int size,
    Arena* arena,
) noexcept nogil:
    cdef size_t i, feature, n = problem.n_samples, n_features = problem.n_features
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef Classes* classes = <Classes*> allocate(arena, n_shuffles * sizeof(Classes))
    cdef float* rows = <float*> allocate(arena, (n * n_features + 2 * N_LANES) * sizeof(float))
    cdef int* counts = <int*> allocate(arena, n * sizeof(int))
    cdef int s, n_units = 0, most_rows = 0
    if arena.failed or size > LARGEST_SIZE:
        return NULL
    rows += N_LANES
    for i in range(n):
        counts[units[i]] += 1
        n_units, most_rows = max(n_units, units[i] + 1), max(most_rows, counts[units[i]])
        for feature in range(n_features):
            rows[problem.source_rows[i] * n_features + feature] = column32(problem, feature)[i]
    tables[0] = Tables(
        shuffles, classes, n_shuffles, size, n, n_units, units, <double> most_rows / FULL_CODE,
        rows, n_features,
    )
    for s in range(n_shuffles):
        _list_members(tables, s, counts, arena)
    return NULL if arena.failed else tables


cdef void* make_scratch(const void* prepared, Arena* arena) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef size_t row_bytes = tables.size * sizeof(f32v)
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    cdef Test* tests = <Test*> allocate(arena, tables.n_shuffles * sizeof(Test))
    cdef int s
    if arena.failed:
        return NULL
    scratch.tables, scratch.tests = tables, tests
    scratch.subsets = <int*> allocate(arena, N_LANES * tables.size * sizeof(int))
    scratch.directions = <f32v*> allocate(arena, 2 * tables.n_samples * row_bytes)
    scratch.unit_sums = <f32v*> allocate(arena, 2 * tables.n_units * row_bytes)
    scratch.codes = <i32v*> allocate(arena, tables.n_units * row_bytes)
    for s in range(tables.n_shuffles):
        start_form(&tests[s].form, tables.shuffles[s].labels, arena)
        tests[s].cutoff = INFINITY
    return scratch


cdef void _set_test(const Tables* tables, int s, Test* test) noexcept nogil:
    # With q the sum of its terms' sizes, the form is off by 2 drift sqrt(reach q) + drift**2 reach.
    # The root is at most (x q + reach / x) / 2 for any x; this x is best where q is near the goal.
    cdef const Problem* labels = tables.shuffles[s].labels
    cdef Form* form = &test.form
    cdef double drift = tables.classes[s].drift
    cdef int c
    test.cutoff = tables.shuffles[s].best.cutoff
    if test.cutoff < 0:
        return
    set_form(form, labels, tables.size, test.cutoff)
    if form.goal <= 0:
        form.goal = -INFINITY
        return
    cdef double x = sqrt(form.reach / form.goal)
    cdef double closing = ROUNDING * (labels.n_classes * tables.size + CLOSING_ROUNDINGS)
    cdef double raised = drift * x + closing
    form.goal -= drift * form.reach * (1 / x + drift) + ROUNDING * form.goal
    form.goal /= <double> tables.step * tables.step
    form.total += raised * fabs(form.total)
    for c in range(labels.n_classes):
        form.own[c] *= 1 + raised


cdef inline bint _load_values(Scratch* scratch, Enumerator* walk, int size) noexcept nogil:
    """Fill the lanes run by run. A spare lane's subset ends in -1."""
    cdef const Tables* tables = scratch.tables
    cdef const float* row
    cdef f32v* values
    cdef i32v is_older
    cdef int a, half, last, lane = 0, count
    cdef size_t i
    while lane < N_LANES:
        last = walk.subset[size - 1]
        count = min(N_LANES - lane, walk.n_features - last)
        for a in range(lane, N_LANES):
            memcpy(scratch.subsets + a * size, walk.subset, size * sizeof(int))
            scratch.subsets[a * size + size - 1] = last + a - lane if a < lane + count else -1
        for half in range(lane // F32_LANES, (lane + count - 1) // F32_LANES + 1):
            is_older = i32_less(i32_lane_numbers(), i32_splat(lane - half * F32_LANES))
            for i in range(<size_t> tables.n_samples):
                row, values = tables.rows + i * tables.n_features, scratch.directions + 2 * i * size
                for a in range(size):
                    values[2 * a + half] = f32_select(
                        is_older,
                        values[2 * a + half],
                        f32_splat(row[walk.subset[a]]) if a < size - 1
                        else (<const f32v*> (row + last - lane))[half],
                    )
        lane += count
        if last + count < walk.n_features:
            jump(walk, size - 1, last + count)
        elif advance(walk, size - 2) < 0:
            return False
    return True


cdef inline void _code_directions(Scratch* scratch, int size) noexcept nogil:
    cdef const Tables* tables = scratch.tables
    cdef f32v* u
    cdef f32v* sums
    cdef f32v inverse, gain = f32_splat(1 / tables.step), shift = f32_splat(ZERO_CODE + 0.5)
    cdef size_t i, n_codes = <size_t> tables.n_units * size
    cdef int a, half
    memset(scratch.unit_sums, 0, 2 * n_codes * sizeof(f32v))
    for i in range(<size_t> tables.n_samples):
        for half in range(2):
            u, inverse = scratch.directions + 2 * i * size + half, f32_splat(SQUARE_FLOOR)
            sums = scratch.unit_sums + <size_t> 2 * tables.units[i] * size + half
            for a in range(size):
                inverse += u[2 * a] * u[2 * a]
            inverse = fine_rsqrt(inverse)
            for a in range(size):
                u[2 * a] *= inverse
                sums[2 * a] += u[2 * a]
    for i in range(n_codes):
        scratch.codes[i] = i32_from_f32(scratch.unit_sums[2 * i] * gain + shift) | i32_shift_left(
            i32_from_f32(scratch.unit_sums[2 * i + 1] * gain + shift), 16
        )


cdef inline void _add_codes(
    const i32v* codes, const int* members, int start, int end, f32v* sums, int size
) noexcept nogil:
    cdef u32v burst[LARGEST_SIZE]
    cdef int a, i
    for a in range(2 * size):
        sums[a] = f32_splat(-ZERO_CODE * (end - start))
    while start < end:
        for a in range(size):
            burst[a] = <u32v> i32_splat(0)
        for i in range(start, min(start + BURST, end)):
            for a in range(size):
                burst[a] += (<const u32v*> codes + members[i])[a]
        for a in range(size):
            sums[2 * a] += f32_from_i32(<i32v> burst[a] & i32_splat(0xFFFF))
            sums[2 * a + 1] += f32_from_i32(<i32v> (burst[a] >> 16))
        start += BURST


cdef inline uint32_t _passing_lanes(
    const Scratch* scratch, int s, const f32v* total, int size
) noexcept nogil:
    cdef const Classes* classes = scratch.tables.classes + s
    cdef const Form* form = &scratch.tests[s].form
    cdef f32v sums[2 * LARGEST_SIZE]
    cdef f32v others[2 * LARGEST_SIZE]
    cdef f32v everyone[2 * LARGEST_SIZE]
    cdef f32v values[2]
    cdef int a, c
    values[0] = values[1] = f32_splat(0)
    for a in range(2 * size):
        others[a] = everyone[a] = f32_splat(0)
    for c in range(scratch.tables.shuffles[s].labels.n_classes):
        if c != classes.largest:
            _add_codes(
                scratch.codes, classes.members, classes.starts[c], classes.starts[c + 1], sums, size
            )
            for a in range(2 * size):
                others[a] += sums[a]
                everyone[a] += form.row[c] * sums[a]
                values[a % 2] += form.own[c] * sums[a] * sums[a]
    c = classes.largest
    for a in range(2 * size):
        sums[a] = total[a] - others[a]
        everyone[a] += form.row[c] * sums[a]
        values[a % 2] += form.own[c] * sums[a] * sums[a] + form.total * everyone[a] * everyone[a]
    cdef f32v goal = f32_splat(form.goal)
    return (f32_less_bits(values[0], goal) ^ ALL_LANES) | (
        f32_less_bits(values[1], goal) ^ ALL_LANES
    ) << F32_LANES


cdef inline void _clear(f32v* sums, f32v* moments, int size) noexcept nogil:
    cdef int a
    for a in range(size):
        sums[a] = f32_splat(0)
    for a in range(size * (size + 1) // 2):
        moments[a] = f32_splat(0)


cdef inline f32v _correlation_bound(
    const Scratch* scratch, int s, int half, int size
) noexcept nogil:
    """With the map's own variance, where the form has only a floor for it."""
    cdef const Problem* labels = scratch.tables.shuffles[s].labels
    cdef const Margins* margins = &scratch.tables.classes[s].margins
    cdef const f32v* u
    cdef f32v sums[2][LARGEST_SIZE]  # the class's, and everyone's
    cdef f32v moments[2][MOST_MOMENTS]
    cdef f32v count, zero = f32_splat(0)
    cdef Pairs cosines = Pairs(zero, zero, zero), squared = cosines
    cdef int a, b, c, i
    _clear(sums[1], moments[1], size)
    for c in range(labels.n_classes):
        _clear(sums[0], moments[0], size)
        for i in range(labels.class_starts[c], labels.class_starts[c + 1]):
            u = scratch.directions + <size_t> 2 * labels.source_rows[i] * size + half
            for a in range(size):
                sums[0][a] += u[2 * a]
                for b in range(a + 1):
                    moments[0][a * (a + 1) // 2 + b] += u[2 * a] * u[2 * b]
        count = f32_splat(class_size(labels, c))
        add_class(&cosines, sums[1], sums[0], count, labels, c, size, False)
        add_class(&squared, moments[1], moments[0], count, labels, c, size, True)
    end_classes(&cosines, sums[1], size, False)
    end_classes(&squared, moments[1], size, True)
    return correlation_bound(
        labels, margins, &cosines, &squared, class_covariance(labels, margins, &cosines)
    )


cdef inline void _screen_size(
    const void* walk, void* room, const void* more, int size
) noexcept nogil:
    cdef Scratch* scratch = <Scratch*> room
    cdef const Tables* tables = scratch.tables
    cdef const Shuffle* shuffle
    cdef const int* subset
    cdef f32v total[2 * LARGEST_SIZE]
    cdef uint32_t passing, lanes
    cdef int s, half, lane
    (<bint*> more)[0] = _load_values(scratch, <Enumerator*> walk, size)
    _code_directions(scratch, size)
    _add_codes(scratch.codes, tables.classes[0].members, 0, tables.n_units, total, size)
    for s in range(tables.n_shuffles):
        shuffle = tables.shuffles + s
        if shuffle.best.cutoff != scratch.tests[s].cutoff:
            _set_test(tables, s, scratch.tests + s)
        passing = 0 if scratch.tests[s].cutoff < 0 else _passing_lanes(scratch, s, total, size)
        for half in range(2 if passing else 0):
            lanes = passing >> half * F32_LANES & ALL_LANES
            if lanes and shuffle.labels.loss == PEARSON:
                lanes &= ~f32_less_bits(
                    f32_splat(rounded_up(shuffle.best.cutoff)),
                    _correlation_bound(scratch, s, half, size),
                )
            for lane in range(F32_LANES if lanes else 0):
                subset = scratch.subsets + (half * F32_LANES + lane) * size
                if lanes >> lane & 1 and subset[size - 1] >= 0:
                    scratch.prove(scratch.context, shuffle, subset)


cdef bint screen_block(void* room, Enumerator* walk, Prove prove, void* context) noexcept nogil:
    cdef Scratch* scratch = <Scratch*> room
    cdef bint has_more = False
    scratch.prove, scratch.context = prove, context
    with_constant_size(_screen_size, walk, scratch, &has_more, scratch.tables.size)
    return has_more


cdef ShuffleScreen screen = ShuffleScreen(N_LANES, prepare, make_scratch, screen_block)
functions = PyCapsule_New(&screen, NULL, NULL)
