from simmap._kernels.clusters.tracker cimport Tracker


# No centroid may stray far outside the span of the rows and the first call's centroids.
cdef void track(Tracker* tracker, const double* centroids, Py_ssize_t n_clusters) noexcept nogil
