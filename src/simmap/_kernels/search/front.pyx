"""The search kernels as Python objects, and the threads that share a search."""

import numpy as np

from simmap._core.metrics import LOSSES, METRICS

from cpython.pythread cimport WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock
from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport (
    Arena,
    Watch,
    allocate,
    end_watch,
    release,
    seconds_now,
    should_stop,
    start_watch,
)
from simmap._kernels.search.exact cimport (
    can_score, scores_without_pairs, start_scorer, subset_error
)
from simmap._kernels.search.ordering cimport strongest_first, usual_parts
from simmap._kernels.search.problem cimport CLASSES, GRADED, MATRIX, Question, create_problem
from simmap._kernels.search.pruning cimport (
    MOST_TABLE_BYTES, build_table, climb, make_ordered_plan, probe, table_pays
)
from simmap._kernels.search.scan cimport (
    Plan,
    Worker,
    finish,
    make_plan,
    scan_extensions,
    scan_ranks,
    stage_bound,
    start_worker,
)
from simmap._kernels.search.scorer cimport Scorer
from simmap._kernels.search.toplist cimport (
    TopList, end_toplist, offer, read_toplist, set_steps, start_toplist
)

cdef double CHUNK_SECONDS = 300e-6
cdef double SECONDS_WORTH_A_THREAD = 100e-6
# A chunk grows where most is ruled out, but must stay short if it then meets a part where none is.
cdef int MOST_CHUNK_GROWTH = 32
# A table is made anew when the cutoff has fallen by this share, but only after searching for this
# many times as long as it took to make.
cdef double NOTABLE_FALL = 1e-3, SEARCH_PER_TABLE = 8, FIRST_REVIEW_SECONDS = 5e-3

TABLE_BYTES_LIMIT = MOST_TABLE_BYTES


cdef class _Owner:
    def __dealloc__(self):
        release(&self.arena)

    cdef int check_memory(self) except -1:
        if self.arena.failed:
            raise MemoryError("There is not enough memory for this search.")
        return 0


cdef class SearchProblem(_Owner):
    """Scaled rows and a target: class `codes`, graded `positions` with a `shape`, or a `matrix`."""

    def __init__(
        self, const double[:, ::1] rows, str metric, str loss, double far, *,
        const int[::1] codes=None, bint balance=False,
        const double[::1] positions=None, shape=(0, 0, 0), matrix=None,
    ):
        cdef Question question
        question.rows = &rows[0, 0]
        question.n_samples, question.n_features = rows.shape[0], rows.shape[1]
        question.metric, question.loss = METRICS[metric].code, LOSSES.index(loss)
        question.far, question.balance, question.matrix = far, balance, NULL
        question.offset, question.lower, question.higher = shape
        if codes is not None:
            question.kind, question.codes = CLASSES, &codes[0]
            question.n_classes = np.max(codes) + 1
        elif positions is not None:
            question.kind, question.positions = GRADED, &positions[0]
        else:
            self.matrix = matrix
            question.kind, question.matrix = MATRIX, &self.matrix[0, 0]
        self.question = question
        if not can_score(&question):
            raise NotImplementedError(f"No search kernel knows {metric!r} with the {loss} loss.")
        cdef Watch watch = start_watch()
        with nogil:
            self.problem = create_problem(&question, &self.arena, &watch)
        end_watch(&watch)
        self.check_memory()

    @property
    def scores_every_pair(self):
        """Otherwise an error takes time linear in the rows."""
        return not scores_without_pairs(self.problem)

    def strongest_first(self, int n_fixed):
        """The features in the order in which a walk rules most out."""
        cdef _Owner room = _Owner()
        cdef const float* parts = usual_parts(self.problem, &room.arena)
        cdef const int* order = strongest_first(self.problem, parts, n_fixed, &room.arena)
        room.check_memory()
        return np.array([order[place] for place in range(self.problem.n_features)], np.intc)

    def errors(self, const int[:, ::1] subsets, double cutoff=INFINITY):
        """Each subset's error; above `cutoff`, perhaps only a lower bound that is above it too."""
        cdef _Owner room = _Owner()
        cdef Scorer scorer
        cdef Watch watch = start_watch()
        cdef Py_ssize_t i
        result = np.empty(len(subsets))
        cdef double[::1] errors = result
        start_scorer(&scorer, self.problem, subsets.shape[1], &room.arena)
        room.check_memory()
        with nogil:
            for i in range(subsets.shape[0]):
                if should_stop(&watch):
                    break
                errors[i] = subset_error(&scorer, &subsets[i, 0], cutoff, &watch)
        end_watch(&watch)
        return result


