from simmap._kernels.clusters.partition cimport Partition
from simmap._kernels.runtime cimport Arena


# The rows, seen along the few axes that some centroids span.
cdef struct Subspace:
    Py_ssize_t n_axes
    Py_ssize_t n_features
    const double* centre
    double* axes  # n_axes x n_features: orthonormal, or zero where centroids repeat a direction
    double* rows  # n_rows x n_axes


# Takes an axis from each of the partition's centroids. The caller checks and releases `arena`.
cdef void project(
    Subspace* subspace, const Partition* partition, const double* centre, Arena* arena
) noexcept nogil

# Writes the point that has these coordinates.
cdef void lift(const Subspace* subspace, const double* coordinates, double* point) noexcept nogil
