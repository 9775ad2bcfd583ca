"""Searches under many shuffles of the labels, each only as far as its thresholds ask.

Each shuffle first climbs to a good subset, which settles most of those that reach a threshold. The
rest are searched alone, with a table of pairs, for as long as that beats their share of one walk
over all subsets. Those still left share that walk. No result depends on which way was taken.
"""

import numpy as np

from cython.parallel cimport prange, threadid
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport (
    Arena,
    Watch,
    allocate,
    end_watch,
    release,
    should_stop,
    start_watch,
)
from simmap._kernels.search.cosine_form cimport has_form
from simmap._kernels.search.enumerator cimport Enumerator, count_subsets, seek, start_enumerator
from simmap._kernels.search.exact cimport scores_without_pairs, start_scorer, subset_error
from simmap._kernels.search.front cimport SearchProblem, _Owner
from simmap._kernels.search.ordering cimport add_columns, relabelled, strongest_first, usual_parts
from simmap._kernels.search.problem cimport CLASSES, Problem, Question
from simmap._kernels.search.pruning cimport build_table, climb, make_ordered_plan, table_pays
from simmap._kernels.search.scan cimport Plan, Worker, finish, make_plan, scan_ranks, start_worker
from simmap._kernels.search.scorer cimport Scorer
from simmap._kernels.search.shuffle_screen cimport Shuffle, ShuffleScreen
from simmap._kernels.search.team cimport run_tasks
from simmap._kernels.search.toplist cimport TopList, end_toplist, offer, set_steps, start_toplist


cdef enum:
    FEWEST_TO_SHARE = 8  # with fewer, making the codes costs more than searching each alone
    MOST_OVERRUNS = 3  # searches alone that saw too much, less those that did not
    N_STRETCHES = 64  # after each of which a search alone proves what it has found, and may stop
    MOST_SHARED_SIZE = 32  # the LARGEST_SIZE of class_sums.pxd
    PARTS_AT_A_TIME = 65536  # after Ctrl-C, a parallel loop still counts through all that it has

cdef const void** shuffled_sums = bind("search.shuffled_sums")
# Costs are counted in cycles of about this length. They only decide the way.
cdef double CYCLE = 0.3e-9

cdef struct Trial:
    Arena arena
    Question question
    Shuffle shuffle
    TopList best
    double climbed
    bint is_done

cdef struct Job:
    const Problem* problem
    Trial* trials
    const float* parts
    int size
    int n_fixed
    int64_t count
    const double* steps
    int n_steps
    double table_bytes
    double most_seen  # by a search alone that beats sharing; INFINITY if there can be no sharing
    int n_overruns
    int n_left
    Watch watch

cdef struct Sharer:
    Job* job
    Enumerator walk
    Scorer scorer
    double* columns  # of one subset
    int* first_ones  # 0 .. size - 1
    void* scratch


cdef inline const ShuffleScreen* _screen() noexcept nogil:
    return <const ShuffleScreen*> shuffled_sums[0]


cdef bint _search_alone(Job* job, Worker* worker) noexcept nogil:
    cdef int64_t rank = 0, length = job.count // N_STRETCHES + 1
    while rank < job.count and worker.n_seen < job.most_seen and not should_stop(&job.watch):
        rank = scan_ranks(worker, rank, min(rank + length, job.count))
        finish(worker)
    return rank >= job.count


cdef void _start_trial(Job* job, Trial* trial, Arena* arena) noexcept nogil:
    cdef Plan plan
    cdef Worker worker
    cdef Arena table = Arena(NULL, False)
    trial.shuffle = Shuffle(relabelled(job.problem, &trial.question, &trial.arena), &trial.best)
    if trial.arena.failed:
        return
    cdef Problem problem = trial.shuffle.labels[0]
    add_columns(&problem, job.problem, arena)
    cdef const int* order = strongest_first(&problem, job.parts, job.n_fixed, arena)
    if not arena.failed:
        make_plan(&plan, &problem, job.size, job.n_fixed, False, arena)
        start_worker(&worker, &plan, &trial.best, arena)
    if arena.failed:
        return
    worker.watch = &job.watch
    climb(&worker, order)
    arena.failed |= worker.has_failed
    trial.climbed = trial.best.errors[0]
    set_steps(&trial.best, job.steps, job.n_steps)
    # With one feature to choose, the climb has tried them all.
    trial.is_done = trial.best.cutoff < 0 or job.size - job.n_fixed < 2
    cdef bint has_table = table_pays(&plan, job.count, job.table_bytes)
    cdef bint is_worth_trying = has_table and job.most_seen > 0 and job.n_overruns < MOST_OVERRUNS
    if trial.is_done or not (is_worth_trying or job.most_seen == INFINITY):
        return
    if has_table:
        make_ordered_plan(&plan, &problem, job.size, job.n_fixed, order, arena)
        if not arena.failed:
            start_worker(&worker, &plan, &trial.best, arena)
        if arena.failed:
            return
        worker.watch = &job.watch
        build_table(&plan, trial.best.cutoff, 1, &job.watch, &table)
    trial.is_done = _search_alone(job, &worker)
    job.n_overruns += -1 if trial.is_done else 1
    release(&table)


