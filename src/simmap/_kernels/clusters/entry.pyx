"""Python's way into the clustering loops. Each writes into the arrays that it is given."""

from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport int32_t, uint64_t

from simmap._kernels.clusters cimport loops
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.loops cimport Solution
from simmap._kernels.clusters.tracker cimport is_wide
from simmap._kernels.runtime cimport OK, OUT_OF_MEMORY, Status, Watch, end_watch, start_watch

AUTO_SWAPS = loops.AUTO_SWAPS
MAX_ROWS = loops.MAX_ROWS
MAX_FEATURES = loops.MAX_FEATURES
MAX_CLUSTERS = loops.MAX_CLUSTERS


def row_bytes(Py_ssize_t n_features, Py_ssize_t n_clusters):
    """About the memory that a run takes for each row, beside the row itself."""
    if is_wide(n_features, n_clusters):
        return 140 + 2 * n_features + 5 * n_clusters
    return 76 + 4.2 * n_features + n_clusters // 12


cdef class _Run:
    """A job that heeds Ctrl-C and reports its progress."""

    cdef Job job
    cdef Watch watch
    cdef object report, rows

    def __cinit__(self, rows, int n_threads, report):
        cdef const float[:, ::1] singles
        cdef const double[:, ::1] doubles
        self.watch, self.report, self.rows = start_watch(), report, rows
        self.job.single = rows.itemsize == 4
        if self.job.single:
            singles = rows
            self.job.rows = &singles[0, 0]
        else:
            doubles = rows
            self.job.rows = &doubles[0, 0]
        self.job.n_rows, self.job.n_features = rows.shape
        self.job.n_threads, self.job.watch = n_threads, &self.watch
        if report is not None:
            self.job.report, self.job.listener = _pass_on, <void*> self

    cdef check(self, Status status):
        end_watch(&self.watch)
        if status == OUT_OF_MEMORY:
            raise MemoryError("Not enough memory to cluster this table.")
        if status != OK:
            raise ValueError("The sizes given to the clustering kernel are out of range.")


cdef void _pass_on(void* listener, Py_ssize_t done) noexcept with gil:
    cdef _Run run = <_Run> listener
    try:
        run.report(done)
    except BaseException as error:
        Py_INCREF(error)
        run.watch.error, run.watch.stopped = <PyObject*> error, True


def gla(
    rows, double[:, ::1] centroids, int32_t[::1] labels, Py_ssize_t max_iter, n_threads, report
):
    """Improve `centroids` in place; returns the SSE and the number of iterations."""
    cdef _Run run = _Run(rows, n_threads, report)
    cdef Solution solution = Solution(len(centroids), &centroids[0, 0], &labels[0], 0, 0)
    with nogil:
        status = loops.gla(&run.job, max_iter, &solution)
    run.check(status)
    return solution.sse, solution.n_steps


def label(rows, const double[:, ::1] centroids, int32_t[::1] labels, n_threads):
    """Give each row its nearest centroid."""
    cdef _Run run = _Run(rows, n_threads, None)
    cdef Solution solution = Solution(len(centroids), <double*> &centroids[0, 0], &labels[0], 0, 0)
    with nogil:
        status = loops.label(&run.job, &solution)
    run.check(status)


def random_swap(
    rows,
    double[:, ::1] centroids,
    int32_t[::1] labels,
    Py_ssize_t n_swaps,
    bint guided,
    uint64_t seed,
    n_threads,
    report,
):
    """Returns the SSE and the number of trial swaps."""
    cdef _Run run = _Run(rows, n_threads, report)
    cdef Solution solution = Solution(len(centroids), &centroids[0, 0], &labels[0], 0, 0)
    with nogil:
        status = loops.random_swap(&run.job, n_swaps, guided, seed, &solution)
    run.check(status)
    return solution.sse, solution.n_steps


def sweep(rows, double[::1] sse, double[:, ::1] centroids, uint64_t seed, n_threads, report):
    """Fill in the SSE and the stacked centroids for 1 to `len(sse)` clusters."""
    cdef _Run run = _Run(rows, n_threads, report)
    with nogil:
        status = loops.sweep(&run.job, sse.shape[0], seed, &sse[0], &centroids[0, 0])
    run.check(status)
