from simmap._kernels.runtime cimport Watch


# The rows to cluster, and how to run. Zero it, then set at least the first four.
cdef struct Job:
    const void* rows  # n_rows x n_features, in C order: float64, unless `single`
    Py_ssize_t n_rows
    Py_ssize_t n_features
    int n_threads
    bint single
    Watch* watch
    # Hears the iterations done by `gla`, the per cent by `random_swap` and the counts by `sweep`.
    void (*report)(void* listener, Py_ssize_t done) noexcept nogil
    void* listener


cdef inline bint is_stopped(const Job* job) noexcept nogil:
    return job.watch != NULL and job.watch.stopped


cdef inline void report(const Job* job, Py_ssize_t done) noexcept nogil:
    if job.report != NULL and not is_stopped(job):
        job.report(job.listener, done)
