"""Cuts a map into parts that fit the cache, and shares them among threads."""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport fabs
from libc.stdint cimport uint32_t

from simmap._kernels.dispatch cimport bind
from simmap._kernels.pairwise.types cimport (
    COSINE, DEPTH, EUCLIDEAN, MAGNITUDE, PACKED, SCRATCH, WIDTH_STEP, Block, Metric, Samples, Tiles
)
from simmap._kernels.runtime cimport (
    INTERRUPTED, OK, OUT_OF_MEMORY, Arena, Status, Watch, allocate, end_watch, release,
    should_stop, start_watch
)


cdef enum:
    PART_HEIGHT = 768
    # With fewer features it is quicker to compute a value again than to copy it across.
    MIRROR_FROM_FEATURES = 40
    MIRROR_HEIGHT = 128
    # Work counts cells times features. A part stays well under the time allowed for Ctrl-C.
    PART_WORK = 1 << 27
    WORK_FOR_A_THREAD = 1 << 19
    PARTS_A_THREAD = 4

cdef const Tiles** tiles = <const Tiles**> bind("pairwise.tiles")


cdef void compute_norms(
    const double* values, Py_ssize_t n_rows, Py_ssize_t n_features, double* norms
) noexcept nogil:
    tiles[0].row_norms(values, n_rows, n_features, norms)


cdef inline Py_ssize_t depth_of(const Samples* samples) noexcept nogil:
    return 1 if samples.metric == MAGNITUDE else samples.n_features


cdef Py_ssize_t widest_part(const Samples* samples) noexcept nogil:
    return PACKED // min(depth_of(samples), <Py_ssize_t> DEPTH) // WIDTH_STEP * WIDTH_STEP


cdef void fill_part(const Samples* samples, Block part, double* scratch) noexcept nogil:
    tiles[0].fill(samples, part, part.n_rows, scratch)


cdef inline Block part_of(
    Block block, Py_ssize_t top, Py_ssize_t left, Py_ssize_t height, Py_ssize_t width
) noexcept nogil:
    return Block(
        block.rows + top,
        block.columns + left,
        min(height, block.n_rows - top),
        min(width, block.n_columns - left),
        block.out + top * block.stride + left,
        block.stride,
    )


cdef void fill_and_mirror(
    const Samples* samples, Block block, Block part, double* scratch
) noexcept nogil:
    cdef Py_ssize_t top = part.rows - block.rows, left = part.columns - block.columns, i, j
    part.n_rows = min(part.n_rows, left + part.n_columns - top)
    if part.n_rows <= 0:
        return
    if left < top:
        # Tiles reach below the diagonal. Left of `top`, they would meet another thread's mirroring.
        part = part_of(part, 0, top - left, part.n_rows, part.n_columns)
        left = top
    tiles[0].fill(samples, part, left - top, scratch)
    cdef Py_ssize_t bottom = top + part.n_rows
    while top < bottom:
        for j in range(left, left + part.n_columns):
            for i in range(top, min(top + MIRROR_HEIGHT, bottom, j)):
                block.out[j * block.stride + i] = block.out[i * block.stride + j]
        top += MIRROR_HEIGHT


