# cython: boundscheck=False, wraparound=False
"""Passes every function of the Cython interface through to Python. An empty array is NULL."""

import numpy as np

from cython.parallel cimport prange
from libc.stdint cimport int32_t, int64_t

from simmap cimport capi

AUTO_SWAPS = capi.AUTO_SWAPS


cdef check(int status):
    if status != capi.OK:
        raise {capi.OUT_OF_MEMORY: MemoryError, capi.BAD_ARGUMENT: ValueError}[status]("status")


cdef const double* cells(const double[:, ::1] X) noexcept nogil:
    return &X[0, 0] if X.shape[0] else NULL


def pairwise(const double[:, ::1] X, capi.Metric metric, int n_threads=1):
    cdef double[:, ::1] out = np.empty((len(X), len(X)))
    check(capi.pairwise(cells(X), X.shape[0], X.shape[1], metric, n_threads, &out[0, 0]))
    return np.asarray(out)


def rows_in_prange(const double[:, ::1] X, capi.Metric metric, const Py_ssize_t[::1] rows):
    cdef Py_ssize_t i, n = X.shape[0], n_rows = rows.shape[0]
    cdef double[:, ::1] out = np.empty((n_rows, n_rows))
    cdef int[::1] statuses = np.empty(n_rows, np.intc)
    for i in prange(n_rows, nogil=True, num_threads=3):
        statuses[i] = capi.pairwise_block(
            cells(X), n, X.shape[1], metric, &rows[i], 1, &rows[0], n_rows, 2, &out[i, 0]
        )
    check(max(statuses))
    return np.asarray(out)


def count_subsets(n_features, size):
    return capi.count_subsets(n_features, size)


def walk(const double[:, ::1] X, int size, int64_t start, bint with_dots):
    """The rank, columns, squared norms and dot products of each subset from `start` on."""
    cdef capi.Enumerator* walker
    cdef Py_ssize_t n = X.shape[0]
    cdef const double* dots
    check(capi.enumerator_create(cells(X), n, X.shape[1], size, with_dots, &walker))
    try:
        check(capi.enumerator_seek(walker, start))
        while True:
            dots = capi.enumerator_dot_products(walker)
            yield (
                capi.enumerator_rank(walker),
                tuple([column for column in capi.enumerator_subset(walker)[:size]]),
                [square for square in capi.enumerator_squared_norms(walker)[:n]],
                None if dots == NULL else [dot for dot in dots[: n * (n - 1) // 2]],
            )
            if not capi.enumerator_step(walker):
                return
    finally:
        capi.enumerator_free(walker)


cdef class Objective:
    cdef capi.Objective* handle
    cdef const double[:, ::1] matrix

    def __init__(
        self, const double[:, ::1] X, capi.Metric metric, capi.Loss loss, double far,
        const int[::1] codes=None, bint balance=True,
        const double[::1] positions=None, capi.Shape shape=capi.DISTANCE, matrix=None,
    ):
        cdef Py_ssize_t n = X.shape[0], d = X.shape[1]
        cdef capi.Objective** out = &self.handle
        if codes is not None:
            check(capi.objective_for_classes(
                cells(X), n, d, metric, loss, far, &codes[0], balance, out
            ))
        elif positions is not None:
            check(capi.objective_for_scores(
                cells(X), n, d, metric, loss, far, &positions[0], shape, out
            ))
        else:
            self.matrix = matrix
            check(capi.objective_for_matrix(
                cells(X), n, d, metric, loss, far, cells(self.matrix), out
            ))

    def __dealloc__(self):
        capi.objective_free(self.handle)

    def errors(self, const int[:, ::1] subsets):
        cdef double[::1] out = np.empty(len(subsets))
        check(capi.subset_errors(self.handle, &subsets[0, 0], len(out), subsets.shape[1], &out[0]))
        return np.asarray(out)

    def search(self, int size, const int64_t[::1] bounds, int top):
        """The merged top lists of the ranges between these ranks, each searched on a thread."""
        cdef Py_ssize_t i, n = len(bounds) - 1
        cdef int[:, ::1] subsets = np.zeros((n * top + 1, size), np.intc)
        cdef double[::1] errors = np.full(n * top + 1, np.inf)
        cdef int[::1] statuses = np.empty(n, np.intc)
        for i in prange(n, nogil=True, num_threads=n):
            statuses[i] = capi.search_ranks(
                self.handle, size, bounds[i], bounds[i + 1], top,
                &subsets[i * top, 0], &errors[i * top],
            )
        check(max(statuses))
        best = np.argsort(errors, kind="stable")[:top]
        return np.asarray(subsets)[best], np.asarray(errors)[best]


def gla(const double[:, ::1] X, start, Py_ssize_t max_iter=300, int n_threads=1):
    cdef double[:, ::1] centroids = np.array(start)
    cdef int32_t[::1] labels = np.empty(len(X), np.int32)
    cdef double sse
    check(capi.gla(
        cells(X), X.shape[0], X.shape[1], len(centroids), max_iter, n_threads,
        &centroids[0, 0], &labels[0], &sse,
    ))
    return np.asarray(centroids), np.asarray(labels), sse


def swaps_in_prange(const double[:, ::1] X, int n_clusters, int n_swaps, bint guided, int n_seeds):
    cdef double[:, ::1] centroids = np.empty((n_seeds, n_clusters * X.shape[1]))
    cdef int[:, ::1] labels = np.empty((n_seeds, len(X)), np.intc)
    cdef double[::1] sse = np.empty(n_seeds)
    cdef int[::1] statuses = np.empty(n_seeds, np.intc)
    cdef int seed
    for seed in prange(n_seeds, nogil=True, num_threads=n_seeds):
        statuses[seed] = capi.random_swap(
            cells(X), X.shape[0], X.shape[1], n_clusters, n_swaps, guided, seed, 1,
            &centroids[seed, 0], <int32_t*> &labels[seed, 0], &sse[seed],
        )
    check(max(statuses))
    return zip(np.reshape(centroids, (n_seeds, n_clusters, -1)), np.asarray(labels), sse)
