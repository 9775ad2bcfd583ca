"""Vector loops that find the nearest centroid for rows with many features.

In many dimensions the rows of a block share few rivals, so each row keeps bounds of its own
(Elkan 2003). Where they overlap, it is measured in 16-bit whole numbers. Their products are exact,
so a distance is off by no more than rounding moved its two ends. Near ties go to float64.
"""

from cpython.pycapsule cimport PyCapsule_New
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int16_t, int32_t, uint64_t

from simmap._kernels.clusters.codes cimport (
    CHUNK,
    CODE_STEP,
    MOST_TOGETHER,
    CodeFunctions,
    Codes,
    CodeScreen,
    Summary,
)
from simmap._kernels.clusters.distance cimport Rows, value_at
from simmap._kernels.clusters.screen cimport (
    BLOCK,
    Move,
    Scratch,
    Screen,
    count_bits,
    lowest_bit,
    prefetch,
)
from simmap._kernels.simd cimport (
    F32_LANES,
    F64_LANES,
    I16_LANES,
    f32_less_bits,
    f32_max,
    f32_min,
    f32_splat,
    f32_sum,
    f32v,
    f64_splat,
    f64_sum,
    f64v,
    i16_paired_products,
    i16v,
    i32_splat,
    i32v,
)


cdef enum:
    # A chunk's length in steps. Rounding adds at most 16, so codes fit int16 and products int32.
    LENGTH = 32700
    TILE = 4  # centroids that are measured at once
    TOGETHER = 2 + 2 * (F32_LANES // 16)  # with TILE, as many running sums as the registers hold

cdef extern from *:
    """
    #define WHOLE 0x1.8p23f
    #define FARTHEST 0x1p110f
    #define NEAREST 0x1p-100f
    #define SLIP 0x1p-20f
    #define UNDERFLOW 1e-145
    """
    const double UNDERFLOW  # more than a float64 distance can lose to it
    const float WHOLE  # adding it rounds to a whole number
    const float FARTHEST  # caps the lower bounds, so that any of them can be used up
    const float NEAREST  # more than a bound can lose to underflow
    const float SLIP  # outweighs the rounding of a few operations


cdef inline int32_t _total(i32v sums) noexcept nogil:
    cdef int32_t total = 0
    cdef int lane
    for lane in range(F32_LANES):
        total += (<int32_t*> &sums)[lane]
    return total


cdef inline double _encode_chunk(
    const double* centred, Py_ssize_t width, int16_t* codes, Summary* squares
) noexcept nogil:
    """Returns the step, and adds to the squared norm and the squared error."""
    cdef float scaled[CHUNK]
    cdef f64v[4] norm = [f64_splat(0), f64_splat(0), f64_splat(0), f64_splat(0)]
    cdef f32v[2] lost = [f32_splat(0), f32_splat(0)]
    cdef f32v whole
    cdef f32v* vectors = <f32v*> scaled
    cdef i32v length = i32_splat(0)
    cdef Py_ssize_t i, part
    # Several running sums, since each addition must wait for the one before it.
    for i in range(width // (4 * F64_LANES)):
        for part in range(4):
            norm[part] += (<f64v*> centred)[4 * i + part] * (<f64v*> centred)[4 * i + part]
    # The floor keeps the step true where squares underflow.
    cdef double step = max(sqrt(f64_sum(norm[0] + norm[1] + norm[2] + norm[3])), 1e-140) / LENGTH
    cdef double gain = 1 / step
    for i in range(width):
        scaled[i] = <float> (centred[i] * gain)
    for i in range(width // (2 * F32_LANES)):
        for part in range(2):
            whole = (vectors[2 * i + part] + f32_splat(WHOLE)) - f32_splat(WHOLE)
            lost[part] += (vectors[2 * i + part] - whole) * (vectors[2 * i + part] - whole)
            vectors[2 * i + part] = whole
    for i in range(width):
        codes[i] = <int16_t> scaled[i]
    for i in range(width // I16_LANES):
        length += i16_paired_products((<i16v*> codes)[i], (<i16v*> codes)[i])
    squares.norm += step * step * _total(length)
    squares.error += step * step * f32_sum(lost[0] + lost[1])
    return step


cdef void _encode(
    const CodeScreen* screen, const Rows* rows, Py_ssize_t row, const double* origin,
    const Codes* out,
) noexcept nogil:
    cdef double centred[CHUNK]
    cdef Rows source = rows[0]
    cdef Summary squares = Summary(0, 0)
    cdef Py_ssize_t chunk, first, count, width, i
    for chunk in range(screen.n_chunks):
        first = chunk * CHUNK
        count = min(<Py_ssize_t> CHUNK, source.n_features - first)
        width = min(<Py_ssize_t> CHUNK, screen.width - first)
        for i in range(count):
            centred[i] = value_at(&source, row, first + i) - origin[first + i]
        for i in range(count, width):
            centred[i] = 0
        out.steps[row * screen.n_chunks + chunk] = _encode_chunk(
            centred, width, out.values + row * screen.width + first, &squares
        )
    # Float32 rounded the error by under 1e-4 of itself, and moved the point by 2^-24 of its length.
    # Float64 rounds a squared distance by under 1e-12 of the norms, so its root by 1e-6 of theirs.
    out.summaries[row] = Summary(
        squares.norm, 1.001 * sqrt(squares.error) + 2e-6 * sqrt(squares.norm) + UNDERFLOW
    )


cdef inline Py_ssize_t _spend_bounds(
    const Screen* screen, const CodeScreen* codes, Py_ssize_t row
) noexcept nogil:
    """Widen the bounds by the centroids' moves. Unless they settle the row, count its rivals."""
    cdef f32v* lower = <f32v*> (codes.lower + row * codes.stride)
    cdef const f32v* drift = <const f32v*> screen.drift
    cdef int32_t label = codes.labels[row]
    cdef float upper = INFINITY
    cdef f32v left
    cdef Py_ssize_t i, n_rivals = 0
    if 0 <= label < screen.n_clusters:
        upper = (codes.upper[row] + screen.drift[label]) * (1 + SLIP)
    codes.upper[row] = upper
    for i in range((screen.n_clusters + F32_LANES - 1) // F32_LANES):
        # The lanes past the last centroid drift by minus infinity, and so stop at the cap.
        left = f32_max(lower[i] * f32_splat(1 - SLIP) - drift[i], f32_splat(0))
        lower[i] = left = f32_min(left, f32_splat(FARTHEST))
        n_rivals += count_bits(f32_less_bits(left, f32_splat(upper)))
    return min(n_rivals, screen.n_clusters)


cdef inline Py_ssize_t _list_candidates(
    const Screen* screen, const CodeScreen* codes, const int32_t* rows, int n_rows, int32_t* out
) noexcept nogil:
    """The centroids that may be nearest to any of these rows, in ascending order."""
    cdef Py_ssize_t first, count = 0
    cdef uint64_t rivals
    cdef int r
    for r in range(n_rows):
        if codes.labels[rows[r]] >= 0:
            codes.lower[rows[r] * codes.stride + codes.labels[rows[r]]] = 0
    for first in range((screen.n_clusters + F32_LANES - 1) // F32_LANES):
        rivals = 0
        for r in range(n_rows):
            rivals |= f32_less_bits(
                (<f32v*> (codes.lower + rows[r] * codes.stride))[first],
                f32_splat(codes.upper[rows[r]]),
            )
        while rivals:
            out[count] = first * F32_LANES + lowest_bit(rivals)
            count += out[count] < screen.n_clusters
            rivals &= rivals - 1
    return count


cdef inline void _multiply_tile(
    const CodeScreen* codes, const int32_t* rows, int n_rows, const int32_t* centroids,
    int n_centroids, double* products,
) noexcept nogil:
    """The dot products of the rounded points, centroids x MOST_TOGETHER."""
    cdef i32v sums[MOST_TOGETHER][TILE]
    cdef const i16v* points[MOST_TOGETHER]
    cdef const i16v* probes[TILE]
    cdef Py_ssize_t chunk, i, r, c, n_vectors = codes.width // I16_LANES
    cdef Py_ssize_t a_chunk = CHUNK // I16_LANES
    for r in range(n_rows):
        points[r] = <const i16v*> codes.rows.values + rows[r] * n_vectors
    for c in range(n_centroids):
        probes[c] = <const i16v*> codes.centroids.values + centroids[c] * n_vectors
        for r in range(n_rows):
            products[c * MOST_TOGETHER + r] = 0
    for chunk in range(codes.n_chunks):
        for r in range(n_rows):
            for c in range(n_centroids):
                sums[r][c] = i32_splat(0)
        for i in range(chunk * a_chunk, min((chunk + 1) * a_chunk, n_vectors)):
            for r in range(n_rows):
                for c in range(n_centroids):
                    sums[r][c] += i16_paired_products(points[r][i], probes[c][i])
        for c in range(n_centroids):
            for r in range(n_rows):
                products[c * MOST_TOGETHER + r] += _total(sums[r][c]) * (
                    codes.rows.steps[rows[r] * codes.n_chunks + chunk]
                    * codes.centroids.steps[centroids[c] * codes.n_chunks + chunk]
                )


cdef inline void _multiply(
    const CodeScreen* codes, const int32_t* rows, int n_rows, Py_ssize_t count, Scratch* scratch
) noexcept nogil:
    cdef Py_ssize_t c = 0
    scratch.candidates[count] = scratch.candidates[0]
    while c + 2 < count:
        _multiply_tile(
            codes, rows, n_rows, scratch.candidates + c, TILE, scratch.products + c * MOST_TOGETHER
        )
        c += TILE
    if c < count:
        _multiply_tile(
            codes, rows, n_rows, scratch.candidates + c, 2, scratch.products + c * MOST_TOGETHER
        )


cdef void _relabel(
    const Screen* screen, const CodeScreen* codes, Py_ssize_t row, double* distances,
    Py_ssize_t count, Scratch* scratch,
) noexcept nogil:
    """Turn a row's products, which are MOST_TOGETHER apart, into its bounds and its label."""
    cdef float* lower = codes.lower + row * codes.stride
    cdef Summary other, own = codes.rows.summaries[row]
    cdef double distance, error, upper = INFINITY, shrink = screen.scale * (1 - SLIP)
    cdef Py_ssize_t c, n_tied = 0
    cdef int32_t cluster, winner = 0
    for c in range(count):
        cluster = scratch.candidates[c]
        other = codes.centroids.summaries[cluster]
        distance = sqrt(max(own.norm + other.norm - 2 * distances[c * MOST_TOGETHER], 0.0))
        error = own.error + other.error
        distances[c * MOST_TOGETHER] = distance - error
        lower[cluster] = <float> min((distance - error) * shrink, FARTHEST)
        winner = cluster if distance + error < upper else winner
        upper = min(upper, distance + error)
    for c in range(count):
        n_tied += distances[c * MOST_TOGETHER] <= upper
    if n_tied > 1:
        error = INFINITY
        for c in range(count):
            if distances[c * MOST_TOGETHER] <= upper:
                cluster = scratch.candidates[c]
                distance = screen.row_error(
                    &screen.rows, row, screen.centroids + cluster * screen.rows.n_features
                )
                lower[cluster] = <float> min(sqrt(distance) * shrink, FARTHEST)
                if distance < error:
                    error, winner = distance, cluster
        upper = sqrt(error) + UNDERFLOW
    lower[winner] = FARTHEST
    codes.upper[row] = <float> (upper * screen.scale * (1 + SLIP)) + NEAREST
    if winner != codes.labels[row]:
        scratch.moves[scratch.n_moves] = Move(row, winner)
        scratch.n_moves += 1


cdef inline void _fetch(const CodeScreen* codes, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t line
    for line in range(min(codes.width, <Py_ssize_t> CHUNK) // CODE_STEP):
        prefetch(codes.rows.values + row * codes.width + line * CODE_STEP)


cdef Py_ssize_t _update_rows(
    const Screen* screen, const CodeScreen* codes, Py_ssize_t first, Py_ssize_t stop,
    Scratch* scratch,
) noexcept nogil:
    cdef int32_t rows[BLOCK]
    cdef Py_ssize_t needed[BLOCK + 1]  # the distances that the rows before each one need
    cdef Py_ssize_t row, count, i = 0, n_rows = 0, n_measured = 0, n_fetched = 0
    cdef int r, n_together
    needed[0] = 0
    for row in range(first, stop):
        count = _spend_bounds(screen, codes, row)
        rows[n_rows], needed[n_rows + 1] = row, needed[n_rows] + count + 1
        n_rows += count > 0
    while i < n_rows:
        n_together = 1
        # Rows that are measured together share their loads, which halves the cost of a distance.
        if i + TOGETHER <= n_rows:
            count = _list_candidates(screen, codes, rows + i, TOGETHER, scratch.candidates)
            if count * TOGETHER <= 2 * (needed[i + TOGETHER] - needed[i]):
                n_together = TOGETHER
        while n_fetched < min(i + n_together + 2, n_rows):
            _fetch(codes, rows[n_fetched])
            n_fetched += 1
        if n_together == 1:
            count = _list_candidates(screen, codes, rows + i, 1, scratch.candidates)
            _multiply(codes, rows + i, 1, count, scratch)
        else:
            _multiply(codes, rows + i, TOGETHER, count, scratch)
        for r in range(n_together):
            _relabel(screen, codes, rows[i + r], scratch.products + r, count, scratch)
        i += n_together
        n_measured += n_together * count
    return n_measured


cdef CodeFunctions _table = CodeFunctions(_encode, _update_rows)
functions = PyCapsule_New(&_table, NULL, NULL)
