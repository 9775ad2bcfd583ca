"""The best error under each of many shuffles of the classes, in one walk over the subsets."""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport Watch, allocate, end_watch, should_stop, start_watch
from simmap._kernels.search.enumerator cimport Enumerator, seek, start_enumerator, step
from simmap._kernels.search.exact cimport scores_without_pairs, start_scorer, subset_error
from simmap._kernels.search.front cimport SearchProblem, _Owner
from simmap._kernels.search.problem cimport CLASSES, COSINE, Problem
from simmap._kernels.search.scorer cimport Scorer
from simmap._kernels.search.shuffle_screen cimport ShuffleScreen


cdef const void** shuffled_sums = bind("search.shuffled_sums")

cdef struct Job:
    const ShuffleScreen* screen
    const void* tables
    const Problem** problems
    # Threads share these without a lock. Each is some subset's error, so a lost update only makes
    # a cutoff looser; the answer comes from each thread's own `best`.
    double* cutoffs
    Watch watch

cdef struct Worker:
    Job* job
    Enumerator walk
    Scorer scorer
    int* subsets
    float* scratch
    double* best


cdef void _prove(void* context, int shuffle, int lane) noexcept nogil:
    cdef Worker* worker = <Worker*> context
    if should_stop(&worker.job.watch):
        return
    worker.scorer.problem = worker.job.problems[shuffle]
    cdef double error = subset_error(
        &worker.scorer, worker.subsets + lane * worker.walk.size, INFINITY, NULL
    )
    worker.best[shuffle] = min(worker.best[shuffle], error)
    if error < worker.job.cutoffs[shuffle]:
        worker.job.cutoffs[shuffle] = error


cdef void _search_ranks(Worker* worker, int64_t start, int64_t stop) noexcept nogil:
    cdef Job* job = worker.job
    cdef int lane, size = worker.walk.size
    seek(&worker.walk, start)
    while start < stop and not should_stop(&job.watch):
        # The last block spills into the next ranks or repeats a subset; neither moves a minimum.
        for lane in range(job.screen.n_lanes):
            memcpy(worker.subsets + lane * size, worker.walk.subset, size * sizeof(int))
            step(&worker.walk)
        job.screen.screen(job.tables, worker.scratch, worker.subsets, job.cutoffs, _prove, worker)
        start += job.screen.n_lanes


cdef bint _suits(const Problem* problem, int size) noexcept nogil:
    if problem.metric != COSINE or problem.kind != CLASSES or not scores_without_pairs(problem):
        return False
    return problem.unscreenable == NULL and problem.most_zeros < size and problem.far < 1e30


def best_errors(list shuffles not None, int size, *, int n_fixed, int n_threads):
    """Each problem's lowest error, or None if this kernel does not suit them.

    The problems must differ only in their classes.
    """
    cdef _Owner room = _Owner()
    cdef const Problem* problem = (<SearchProblem?> shuffles[0]).problem
    cdef int s, thread, n_shuffles = len(shuffles)
    if not _suits(problem, size):
        return None
    lowest = np.full((n_threads + 1, n_shuffles), np.inf)
    cdef double[:, ::1] best = lowest
    cdef Job job
    cdef Worker* workers = <Worker*> allocate(&room.arena, n_threads * sizeof(Worker))
    job.screen, job.cutoffs = <ShuffleScreen*> shuffled_sums[0], &best[n_threads, 0]
    job.problems = <const Problem**> allocate(&room.arena, n_shuffles * sizeof(Problem*))
    room.check_memory()
    for s in range(n_shuffles):
        job.problems[s] = (<SearchProblem?> shuffles[s]).problem
    job.tables = job.screen.prepare(job.problems, n_shuffles, size, &room.arena)
    cdef size_t n = problem.n_samples, n_entries = size * job.screen.n_lanes
    for thread in range(n_threads):
        worker = workers + thread
        worker.job, worker.best = &job, &best[thread, 0]
        worker.subsets = <int*> allocate(&room.arena, n_entries * sizeof(int))
        worker.scratch = <float*> allocate(&room.arena, n * n_entries * sizeof(float))
        start_enumerator(&worker.walk, problem.n_features, size, n_fixed, &room.arena)
        start_scorer(&worker.scorer, problem, size, &room.arena)
    room.check_memory()
    if job.tables == NULL:
        return None

    cdef int64_t part, count = workers[0].walk.count
    cdef int64_t length = min(count // (256 * n_threads) // 64 + 1, 16) * 64
    cdef int64_t n_parts = (count - 1) // length + 1
    job.watch = start_watch()
    for part in prange(n_parts, nogil=True, num_threads=n_threads, schedule="dynamic"):
        _search_ranks(workers + threadid(), part * length, min((part + 1) * length, count))
        if job.watch.stopped:
            break
    end_watch(&job.watch)
    return lowest.min(axis=0)
