"""Sums of a map over square groups of cells, without ever holding the map."""

import numpy as np

from cython.parallel cimport prange, threadid

from simmap._kernels.pairwise.maps cimport Pairs, fill_part, widest_part
from simmap._kernels.pairwise.types cimport DEPTH, SCRATCH, Block, Samples
from simmap._kernels.runtime cimport Watch, end_watch, should_stop, start_watch


cdef enum:
    HEIGHT = 192
    WIDTH = 192
    WORKSPACE = SCRATCH + (HEIGHT + 1) * WIDTH


def magnitude_sums(
    const double[::1] ascending, const Py_ssize_t[::1] groups, Py_ssize_t n_groups
):
    """For groups a and b, the sum of r - s over norms r in a and smaller norms s in b."""
    cdef double[:, ::1] sums = np.zeros((n_groups, n_groups))
    cdef double[::1] counts = np.zeros(n_groups), totals = np.zeros(n_groups)
    cdef Py_ssize_t i, a, b
    cdef double norm
    cdef Watch watch = start_watch()
    with nogil:
        for i in range(ascending.shape[0]):
            if i % 1024 == 0 and should_stop(&watch):
                break
            a, norm = groups[i], ascending[i] - ascending[0]
            for b in range(n_groups):
                sums[a, b] += norm * counts[b] - totals[b]
            counts[a] += 1
            totals[a] += norm
    end_watch(&watch)
    return np.asarray(sums)


cdef void add_part(
    Block part,
    const Py_ssize_t* row_groups,
    const Py_ssize_t* column_groups,
    double* column_sums,
    double* sums,
    Py_ssize_t n_groups,
) noexcept nogil:
    cdef Py_ssize_t i, j
    for i in range(part.n_rows):
        for j in range(part.n_columns):
            column_sums[j] += part.out[i * part.stride + j]
        if i + 1 == part.n_rows or row_groups[i + 1] != row_groups[i]:
            for j in range(part.n_columns):
                sums[row_groups[i] * n_groups + column_groups[j]] += column_sums[j]
                column_sums[j] = 0


cdef void add_band(
    const Samples* samples,
    const Py_ssize_t* order,
    const Py_ssize_t* groups,
    Py_ssize_t start,
    Py_ssize_t stop,
    double* workspace,
    double* sums,
    Py_ssize_t n_groups,
    Watch* watch,
) noexcept nogil:
    cdef Py_ssize_t width = min(<Py_ssize_t> WIDTH, widest_part(samples)), top = start, left
    cdef Py_ssize_t height = max(8, HEIGHT // (1 + samples.n_features // (32 * DEPTH)))
    cdef double* column_sums = workspace + SCRATCH
    cdef Block part = Block(NULL, NULL, 0, 0, column_sums + WIDTH, WIDTH)
    while top < stop:
        part.rows, part.n_rows = order + top, min(height, stop - top)
        left = 0
        while left < stop and not should_stop(watch):
            part.columns, part.n_columns = order + left, min(width, stop - left)
            fill_part(samples, part, workspace)
            add_part(part, groups + top, groups + left, column_sums, sums, n_groups)
            left += width
        top += height


def group_sums(
    Pairs pairs, const Py_ssize_t[::1] order, const Py_ssize_t[::1] groups, int n_threads
):
    """The sums for groups a >= b, pair by pair. `groups` ascends from 0 along `order`."""
    cdef Py_ssize_t n_samples = order.shape[0], n_groups = groups[n_samples - 1] + 1, band
    # A thread takes a band of whole groups, so no two add to one sum, and the order is fixed.
    groups_in_band = max(1, HEIGHT * n_groups // n_samples)
    cdef Py_ssize_t[::1] bounds = np.searchsorted(
        groups, np.arange(0, n_groups + groups_in_band, groups_in_band)
    )
    cdef double[:, ::1] sums = np.zeros((n_groups, n_groups))
    cdef double[:, ::1] workspaces = np.zeros((n_threads, WORKSPACE))
    cdef Watch watch = start_watch()
    for band in prange(bounds.shape[0] - 1, nogil=True, num_threads=n_threads, schedule="dynamic"):
        add_band(
            &pairs.samples, &order[0], &groups[0], bounds[band], bounds[band + 1],
            &workspaces[threadid(), 0], &sums[0, 0], n_groups, &watch,
        )
    end_watch(&watch)
    return np.tril(sums)