cdef void _run_trial(void* job, int s) noexcept nogil:
    cdef Trial* trial = (<Job*> job).trials + s
    cdef Arena arena = Arena(NULL, False)
    _start_trial(<Job*> job, trial, &arena)
    trial.arena.failed |= arena.failed
    release(&arena)


cdef void _prove(void* context, const Shuffle* shuffle, const int* subset) noexcept nogil:
    cdef Sharer* sharer = <Sharer*> context
    cdef const Problem* problem = sharer.job.problem
    cdef Problem narrow = shuffle.labels[0]
    cdef size_t i, level, n = problem.n_samples
    cdef double* by_source = sharer.columns + sharer.job.size * n
    if shuffle.best.cutoff < 0 or should_stop(&sharer.job.watch):
        return
    for level in range(<size_t> sharer.job.size):
        for i in range(n):
            by_source[problem.source_rows[i]] = problem.columns[subset[level] * n + i]
        for i in range(n):
            sharer.columns[level * n + i] = by_source[narrow.source_rows[i]]
    narrow.columns, sharer.scorer.problem = sharer.columns, &narrow
    offer(shuffle.best, subset, subset_error(&sharer.scorer, sharer.first_ones, INFINITY, NULL))


cdef void _share_ranks(Sharer* sharer, int64_t start, int64_t stop) noexcept nogil:
    seek(&sharer.walk, start)
    while sharer.walk.rank < stop and not should_stop(&sharer.job.watch):
        if not _screen().screen(sharer.scratch, &sharer.walk, _prove, sharer):
            break