cdef Status fill_block(
    const Samples* samples, Block block, int n_threads, Watch* watch
) noexcept nogil:
    cdef Py_ssize_t depth = depth_of(samples), width = widest_part(samples)
    cdef Py_ssize_t n_across = (block.n_columns + width - 1) // width
    cdef Py_ssize_t fair_share = max(64, block.n_rows * n_across // (PARTS_A_THREAD * n_threads))
    cdef Py_ssize_t height = min(PART_HEIGHT, fair_share, 1 + PART_WORK // (width * depth))
    height += -height & 7  # whole tiles
    cdef Py_ssize_t n_parts = n_across * ((block.n_rows + height - 1) // height), number, left
    cdef double work = <double> block.n_rows * block.n_columns * (depth + 8)
    cdef bint mirror = (
        block.rows == block.columns
        and block.n_rows == block.n_columns
        and depth >= MIRROR_FROM_FEATURES
    )
    cdef Arena arena = Arena(NULL, False)
    cdef Block part
    n_threads = <int> max(1, min(n_threads, n_parts, work / WORK_FOR_A_THREAD))
    cdef double* scratch = <double*> allocate(&arena, n_threads * SCRATCH * sizeof(double))
    if arena.failed:
        return OUT_OF_MEMORY
    for number in prange(n_parts, num_threads=n_threads, schedule="dynamic"):
        if should_stop(watch):
            continue
        # From the right, where a triangle's parts are largest, so that the threads end together.
        left = (n_across - 1 - number % n_across) * width
        part = part_of(block, number // n_across * height, left, height, width)
        if mirror:
            fill_and_mirror(samples, block, part, scratch + threadid() * SCRATCH)
        else:
            fill_part(samples, part, scratch + threadid() * SCRATCH)
    release(&arena)
    return INTERRUPTED if watch != NULL and watch.stopped else OK


def row_norms(const double[:, ::1] values):
    """The length of each row of a matrix that is not empty."""
    norms = np.empty(values.shape[0])
    cdef double[::1] out = norms
    compute_norms(&values[0, 0], values.shape[0], values.shape[1], &out[0])
    return norms


def all_finite(values):
    """Whether a float32 array has no NaN or infinity, in one pass."""
    cdef const uint32_t[::1] bits = values.ravel("K").view(np.uint32)
    cdef uint32_t carries = 0
    cdef Py_ssize_t i
    # Only an exponent of all ones carries into the sign.
    for i in range(bits.shape[0]):
        carries |= (bits[i] & 0x7F800000U) + 0x00800000U
    return carries >> 31 == 0


def copy_rows(const double[:, :] values, int n_threads):
    """A copy in C order."""
    copy = np.empty((values.shape[0], values.shape[1]))
    cdef double[:, ::1] out = copy
    cdef Py_ssize_t i, k
    n_threads = min(n_threads, 1 + copy.size // (WORK_FOR_A_THREAD // 4))
    for i in prange(out.shape[0], nogil=True, num_threads=n_threads, schedule="static"):
        for k in range(out.shape[1]):
            out[i, k] = values[i, k]
    return copy


def scale_rows(
    const double[:, ::1] values, const double[:, ::1] terms, double stretch, double noise
):
    """((x - origin) / unit - centre) * stretch in one pass, from those three rows of `terms`.

    A result within `noise` of 0 becomes 0.
    """
    scaled = np.empty((values.shape[0], values.shape[1]))
    cdef double[:, ::1] out = scaled
    cdef Py_ssize_t i, k
    cdef double value
    with nogil:
        for i in range(out.shape[0]):
            for k in range(out.shape[1]):
                value = ((values[i, k] - terms[0, k]) / terms[1, k] - terms[2, k]) * stretch
                out[i, k] = 0 if fabs(value) < noise else value
    return scaled


cdef class Pairs:
    """The map values of the rows of a matrix, under the metric with this position in METRICS."""

    def __init__(self, const double[:, ::1] values, int metric):
        if metric not in (COSINE, MAGNITUDE, EUCLIDEAN):
            raise ValueError(f"The map kernels have no metric number {metric}.")
        self._values = values
        self.norms = row_norms(values)
        cdef double[::1] norms = self.norms
        self.samples = Samples(<Metric> metric, &values[0, 0], &norms[0], values.shape[1])

    def block(self, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] columns, int n_threads):
        """The values of the samples in `rows` against those in `columns`."""
        values = np.empty((rows.shape[0], columns.shape[0]))
        if not values.size:
            return values
        cdef double[:, ::1] out = values
        cdef Block block = Block(
            &rows[0], &columns[0], out.shape[0], out.shape[1], &out[0, 0], out.shape[1]
        )
        cdef Watch watch = start_watch()
        with nogil:
            status = fill_block(&self.samples, block, n_threads, &watch)
        end_watch(&watch)
        if status == OUT_OF_MEMORY:
            raise MemoryError
        return values