cdef class BestSubsets(_Owner):
    """The `top` best distinct subsets among those offered."""

    cdef TopList best

    def __init__(self, int top, int size):
        start_toplist(&self.best, top, size, &self.arena)
        self.check_memory()

    def __dealloc__(self):
        end_toplist(&self.best)

    def offer(self, const int[:, ::1] subsets, const double[::1] errors):
        for i in range(subsets.shape[0]):
            offer(&self.best, &subsets[i, 0], errors[i])

    def read(self):
        """The subsets and their errors, best first."""
        subsets = np.empty((self.best.count, self.best.size), np.intc)
        errors = np.empty(self.best.count)
        cdef int[:, ::1] subsets_view = subsets
        cdef double[::1] errors_view = errors
        if self.best.count:
            read_toplist(&self.best, &subsets_view[0, 0], &errors_view[0])
        return subsets, errors


# Threads take the items next .. stop - 1 in chunks, in order, and finish each chunk they take. So
# whenever they stop taking, the work done is exactly the items before `next`. A thread that has
# ruled out ranks past its own chunk moves `next` beyond them.
cdef struct Job:
    int64_t next
    int64_t stop
    int64_t chunk
    int64_t longest_chunk
    double deadline
    const int* prefixes  # if given the items are prefixes, and otherwise ranks
    int n_working
    Watch watch


cdef void _count_workers(Job* job, TopList* best, int change) noexcept nogil:
    PyThread_acquire_lock(best.lock, WAIT_LOCK)
    job.n_working += change
    PyThread_release_lock(best.lock)


cdef void _work(Job* job, Worker* worker, bint leads) noexcept nogil:
    cdef int64_t item, start, stop, reached = 0
    cdef double before, now = seconds_now()
    cdef bint is_late = False
    worker.watch = &job.watch
    _count_workers(job, worker.best, 1)
    while not job.watch.stopped:
        worker.chunk = min(max(worker.chunk, job.chunk), job.longest_chunk)
        PyThread_acquire_lock(worker.best.lock, WAIT_LOCK)
        start = min(max(job.next, reached), job.stop)
        stop = job.next = start if is_late else min(start + worker.chunk, job.stop)
        PyThread_release_lock(worker.best.lock)
        if start == stop:
            break
        if job.prefixes == NULL:
            reached = scan_ranks(worker, start, stop)
        else:
            for item in range(start, stop):
                scan_extensions(worker, job.prefixes + item * (worker.plan.size - 1))
        before, now = now, seconds_now()
        worker.chunk = worker.chunk * 2 if now - before < CHUNK_SECONDS / 2 else worker.chunk // 2
        is_late = now >= job.deadline
    finish(worker)
    worker.watch = NULL
    _count_workers(job, worker.best, -1)
    # Only the leading thread can hear Ctrl-C, so it listens until the others are done.
    while leads and job.n_working and not should_stop(&job.watch):
        pass