cdef class _Trials(_Owner):
    cdef Job job
    cdef Trial* trials
    cdef int count

    def __dealloc__(self):
        for s in range(self.count):
            end_toplist(&self.trials[s].best)
            release(&self.trials[s].arena)

    cdef int run_each(self, int n_threads) except -1:
        cdef Job* job = &self.job
        cdef Trial* trials = self.trials
        cdef int s
        job.trials = trials
        run_tasks(_run_trial, job, self.count, n_threads, &job.watch)
        job.n_left = 0
        for s in range(self.count):
            self.arena.failed |= trials[s].arena.failed
            job.n_left += not trials[s].is_done
        return self.check_memory()

    cdef int share_walk(self, const int* units, int n_threads) except -1:
        cdef Job* job = &self.job
        cdef const ShuffleScreen* screen = _screen()
        cdef size_t n = job.problem.n_samples
        cdef Shuffle* shuffles = <Shuffle*> allocate(&self.arena, job.n_left * sizeof(Shuffle))
        cdef Sharer* sharers = <Sharer*> allocate(&self.arena, n_threads * sizeof(Sharer))
        cdef int* first_ones = <int*> allocate(&self.arena, job.size * sizeof(int))
        cdef int s, n_listed = 0
        self.check_memory()
        for s in range(self.count):
            if not self.trials[s].is_done:
                shuffles[n_listed] = self.trials[s].shuffle
                n_listed += 1
        for s in range(job.size):
            first_ones[s] = s
        tables = screen.prepare(job.problem, units, shuffles, n_listed, job.size, &self.arena)
        self.check_memory()
        for s in range(n_threads):
            sharer = sharers + s
            sharer.job, sharer.first_ones = job, first_ones
            sharer.scratch = screen.make_scratch(tables, &self.arena)
            sharer.columns = <double*> allocate(&self.arena, (job.size + 1) * n * sizeof(double))
            start_enumerator(
                &sharer.walk, job.problem.n_features, job.size, job.n_fixed, &self.arena
            )
            start_scorer(&sharer.scorer, job.problem, job.size, &self.arena)
        self.check_memory()
        # Whole blocks, in 64 parts a thread or more, and none so long as to hold up the end.
        cdef int64_t part, length = min(job.count // (64 * n_threads) // 64 + 1, 64) * 64
        cdef int64_t first = 0, end, n_parts = (job.count - 1) // length + 1
        job.watch = start_watch()
        while first < n_parts and not job.watch.stopped:
            end = min(first + <int64_t> PARTS_AT_A_TIME, n_parts)
            for part in prange(first, end, nogil=True, num_threads=n_threads, schedule="dynamic"):
                _share_ranks(sharers + threadid(), part * length, (part + 1) * length)
            first = end
        return end_watch(&job.watch)


def share_seconds(
    SearchProblem owner not None, int size, double count, int n_units=0, int n_shuffles=256
):
    """Roughly one shuffle's part of a shared walk, or infinity if there can be none."""
    cdef const Problem* problem = owner.problem
    n_units = n_units or problem.n_samples
    if not (has_form(problem) and problem.kind == CLASSES and scores_without_pairs(problem)):
        return INFINITY
    if problem.most_zeros >= size or size > MOST_SHARED_SIZE or n_shuffles < FEWEST_TO_SHARE:
        return INFINITY
    # Cycles for each feature of a block: two codes are added in one, but for the largest class.
    cdef double adding = n_units * (1 - 1.0 / problem.n_classes) / 2 + 6 * problem.n_classes
    cdef double coding = 15.0 * problem.n_samples / n_shuffles
    return CYCLE * size * (adding + coding) * count / _screen().n_lanes


cdef double _most_seen(const Job* job, double seconds) noexcept:
    cdef double n_vectors = 2.0 * job.problem.n_samples / _screen().n_lanes
    cdef double table = 3 * n_vectors * (job.problem.n_features + _screen().n_lanes / 2) ** 2
    # The sums of one subset, and the walk that leads to it.
    return (seconds / CYCLE - table) / ((job.size + 2) * n_vectors + 100)


def search_shuffles(
    SearchProblem problem not None, labels, const int[::1] units, int size, const double[::1] steps,
    *, int n_fixed, int n_threads, double table_bytes, str way="quickest",
):
    """Search under each row of `labels`: class codes or graded positions, as the problem has.

    Returns each climb's error and each last cutoff; see `set_steps`. With no steps, the first are
    the lowest errors. `units` is as in `ShuffleScreen`, and `way` may force "alone" or "shared".
    """
    cdef _Trials trials = _Trials()
    cdef Job* job = &trials.job
    cdef const int[:, ::1] codes
    cdef const double[:, ::1] positions
    cdef int s, n_shuffles = len(labels)
    job.problem, job.size, job.n_fixed = problem.problem, size, n_fixed
    job.count = count_subsets(job.problem.n_features - n_fixed, size - n_fixed)
    job.n_steps, job.table_bytes = len(steps), table_bytes / n_threads
    job.steps = &steps[0] if job.n_steps else NULL
    job.parts = usual_parts(job.problem, &trials.arena)
    trials.trials = <Trial*> allocate(&trials.arena, n_shuffles * sizeof(Trial))
    trials.check_memory()
    trials.count = n_shuffles
    if job.problem.kind == CLASSES:
        codes, n_classes = labels, labels.max(axis=1) + 1
    else:
        positions = labels
    for s in range(n_shuffles):
        trial = trials.trials + s
        trial.question = problem.question
        if job.problem.kind == CLASSES:
            trial.question.codes, trial.question.n_classes = &codes[s, 0], n_classes[s]
        else:
            trial.question.positions = &positions[s, 0]
        start_toplist(&trial.best, 1, size, &trial.arena)

    job.most_seen = _most_seen(job, share_seconds(
        problem, size, job.count, np.max(units) + 1, 0 if way == "alone" else n_shuffles
    ))
    job.n_overruns = MOST_OVERRUNS if way == "shared" else 0
    trials.run_each(n_threads)
    if job.n_left:
        trials.share_walk(&units[0], n_threads)
    errors, cutoffs = np.empty((2, n_shuffles))
    for s in range(n_shuffles):
        errors[s] = trials.trials[s].climbed if job.n_steps else trials.trials[s].best.errors[0]
        cutoffs[s] = trials.trials[s].best.cutoff
    return errors, cutoffs
