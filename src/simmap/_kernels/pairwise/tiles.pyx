"""The vector loops of a map.

Cosine is half the squared distance of the unit vectors, so it shares the Euclidean loop. That
loop sums squared differences in feature order instead of expanding them into dot products: nothing
cancels, equal rows give exactly 0, and a pair has the same bits in any tile and either way round.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport fabs, sqrt
from libc.string cimport memcpy

from simmap._kernels.pairwise.types cimport COSINE, DEPTH, MAGNITUDE, PACKED, Block, Samples, Tiles
from simmap._kernels.simd cimport F64_LANES, f64_min, f64_splat, f64_sqrt, f64_sum, f64v


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void*)


# A tile of sums fills the registers: 8 x 3 vectors of AVX-512's 32, and 4 x 3 where there are 16.
cdef enum:
    MAX_HEIGHT = 8
    MAX_WIDTH = 24
    VECTORS = 3
    WIDTH = VECTORS * F64_LANES
    HEIGHT = 4 + 4 * (F64_LANES // 8)


cdef struct Pass:
    Py_ssize_t start
    Py_ssize_t depth
    bint last
    bint cosine
    const double* upcoming[2]  # rows to fetch from memory meanwhile


cdef void row_norms(
    const double* values, Py_ssize_t n_rows, Py_ssize_t n_features, double* norms
) noexcept nogil:
    cdef Py_ssize_t i, k, n_couples = n_features // (2 * F64_LANES)
    cdef const double* row
    cdef f64v even, odd
    cdef double total
    for i in range(n_rows):
        row = values + i * n_features
        even = odd = f64_splat(0)
        for k in range(n_couples):
            even += (<const f64v*> row)[2 * k] * (<const f64v*> row)[2 * k]
            odd += (<const f64v*> row)[2 * k + 1] * (<const f64v*> row)[2 * k + 1]
        total = f64_sum(even + odd)
        for k in range(n_couples * 2 * F64_LANES, n_features):
            total += row[k] * row[k]
        norms[i] = sqrt(total)


cdef inline void gather(
    const Samples* samples, Py_ssize_t sample, Pass step, double* out, Py_ssize_t stride
) noexcept nogil:
    cdef const double* row = samples.values + sample * samples.n_features + step.start
    cdef double norm = samples.norms[sample]
    cdef double factor = 1 / norm if step.cosine and norm > 0 else 1
    cdef Py_ssize_t k
    for k in range(step.depth):
        out[k * stride] = row[k] * factor


cdef inline void add_tile(
    const double* rows, const double* panel, Pass step, double* out, Py_ssize_t stride
) noexcept nogil:
    cdef f64v sums[MAX_HEIGHT][VECTORS]
    cdef f64v gap
    cdef Py_ssize_t i, v, k
    for i in range(HEIGHT):
        prefetch(out + i * stride + WIDTH - 1)
        for v in range(VECTORS):
            prefetch(out + i * stride + v * F64_LANES)
            sums[i][v] = f64_splat(0)
    for k in range(step.depth):
        prefetch(step.upcoming[0] + k)
        prefetch(step.upcoming[1] + k)
        for i in range(HEIGHT):
            for v in range(VECTORS):
                gap = (<const f64v*> panel)[k * VECTORS + v] - f64_splat(rows[i * DEPTH + k])
                sums[i][v] += gap * gap
    # One short loop for each case, so that the compiler unrolls them and spills no register.
    if step.start:
        for i in range(HEIGHT):
            for v in range(VECTORS):
                sums[i][v] += (<f64v*> (out + i * stride))[v]
    if step.last and step.cosine:
        for i in range(HEIGHT):
            for v in range(VECTORS):
                sums[i][v] = f64_min(sums[i][v] * f64_splat(0.5), f64_splat(2))
    elif step.last:
        for i in range(HEIGHT):
            for v in range(VECTORS):
                sums[i][v] = f64_sqrt(sums[i][v])
    for i in range(HEIGHT):
        for v in range(VECTORS):
            (<f64v*> (out + i * stride))[v] = sums[i][v]


cdef void add_clipped_tile(
    const double* rows,
    const double* panel,
    Pass step,
    double* out,
    Py_ssize_t stride,
    Py_ssize_t height,
    Py_ssize_t width,
) noexcept nogil:
    cdef double tile[MAX_HEIGHT * MAX_WIDTH]
    cdef Py_ssize_t i
    if step.start:
        for i in range(HEIGHT * WIDTH):
            tile[i] = 0
        for i in range(height):
            memcpy(tile + i * WIDTH, out + i * stride, width * sizeof(double))
    add_tile(rows, panel, step, tile, WIDTH)
    for i in range(height):
        memcpy(out + i * stride, tile + i * WIDTH, width * sizeof(double))


cdef void add_pass(
    const Samples* samples, Block block, Py_ssize_t below, Pass step, double* scratch
) noexcept nogil:
    cdef double* rows = scratch + PACKED
    cdef double* panel
    cdef double* out
    cdef Py_ssize_t i, j, i_tile, j_tile, top, left, height, width, row
    for j in range(block.n_columns):
        panel = scratch + (j - j % WIDTH) * step.depth
        gather(samples, block.columns[j], step, panel + j % WIDTH, WIDTH)
    for i_tile in range((block.n_rows + HEIGHT - 1) // HEIGHT):
        top = i_tile * HEIGHT
        height = min(<Py_ssize_t> HEIGHT, block.n_rows - top)
        for i in range(height):
            gather(samples, block.rows[top + i], step, rows + i * DEPTH, 1)
        for j_tile in range((block.n_columns + WIDTH - 1) // WIDTH):
            left = j_tile * WIDTH
            width = min(<Py_ssize_t> WIDTH, block.n_columns - left)
            panel = scratch + left * step.depth
            out = block.out + top * block.stride + left
            if top - (left + width - 1) > below:
                continue
            # Between them, the first tiles of a line fetch the rows that the next line gathers.
            for i in range(2):
                row = block.rows[min(top + HEIGHT + (2 * j_tile + i) % HEIGHT, block.n_rows - 1)]
                step.upcoming[i] = samples.values + row * samples.n_features + step.start
            if height == HEIGHT and width == WIDTH:
                add_tile(rows, panel, step, out, block.stride)
            else:
                add_clipped_tile(rows, panel, step, out, block.stride, height, width)


cdef void fill_magnitudes(const double* norms, Block block, double* scratch) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef double norm
    for j in range(block.n_columns):
        scratch[j] = norms[block.columns[j]]
    for i in range(block.n_rows):
        norm = norms[block.rows[i]]
        for j in range(block.n_columns):
            block.out[i * block.stride + j] = fabs(scratch[j] - norm)


cdef void mark_zero_vectors(const double* norms, Block block) noexcept nogil:
    # A zero vector has no direction: it is at 1 from every sample but itself.
    cdef Py_ssize_t i, j
    for i in range(block.n_rows):
        if norms[block.rows[i]] == 0:
            for j in range(block.n_columns):
                block.out[i * block.stride + j] = block.rows[i] != block.columns[j]
    for j in range(block.n_columns):
        if norms[block.columns[j]] == 0:
            for i in range(block.n_rows):
                block.out[i * block.stride + j] = block.rows[i] != block.columns[j]


cdef void fill(
    const Samples* samples, Block block, Py_ssize_t below, double* scratch
) noexcept nogil:
    cdef Pass step
    step.start, step.last, step.cosine = 0, False, samples.metric == COSINE
    if samples.metric == MAGNITUDE:
        fill_magnitudes(samples.norms, block, scratch)
        return
    while not step.last:
        step.depth = min(<Py_ssize_t> DEPTH, samples.n_features - step.start)
        step.last = step.start + step.depth == samples.n_features
        add_pass(samples, block, below, step, scratch)
        step.start += step.depth
    if step.cosine:
        mark_zero_vectors(samples.norms, block)


cdef Tiles table = Tiles(row_norms, fill)
functions = PyCapsule_New(&table, NULL, NULL)
