"""The search kernels as Python objects, and the threads that share a search."""

import numpy as np

from simmap._core.metrics import LOSSES, METRICS

from cpython.pythread cimport WAIT_LOCK, PyThread_acquire_lock, PyThread_release_lock
from cython.parallel cimport prange
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport (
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
from simmap._kernels.search.problem cimport CLASSES, GRADED, MATRIX, Question, create_problem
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
from simmap._kernels.search.toplist cimport TopList, end_toplist, offer, read_toplist, start_toplist

cdef double CHUNK_SECONDS = 300e-6
cdef double SECONDS_WORTH_A_THREAD = 100e-6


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
# whenever they stop taking, the work done is exactly the items before `next`.
cdef struct Job:
    int64_t next
    int64_t stop
    int64_t chunk
    double deadline
    const int* prefixes  # if given the items are prefixes, and otherwise ranks
    int n_working
    Watch watch


cdef void _count_workers(Job* job, TopList* best, int change) noexcept nogil:
    PyThread_acquire_lock(best.lock, WAIT_LOCK)
    job.n_working += change
    PyThread_release_lock(best.lock)


cdef void _work(Job* job, Worker* worker, bint leads) noexcept nogil:
    cdef int64_t item, start, stop
    worker.watch = &job.watch
    _count_workers(job, worker.best, 1)
    while not job.watch.stopped:
        PyThread_acquire_lock(worker.best.lock, WAIT_LOCK)
        start = job.next
        stop = job.next = min(start + job.chunk, job.stop)
        PyThread_release_lock(worker.best.lock)
        if job.prefixes == NULL:
            scan_ranks(worker, start, stop)
        else:
            for item in range(start, stop):
                scan_extensions(worker, job.prefixes + item * (worker.plan.size - 1))
        if stop == job.stop or seconds_now() >= job.deadline:
            break
    finish(worker)
    worker.watch = NULL
    _count_workers(job, worker.best, -1)
    # Only the leading thread can hear Ctrl-C, so it listens until the others are done.
    while leads and job.n_working and not should_stop(&job.watch):
        pass


cdef class SubsetScan(BestSubsets):
    """A top list that searches: subsets of `size` features, which hold the first `n_fixed`."""

    cdef SearchProblem owner
    cdef Plan plan
    cdef Worker** workers
    cdef int n_threads, n_started

    def __init__(
        self, SearchProblem problem, int size, *, int top, int n_fixed, int n_threads,
        bint general_only=False,
    ):
        super().__init__(top, size)
        self.owner, self.n_threads = problem, n_threads
        self.workers = <Worker**> allocate(&self.arena, n_threads * sizeof(Worker*))
        with nogil:
            make_plan(&self.plan, self.owner.problem, size, n_fixed, general_only, &self.arena)
        self.start_workers(1)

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

    def scan(self, int64_t start, int64_t stop, double seconds=INFINITY):
        """Search from rank `start` for about `seconds`, and return the first rank not searched."""
        cdef Job job
        job.next, job.stop, job.chunk = start, stop, self.chunk_size(stop - start)
        job.deadline, job.prefixes = seconds_now() + seconds, NULL
        self.run(&job, self.plan.seconds_each)
        return job.next

    def extend(self, const int[:, ::1] prefixes):
        """Search each ascending prefix with every other feature as the last."""
        cdef Job job
        cdef int nothing = 0
        job.next, job.stop, job.chunk, job.deadline = 0, prefixes.shape[0], 1, INFINITY
        job.prefixes = &prefixes[0, 0] if prefixes.size else &nothing
        self.run(&job, self.plan.seconds_each * self.plan.problem.n_features)

    def bounds(self, const int[:, ::1] subsets, *, bint quick):
        """The quick screen's or the general kernel's lower bounds; NaN where there is none."""
        return np.array(
            [stage_bound(self.workers[0], quick, &subsets[i, 0]) for i in range(subsets.shape[0])]
        )

    @property
    def work(self):
        """Per thread: subsets screened, passed by the screen in vain, and scored in float64."""
        cdef Worker** workers = self.workers
        return [
            (workers[i].n_screened, workers[i].n_misjudged, workers[i].n_scored)
            for i in range(self.n_started)
        ]
