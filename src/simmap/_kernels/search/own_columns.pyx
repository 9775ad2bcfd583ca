"""Many short searches side by side: each under its own shuffle, and among its own columns."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena, Watch, allocate, release, should_stop
from simmap._kernels.search.exact cimport subset_error
from simmap._kernels.search.front cimport SearchProblem, _Owner
from simmap._kernels.search.problem cimport CLASSES, Problem, Question, create_problem
from simmap._kernels.search.scan cimport Plan, Worker, finish, make_plan, scan_ranks, start_worker
from simmap._kernels.search.team cimport run_tasks
from simmap._kernels.search.toplist cimport TopList, end_toplist, offer, set_steps, start_toplist


cdef enum:
    # Ranks before the first survivors are proved. It doubles, so that the cutoff is soon low.
    FIRST_CHUNK = 64

cdef struct Trial:
    Question question
    const int* columns
    double error
    double cutoff
    bint failed

cdef struct Job:
    Trial* trials
    const double* table  # columns x rows
    int size
    int n_fixed
    const double* steps
    int n_steps
    Watch watch


cdef void _search(Job* job, Trial* trial, TopList* best, Arena* arena) noexcept nogil:
    cdef size_t i, j, n = trial.question.n_samples, width = trial.question.n_features
    cdef double* rows = <double*> allocate(arena, n * width * sizeof(double))
    cdef Plan plan
    cdef Worker worker
    cdef int64_t rank = 0, chunk = FIRST_CHUNK
    if arena.failed:
        return
    for j in range(width):
        for i in range(n):
            rows[i * width + j] = job.table[trial.columns[j] * n + i]
    trial.question.rows = rows
    cdef const Problem* problem = create_problem(&trial.question, arena, NULL)
    if arena.failed:
        return
    make_plan(&plan, problem, job.size, job.n_fixed, False, arena)
    if not arena.failed:
        start_worker(&worker, &plan, best, arena)
    if arena.failed:
        return
    worker.watch = &job.watch
    trial.error = subset_error(&worker.scorer, worker.walk.subset, INFINITY, worker.watch)
    offer(best, worker.walk.subset, trial.error)
    set_steps(best, job.steps, job.n_steps)
    while rank < worker.walk.count and not should_stop(worker.watch):
        rank = scan_ranks(&worker, rank, min(rank + chunk, worker.walk.count))
        finish(&worker)
        chunk *= 2
    if not job.n_steps:
        trial.error = best.errors[0]
    trial.cutoff = best.cutoff


cdef void _run_trial(void* context, int s) noexcept nogil:
    cdef Job* job = <Job*> context
    cdef Trial* trial = job.trials + s
    cdef Arena arena = Arena(NULL, False)
    cdef TopList best
    start_toplist(&best, 1, job.size, &arena)
    _search(job, trial, &best, &arena)
    end_toplist(&best)
    trial.failed = arena.failed
    release(&arena)


def search_each(
    SearchProblem problem not None, const double[:, ::1] table, labels, list columns, int size,
    const double[::1] steps, *, int n_fixed, int n_threads,
):
    """Search under each row of `labels`, among the rows of `table` that its `columns` name.

    `problem` gives only the settings, and `labels` are class codes or graded positions, as it has.
    Returns each first subset's error and each last cutoff; see `set_steps`. With no steps, the
    first are the lowest errors.
    """
    cdef _Owner room = _Owner()
    cdef int s, start = 0, count = len(labels)
    cdef Trial* trials = <Trial*> allocate(&room.arena, count * sizeof(Trial))
    cdef const int[::1] all_columns = np.concatenate(columns, dtype=np.intc)
    cdef const int[:, ::1] codes
    cdef const double[:, ::1] positions
    cdef Job job
    job.trials, job.table, job.size, job.n_fixed = trials, &table[0, 0], size, n_fixed
    job.steps, job.n_steps = &steps[0], steps.shape[0]
    room.check_memory()
    if problem.question.kind == CLASSES:
        codes, n_classes = labels, labels.max(axis=1) + 1
    else:
        positions = labels
    for s in range(count):
        trial = trials + s
        trial.question, trial.columns = problem.question, &all_columns[start]
        trial.question.n_features = len(columns[s])
        start += trial.question.n_features
        if problem.question.kind == CLASSES:
            trial.question.codes, trial.question.n_classes = &codes[s, 0], n_classes[s]
        else:
            trial.question.positions = &positions[s, 0]
    run_tasks(_run_trial, &job, count, n_threads, &job.watch)
    errors, cutoffs = np.empty((2, count))
    for s in range(count):
        errors[s], cutoffs[s] = trials[s].error, trials[s].cutoff
        room.arena.failed |= trials[s].failed
    room.check_memory()
    return errors, cutoffs
