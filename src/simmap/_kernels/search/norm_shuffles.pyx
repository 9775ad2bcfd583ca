"""Magnitude searches under many shuffles of two classes, in one walk over the subsets."""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport allocate, end_watch, release, should_stop, start_watch
from simmap._kernels.search.enumerator cimport Enumerator, seek, start_enumerator
from simmap._kernels.search.exact cimport start_scorer, subset_error
from simmap._kernels.search.front cimport SearchProblem, _Owner
from simmap._kernels.search.problem cimport ABSOLUTE, CLASSES, MAGNITUDE, Question, create_problem
from simmap._kernels.search.scorer cimport Scorer

# With many more rows, a shuffle's classes would differ by less than the finest bins can show.
MOST_ROWS = 2047
MOST_FEATURES = 8  # past this, few shuffles turn the leading columns alike

cdef const void** shuffled_norms = bind("search.shuffled_norms")
# Float32 cannot hold every `far`.
cdef double LARGEST_FAR = 1e30
# Prefixes in one parallel loop, which counts to its end even after Ctrl-C.
cdef int64_t STRETCH = 65536

cdef struct Job:
    Shuffles shuffles
    const double* thresholds
    int n_thresholds
    int n_fixed

cdef struct Worker:
    const Job* job
    void* scratch
    Enumerator prefixes
    Question question  # of one subset's columns, under one shuffle
    int* subset
    Scorer scorer
    double* best
    int64_t n_proved
    bint failed


cdef void _start_worker(Worker* worker, const Job* job, Arena* arena) noexcept nogil:
    cdef const Problem* table = job.shuffles.table
    cdef Question* question = &worker.question
    cdef int level, size = job.shuffles.size
    worker.job = job
    if size > 1:
        start_enumerator(&worker.prefixes, table.n_features // 2 - 1, size - 1, job.n_fixed, arena)
    start_scorer(&worker.scorer, table, size, arena)
    worker.subset = <int*> allocate(arena, 2 * size * sizeof(int))
    question.rows = <double*> allocate(arena, table.n_samples * size * sizeof(double))
    question.codes = <int*> allocate(arena, table.n_samples * sizeof(int))
    question.n_samples, question.n_features, question.far = table.n_samples, size, table.far
    question.metric, question.loss, question.kind = MAGNITUDE, ABSOLUTE, CLASSES
    question.n_classes, question.balance = 2, True
    if not arena.failed:
        for level in range(size):
            worker.subset[level] = level


cdef double _error(Worker* worker, int shuffle, const int* features) noexcept nogil:
    cdef const Shuffles* shuffles = &worker.job.shuffles
    cdef size_t i, level, n = shuffles.table.n_samples, size = shuffles.size
    cdef Arena arena = Arena(NULL, False)
    cdef double error = INFINITY
    for i in range(n):
        (<int*> worker.question.codes)[i] = shuffles.classes[shuffle * n + i]
        for level in range(size):
            (<double*> worker.question.rows)[i * size + level] = shuffles.table.columns[
                features[level] * n + i
            ]
    worker.scorer.problem = create_problem(&worker.question, &arena, NULL)
    if worker.scorer.problem == NULL:
        worker.failed = True
    else:
        error = subset_error(&worker.scorer, worker.subset, INFINITY, NULL)
    release(&arena)
    return error


cdef void _prove(void* context, int shuffle, const int* features) noexcept nogil:
    cdef Worker* worker = <Worker*> context
    cdef const Job* job = worker.job
    if should_stop(job.shuffles.watch):
        return
    cdef double error = _error(worker, shuffle, features), cutoff = error
    cdef int i
    worker.n_proved += 1
    worker.best[shuffle] = min(worker.best[shuffle], error)
    if job.n_thresholds:
        cutoff = -1
        for i in range(job.n_thresholds):
            if cutoff < job.thresholds[i] < error:
                cutoff = job.thresholds[i]
    # A lost update only leaves a cutoff looser. The answer comes from each thread's own `best`.
    if cutoff < job.shuffles.cutoffs[shuffle]:
        job.shuffles.cutoffs[shuffle] = cutoff


cdef double _first_error(Worker* worker, int shuffle) noexcept nogil:
    cdef const Shuffles* shuffles = &worker.job.shuffles
    cdef const unsigned char* turned = shuffles.turned + (
        <size_t> shuffle * (shuffles.table.n_features // 2)
    )
    cdef int* features = worker.subset + shuffles.size
    cdef int level
    for level in range(shuffles.size):
        features[level] = 2 * level + turned[level]
    return _error(worker, shuffle, features)


def lowest_errors(
    SearchProblem table not None, const unsigned char[:, ::1] classes,
    const unsigned char[:, ::1] turned, int size, const double[::1] thresholds, *, int n_fixed,
    int n_threads,
):
    """Each shuffle's lowest error found and its first subset's, and how many proofs that took.

    The lowest is on the same side of each threshold as the true lowest, and with no
    thresholds equal to it. `Shuffles` describes the rest; `n_fixed` is under `size`. Returns None
    if float32 cannot hold the table.
    """
    if table.problem.unscreenable != NULL or table.problem.far * table.problem.unit > LARGEST_FAR:
        return None
    cdef _Owner room = _Owner()
    cdef Watch watch = start_watch()
    cdef int s, thread, count = len(classes), n_thresholds = len(thresholds)
    lowest, first = np.full((n_threads, count), np.inf), np.empty(count)
    cdef double[:, ::1] best = lowest
    cdef double[::1] first_errors = first
    cdef double[::1] cutoffs = np.full(count, np.max(thresholds) if n_thresholds else np.inf)
    cdef Job job
    job.shuffles = Shuffles(
        table.problem, size, count, &classes[0, 0], &turned[0, 0], &cutoffs[0], &watch
    )
    job.thresholds, job.n_thresholds, job.n_fixed = &thresholds[0], n_thresholds, n_fixed
    cdef const NormShuffleScreen* screen = <const NormShuffleScreen*> shuffled_norms[0]
    cdef const void* tables = screen.prepare(&job.shuffles, &room.arena)
    cdef Worker* workers = <Worker*> allocate(&room.arena, n_threads * sizeof(Worker))
    room.check_memory()
    for thread in range(n_threads):
        _start_worker(workers + thread, &job, &room.arena)
        workers[thread].scratch = screen.make_scratch(tables, &room.arena)
        workers[thread].best = &best[thread, 0]
    room.check_memory()

    cdef int64_t rank, stop, start = 0, n_prefixes = workers[0].prefixes.count if size > 1 else 1
    cdef Worker* worker
    for s in prange(count, nogil=True, num_threads=n_threads, schedule="static"):
        first_errors[s] = _first_error(workers + threadid(), s)
    while start < n_prefixes and not watch.stopped:
        stop = min(start + STRETCH, n_prefixes)
        for rank in prange(start, stop, nogil=True, num_threads=n_threads, schedule="dynamic"):
            if should_stop(&watch):
                continue
            worker = workers + threadid()
            if size > 1:
                seek(&worker.prefixes, rank)
            screen.screen(tables, worker.scratch, worker.prefixes.subset, _prove, worker)
        start = stop
    end_watch(&watch)
    n_proved = 0
    for thread in range(n_threads):
        room.arena.failed |= workers[thread].failed
        n_proved += workers[thread].n_proved
    room.check_memory()
    return lowest.min(axis=0), first, n_proved
