from simmap._kernels.runtime cimport Watch


# The rows to cluster, and how to run. Zero it, then set the first four.
cdef struct Job:
    const double* rows  # n_rows x n_features, in C order
    Py_ssize_t n_rows
    Py_ssize_t n_features
    int n_threads
    Watch* watch
    # Hears the iterations done by `gla`, the per cent by `random_swap` and the counts by `sweep`.
    void (*report)(void* listener, Py_ssize_t done) noexcept nogil
    void* listener
