"""A view of wide rows in few dimensions, where a search is cheap.

Centroids are means of many rows, so those of any small count lie close to the span of a larger
count's. Unlike principal components from LAPACK, these axes have the same bits on every machine.
"""

from cython.parallel cimport prange, threadid
from libc.math cimport sqrt
from libc.string cimport memcpy

from simmap._kernels.clusters.distance cimport copy_row
from simmap._kernels.clusters.partition cimport Partition, centroid_of
from simmap._kernels.runtime cimport Arena, allocate, should_stop


cdef inline double _dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double[8] parts = [0, 0, 0, 0, 0, 0, 0, 0]
    cdef double total = 0
    cdef Py_ssize_t i, lane, whole = n & ~7
    for i in range(0, whole, 8):
        for lane in range(8):
            parts[lane] += a[i + lane] * b[i + lane]
    for i in range(whole, n):
        total += a[i] * b[i]
    for lane in range(8):
        total += parts[lane]
    return total


cdef inline void _add(double* to, double factor, const double* vector, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        to[i] += factor * vector[i]


cdef void _find_axis(Subspace* subspace, Py_ssize_t number, const double* point) noexcept nogil:
    """A step of Gram and Schmidt's method."""
    cdef Py_ssize_t i, n = subspace.n_features
    cdef double* axis = subspace.axes + number * n
    memcpy(axis, point, n * sizeof(double))
    _add(axis, -1, subspace.centre, n)
    cdef double before = _dot(axis, axis, n)
    for i in range(number):
        _add(axis, -_dot(axis, subspace.axes + i * n, n), subspace.axes + i * n, n)
    cdef double left = _dot(axis, axis, n)
    # Under this, what is left is mostly rounding.
    cdef double factor = 1 / sqrt(left) if left > 1e-16 * before else 0
    for i in range(n):
        axis[i] *= factor


cdef void _project_row(
    Subspace* subspace, const Partition* partition, Py_ssize_t row, double* centred
) noexcept nogil:
    cdef Py_ssize_t i, n = subspace.n_features
    copy_row(&partition.rows, row, centred)
    _add(centred, -1, subspace.centre, n)
    for i in range(subspace.n_axes):
        subspace.rows[row * subspace.n_axes + i] = _dot(centred, subspace.axes + i * n, n)


cdef void project(
    Subspace* subspace, const Partition* partition, const double* centre, Arena* arena
) noexcept nogil:
    cdef Py_ssize_t i, n_axes = partition.n_clusters, n = partition.n_features
    cdef int n_threads = partition.tracker.n_threads
    subspace.n_axes, subspace.n_features, subspace.centre = n_axes, n, centre
    subspace.axes = <double*> allocate(arena, n_axes * n * sizeof(double))
    subspace.rows = <double*> allocate(arena, partition.n_rows * n_axes * sizeof(double))
    cdef double* room = <double*> allocate(arena, n_threads * n * sizeof(double))
    if arena.failed:
        return
    for i in range(n_axes):
        _find_axis(subspace, i, centroid_of(partition, i))
    for i in prange(partition.n_rows, num_threads=n_threads, schedule="static"):
        if not should_stop(partition.tracker.watch):
            _project_row(subspace, partition, i, room + threadid() * n)


cdef void lift(const Subspace* subspace, const double* coordinates, double* point) noexcept nogil:
    cdef Py_ssize_t i, n = subspace.n_features
    memcpy(point, subspace.centre, n * sizeof(double))
    for i in range(subspace.n_axes):
        _add(point, coordinates[i], subspace.axes + i * n, n)