cdef class SubsetScan(BestSubsets):
    """A top list that searches: subsets of `size` features, which hold the first `n_fixed`.

    Ranks and prefixes count the features in `order`. A table of pairs may take `table_bytes`.
    `beside` is a scan of the same subsets whose tables are borrowed; it must scan no more.
    """

    cdef object owners
    cdef Plan plan
    cdef Worker** workers
    cdef int n_threads, n_started
    cdef Arena table
    cdef double table_bytes, table_cutoff, review_seconds, next_review
    cdef readonly double table_seconds

    def __init__(
        self, SearchProblem problem, int size, *, int top, int n_fixed, int n_threads,
        const int[::1] order=None, double table_bytes=0, SubsetScan beside=None,
        bint general_only=False,
    ):
        super().__init__(top, size)
        self.owners, self.n_threads = [problem, order, beside], n_threads
        self.table_bytes, self.table_cutoff = table_bytes * (beside is None), INFINITY
        self.review_seconds = FIRST_REVIEW_SECONDS
        self.workers = <Worker**> allocate(&self.arena, n_threads * sizeof(Worker*))
        cdef const int* features = NULL
        if order is not None:
            features = &order[0]
        with nogil:
            if beside is not None:
                self.plan = beside.plan
            elif features == NULL:
                make_plan(&self.plan, problem.problem, size, n_fixed, general_only, &self.arena)
            else:
                make_ordered_plan(&self.plan, problem.problem, size, n_fixed, features, &self.arena)
        self.start_workers(1)

    def __dealloc__(self):
        release(&self.table)

    cdef int start_workers(self, int n_wanted) except -1:
        while self.n_started < n_wanted and not self.arena.failed:
            worker = <Worker*> allocate(&self.arena, sizeof(Worker))
            if worker != NULL:
                start_worker(worker, &self.plan, &self.best, &self.arena)
                self.workers[self.n_started] = worker
                self.n_started += 1
        return self.check_memory()

    cdef int run(self, Job* job, double seconds_each) except -1:
        cdef double seconds = (job.stop - job.next) * seconds_each
        cdef int thread, n_threads = <int> min(self.n_threads, 1 + seconds / SECONDS_WORTH_A_THREAD)
        cdef Worker** workers = self.workers
        self.start_workers(n_threads)
        job.watch, job.n_working = start_watch(), 0
        for thread in prange(n_threads, nogil=True, num_threads=n_threads, schedule="static"):
            _work(job, workers[thread], thread == 0)
        return end_watch(&job.watch)

    def chunk_size(self, int64_t n_ranks):
        """How many of these ranks a thread takes at a time."""
        cdef double brief = max(CHUNK_SECONDS / self.plan.seconds_each, 32.0)
        return <int64_t> min(brief, 1 + n_ranks / (32.0 * self.n_threads))

    def climb(self, const int[::1] order):
        """List good subsets, found by swapping features from the first ones in `order`."""
        cdef Watch watch = start_watch()
        cdef Worker* worker = self.workers[0]
        worker.watch = &watch
        with nogil:
            climb(worker, &order[0])
        worker.watch = NULL
        self.arena.failed |= worker.has_failed
        end_watch(&watch)
        self.check_memory()

    def seek_only(self, const double[::1] steps):
        """Only learn which of these descending errors are reached; `cutoff` then tells."""
        self.owners.append(steps)
        set_steps(&self.best, &steps[0], len(steps))

    def table_pays(self, int64_t n_ranks):
        return table_pays(&self.plan, n_ranks, self.table_bytes)

    def update_table(self):
        """Make a table of pairs for the cutoff, unless the one there is does nearly as well."""
        cdef Watch watch = start_watch()
        cdef double start = seconds_now(), cutoff = self.best.cutoff
        if 0 <= cutoff < self.table_cutoff * (1 - NOTABLE_FALL) and self.plan.pruner != NULL:
            with nogil:
                build_table(&self.plan, cutoff, self.n_threads, &watch, &self.table)
            end_watch(&watch)
            self.table_cutoff, self.table_seconds = cutoff, seconds_now() - start
        self.review_seconds = max(2 * self.review_seconds, SEARCH_PER_TABLE * self.table_seconds)
        self.next_review = seconds_now() + self.review_seconds

    def scan(self, int64_t start, int64_t stop, double seconds=INFINITY):
        """Search from rank `start` for about `seconds`, and return the first rank not searched."""
        cdef Job job
        cdef double deadline = seconds_now() + seconds
        job.next, job.stop, job.prefixes = start, stop, NULL
        while True:
            job.deadline = deadline
            if self.table_pays(stop - job.next):
                if seconds_now() >= self.next_review:
                    self.update_table()
                job.deadline = min(deadline, self.next_review)
            job.chunk = self.chunk_size(stop - job.next)
            job.longest_chunk = job.chunk * (MOST_CHUNK_GROWTH if self.plan.has_table else 1)
            self.run(&job, self.plan.seconds_each)
            if job.next == stop or seconds_now() >= deadline:
                return job.next

    def extend(self, const int[:, ::1] prefixes):
        """Search each ascending prefix with every other feature as the last."""
        cdef Job job
        cdef int nothing = 0
        job.next, job.stop, job.deadline = 0, prefixes.shape[0], INFINITY
        job.chunk = job.longest_chunk = 1
        job.prefixes = &prefixes[0, 0] if prefixes.size else &nothing
        self.run(&job, self.plan.seconds_each * self.plan.problem.n_features)

    def probe(self, const double[:, ::1] chances):
        """For each row of random numbers, a rank and a guess at one thread's time for all ranks."""
        cdef Watch watch = start_watch()
        cdef Worker* worker = self.workers[0]
        cdef Py_ssize_t i
        found = np.zeros(len(chances), np.int64), np.zeros(len(chances))
        cdef int64_t[::1] ranks = found[0]
        cdef double[::1] seconds = found[1]
        worker.watch = &watch
        with nogil:
            for i in range(chances.shape[0] if self.plan.has_table else 0):
                seconds[i] = probe(worker, &chances[i, 0], &ranks[i])
        worker.watch = NULL
        end_watch(&watch)
        return found

    @property
    def has_table(self):
        return self.plan.has_table

    @property
    def cutoff(self):
        return self.best.cutoff

    def bounds(self, const int[:, ::1] subsets, *, bint quick):
        """The quick screen's or the general kernel's lower bounds; NaN where there is none."""
        return np.array(
            [stage_bound(self.workers[0], quick, &subsets[i, 0]) for i in range(subsets.shape[0])]
        )

    @property
    def work(self):
        """Per thread: subsets seen, passed by the screen in vain, and scored in float64."""
        cdef Worker** workers = self.workers
        return [
            (workers[i].n_seen, workers[i].n_misjudged, workers[i].n_scored)
            for i in range(self.n_started)
        ]
