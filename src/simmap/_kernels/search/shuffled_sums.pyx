"""Screens cosine maps under many shuffles of the classes at once.

A subset's unit vectors do not depend on the labels, so they are made once. A shuffle then only adds
them up by class, and gets its largest class as what the others leave of the total.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.stdint cimport uint32_t

from simmap._kernels.runtime cimport Arena, allocate
from simmap._kernels.search.class_sums cimport (
    LARGEST_SIZE,
    Margins,
    Pairs,
    absolute_bound,
    add_class,
    class_margins,
    class_size,
    end_classes,
    largest_class,
)
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen cimport rounded_up
from simmap._kernels.search.screen_math cimport (
    SQUARE_FLOOR,
    column32,
    fine_rsqrt,
    with_constant_size,
)
from simmap._kernels.search.shuffle_screen cimport Prove, ShuffleScreen
from simmap._kernels.simd cimport F32_LANES, f32_less_bits, f32_splat, f32v


cdef struct Shuffle:
    const Problem* problem
    Margins margins
    int largest

cdef struct Tables:
    Shuffle* shuffles
    int n_shuffles
    int size

cdef struct Block:
    const double* cutoffs
    Prove prove
    void* context


cdef void* prepare(const Problem** problems, int n_shuffles, int size, Arena* arena) noexcept nogil:
    cdef Tables* tables = <Tables*> allocate(arena, sizeof(Tables))
    cdef Shuffle* shuffles = <Shuffle*> allocate(arena, n_shuffles * sizeof(Shuffle))
    cdef double n = problems[0].n_samples
    cdef int s, largest
    if arena.failed or size > LARGEST_SIZE:
        return NULL
    for s in range(n_shuffles):
        largest = largest_class(problems[s])
        shuffles[s].problem, shuffles[s].largest = problems[s], largest
        # The largest class bears the rounding of all rows twice over.
        shuffles[s].margins = class_margins(
            problems[s], 2 * n * n / class_size(problems[s], largest), size, 0
        )
    tables[0] = Tables(shuffles, n_shuffles, size)
    return tables


cdef void _load_directions(const Tables* tables, f32v* units, const int* subsets) noexcept nogil:
    """Write samples x size unit vectors, with the rows in the table's own order."""
    cdef const Problem* problem = tables.shuffles[0].problem
    cdef size_t i, a, lane, size = tables.size, n = problem.n_samples
    cdef f32v* u
    cdef f32v squares
    cdef const float* column
    for lane in range(<size_t> F32_LANES):
        for a in range(size):
            column = column32(problem, subsets[lane * size + a])
            for i in range(n):
                (<float*> (units + problem.source_rows[i] * size + a))[lane] = column[i]
    for i in range(n):
        u, squares = units + i * size, f32_splat(SQUARE_FLOOR)
        for a in range(size):
            squares += u[a] * u[a]
        squares = fine_rsqrt(squares)
        for a in range(size):
            u[a] *= squares


cdef inline f32v _bound_shuffle(
    const Shuffle* shuffle, const f32v* directions, const f32v* total, int size
) noexcept nogil:
    cdef const Problem* problem = shuffle.problem
    cdef const f32v* u
    cdef f32v sums[LARGEST_SIZE]
    cdef f32v rest[LARGEST_SIZE]
    cdef f32v everyone[LARGEST_SIZE]
    cdef f32v zero = f32_splat(0)
    cdef Pairs cosines = Pairs(zero, zero, zero)
    cdef int a, c, i
    for a in range(size):
        rest[a], everyone[a] = total[a], zero
    for c in range(problem.n_classes):
        if c == shuffle.largest:
            continue
        for a in range(size):
            sums[a] = zero
        for i in range(problem.class_starts[c], problem.class_starts[c + 1]):
            u = directions + <size_t> problem.source_rows[i] * size
            for a in range(size):
                sums[a] += u[a]
        for a in range(size):
            rest[a] -= sums[a]
        add_class(&cosines, everyone, sums, f32_splat(class_size(problem, c)), problem, c, size, 0)
    c = shuffle.largest
    add_class(&cosines, everyone, rest, f32_splat(class_size(problem, c)), problem, c, size, 0)
    end_classes(&cosines, everyone, size, False)
    return absolute_bound(&shuffle.margins, &cosines)


cdef inline void _screen_shuffles(
    const void* prepared, void* scratch, const void* request, int size
) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef const f32v* directions = <const f32v*> scratch
    cdef const Block* block = <const Block*> request
    cdef f32v total[LARGEST_SIZE]
    cdef f32v bounds
    cdef uint32_t rejected
    cdef int a, s, lane
    cdef size_t i
    for a in range(size):
        total[a] = f32_splat(0)
    for i in range(<size_t> tables.shuffles[0].problem.n_samples):
        for a in range(size):
            total[a] += directions[i * size + a]
    for s in range(tables.n_shuffles):
        bounds = _bound_shuffle(tables.shuffles + s, directions, total, size)
        rejected = f32_less_bits(f32_splat(rounded_up(block.cutoffs[s])), bounds)
        if rejected != (1 << F32_LANES) - 1:
            for lane in range(F32_LANES):
                if not rejected >> lane & 1:
                    block.prove(block.context, s, lane)


cdef void screen_block(
    const void* prepared, float* scratch, const int* subsets, const double* cutoffs,
    Prove prove, void* context,
) noexcept nogil:
    cdef const Tables* tables = <const Tables*> prepared
    cdef Block block = Block(cutoffs, prove, context)
    _load_directions(tables, <f32v*> scratch, subsets)
    with_constant_size(_screen_shuffles, tables, scratch, &block, tables.size)


cdef ShuffleScreen screen = ShuffleScreen(F32_LANES, prepare, screen_block)
functions = PyCapsule_New(&screen, NULL, NULL)
