"""Screen, then prove: one thread's way from subsets to the top list."""

from libc.math cimport INFINITY, NAN
from libc.string cimport memcmp, memcpy, memset

from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport allocate, should_stop
from simmap._kernels.search.enumerator cimport advance, seek, skip_ruled_out, start_enumerator
from simmap._kernels.search.exact cimport (
    scores_quickly,
    scores_without_pairs,
    start_scorer,
    subset_error,
)
from simmap._kernels.search.problem cimport ABSOLUTE, COSINE, PEARSON, SPEARMAN, error_scale
from simmap._kernels.search.rough_first cimport put_rough_first
from simmap._kernels.search.screen cimport BOUNDS_PADDING, Batch, rounded_up
from simmap._kernels.search.sorting cimport Keyed, sort_keyed
from simmap._kernels.search.toplist cimport offer


cdef enum:
    BATCH = 512  # subsets a call of a screen: enough to hide the call, few for a fresh cutoff
    MOST_WAITING = 2048  # survivors that are sorted together, so that the best are proved first
    FEW_LOOSE = 24  # proofs in vain, after which a pass of the general kernel costs less than more
    MANY_MISJUDGED = 256  # survivors proved poor: more than a lagging cutoff explains
    LOOSE_SHARE = 8  # with over one survivor in this many, their proofs cost more than they save
    GENERAL_BATCHES = 8  # before a loose screen is tried again, so that trying costs little
    RUNS_UNWATCHED = 64  # between looks at the clock, where the pruner leaves the screens nothing
    # From here on, scoring sorted norms in float64 beats the general kernel.
    MANY_ROWS = 1600

# A bound is loose if it lies this share of the errors' range below the error.
cdef double LOOSE_GAP = 0.02
# A survivor within this factor of the cutoff is a near tie, which no float32 screen could reject.
cdef double NEAR_TIE = 1.0001
# Just inside float32's range, 1e-38 to 3e38. A goal leaves room for sums over a tile of pairs.
cdef double SMALLEST_BOUND = 1e-36, LARGEST_BOUND = 1e37, LARGEST_GOAL = 1e30

cdef const void** cosine_pruner = bind("search.cosine_pruner")
cdef const void** cosine_sums = bind("search.cosine_sums")
cdef const void** sorted_norms = bind("search.sorted_norms")
cdef const void** coded_cosines = bind("search.coded_cosines")
cdef const void** coded_norms = bind("search.coded_norms")
cdef const void** graded_distances = bind("search.graded_distances")
cdef const void** general = bind("search.general")


cdef bint _prepare(Stage* stage, const void** screen, Plan* plan, Arena* arena) noexcept nogil:
    stage.tables = (<const Screen*> screen[0]).prepare(plan.problem, plan.size, arena)
    stage.screen = NULL if stage.tables == NULL else <Screen*> screen[0]
    return stage.screen != NULL


cdef void make_plan(
    Plan* plan, const Problem* problem, int size, int n_fixed, bint general_only, Arena* arena
) noexcept nogil:
    cdef double n = problem.n_samples, n_pairs = problem.n_pairs
    cdef bint is_linear = scores_without_pairs(problem), is_cosine = problem.metric == COSINE
    memset(plan, 0, sizeof(Plan))
    plan.problem, plan.scored, plan.size, plan.n_fixed = problem, problem, size, n_fixed
    plan.seconds_each = 30e-9 * n if is_linear else 2e-9 * n_pairs
    # The screens' margins assume more than one pair. Ranks have a screen of their own.
    if problem.n_pairs == 1 or problem.loss not in (ABSOLUTE, PEARSON):
        return
    if problem.loss == ABSOLUTE and problem.far * problem.unit > LARGEST_GOAL:
        return
    if general_only or not (is_linear and (is_cosine or n >= MANY_ROWS)):
        _prepare(&plan.general, general, plan, arena)
        plan.seconds_each = 50e-9 + 60e-12 * n_pairs
    if general_only:
        return
    plan.pruner_tables = (<const Pruner*> cosine_pruner[0]).prepare(problem, size, arena)
    plan.pruner = NULL if plan.pruner_tables == NULL else <Pruner*> cosine_pruner[0]
    # Each screen refuses what it does not know. The costs are fitted to timings under AVX-512.
    if _prepare(&plan.quick, cosine_sums, plan, arena):
        plan.seconds_each = 2e-9 + 15e-12 * n * size * (1 if problem.loss == ABSOLUTE else size)
    elif _prepare(&plan.quick, sorted_norms, plan, arena):
        plan.seconds_each = 300e-12 * n
    elif (
        _prepare(&plan.quick, coded_cosines, plan, arena)
        or _prepare(&plan.quick, coded_norms, plan, arena)
    ):
        plan.seconds_each = 40e-9 + 15e-12 * n_pairs
    elif _prepare(&plan.quick, graded_distances, plan, arena):
        plan.seconds_each /= 2
    plan.seconds_each /= put_rough_first(
        &plan.quick.screen, &plan.quick.tables, problem, size, arena
    )


cdef void start_worker(
    Worker* worker, const Plan* plan, TopList* best, Arena* arena
) noexcept nogil:
    cdef const Problem* problem = plan.problem
    cdef size_t subset_bytes = plan.size * sizeof(int)
    memset(worker, 0, sizeof(Worker))
    worker.plan, worker.best = plan, best
    start_enumerator(&worker.walk, problem.n_features, plan.size, plan.n_fixed, arena)
    start_scorer(&worker.scorer, plan.scored, plan.size, arena)
    worker.features = <int*> allocate(arena, subset_bytes)
    if plan.pruner != NULL:
        worker.pruner_scratch = plan.pruner.make_scratch(plan.pruner_tables, arena)
        worker.sifted = <Run*> allocate(arena, problem.n_features * sizeof(Run))
    if plan.quick.screen != NULL:
        worker.quick_scratch = plan.quick.screen.make_scratch(plan.quick.tables, arena)
    if plan.general.screen != NULL:
        worker.general_scratch = plan.general.screen.make_scratch(plan.general.tables, arena)
    worker.runs = <Run*> allocate(arena, BATCH * sizeof(Run))
    worker.prefixes = <int*> allocate(arena, BATCH * subset_bytes)
    worker.bounds = <float*> allocate(
        arena, (BATCH + problem.n_features + BOUNDS_PADDING) * sizeof(float)
    )
    worker.waiting = <Keyed*> allocate(arena, 2 * MOST_WAITING * sizeof(Keyed))
    worker.waiting_subsets = <int*> allocate(arena, MOST_WAITING * subset_bytes)


cdef inline float _screen_cutoff(const Worker* worker) noexcept nogil:
    cdef double cutoff = worker.best.cutoff * worker.plan.problem.unit
    return rounded_up(cutoff) + SMALLEST_BOUND if cutoff < LARGEST_BOUND else INFINITY


cdef void _bound(
    Worker* worker, bint quick, const Run* runs, int n_runs, int n_subsets, float* bounds
) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef const Stage* stage = &plan.quick if quick else &plan.general
    cdef const unsigned char* unscreenable = plan.problem.unscreenable
    cdef Batch batch = Batch(runs, n_runs, n_subsets, bounds, _screen_cutoff(worker), worker.watch)
    cdef bint is_unknown
    cdef int r, level, last
    if stage.screen != NULL:
        stage.screen.bound(
            stage.tables, worker.quick_scratch if quick else worker.general_scratch, &batch
        )
        if unscreenable == NULL:
            return
    for r in range(n_runs):
        is_unknown = stage.screen == NULL
        for level in range(plan.size - 1):
            is_unknown = is_unknown or unscreenable[runs[r].prefix[level]]
        for last in range(runs[r].first, runs[r].first + runs[r].count):
            if is_unknown or unscreenable[last]:
                bounds[0] = NAN
            bounds += 1


cdef double stage_bound(Worker* worker, bint quick, const int* subset) noexcept nogil:
    cdef Run run = Run(subset, subset[worker.plan.size - 1], 1)
    cdef float bounds[1 + BOUNDS_PADDING]
    _bound(worker, quick, &run, 1, 1, bounds)
    return bounds[0] / worker.plan.problem.unit


cdef inline const int* _waiting_subset(const Worker* worker, int place) noexcept nogil:
    return worker.waiting_subsets + <size_t> worker.waiting[place].payload * worker.plan.size


cdef inline double _sort_key(double bound) noexcept nogil:
    return min(bound, LARGEST_BOUND) if bound > 0 else 0


cdef void _refine_waiting(Worker* worker, int first) noexcept nogil:
    """Re-sort the hopeful ones from `first` on by the general kernel's bounds."""
    cdef Keyed* waiting = worker.waiting
    cdef float bounds[BATCH + BOUNDS_PADDING]
    cdef float cutoff = _screen_cutoff(worker)
    cdef int i, place = first, end = first, level = worker.plan.size - 1
    cdef const int* following
    cdef Run run
    while end < worker.n_waiting and waiting[end].key <= cutoff:
        waiting[end].key = waiting[end].payload
        end += 1
    worker.n_waiting = end
    # In order of arrival they fall into runs again, which the general kernel does much faster.
    sort_keyed(waiting + first, end - first, waiting + MOST_WAITING)
    while place < end and not should_stop(worker.watch):
        run = Run(_waiting_subset(worker, place), _waiting_subset(worker, place)[level], 1)
        while place + run.count < end and run.count < BATCH:
            following = _waiting_subset(worker, place + run.count)
            if following[level] != run.first + run.count:
                break
            if memcmp(following, run.prefix, level * sizeof(int)):
                break
            run.count += 1
        _bound(worker, False, &run, 1, run.count, bounds)
        for i in range(run.count):
            waiting[place + i].key = _sort_key(bounds[i])
            worker.n_misjudged += bounds[i] > cutoff
        place += run.count
    sort_keyed(waiting + first, end - first, waiting + MOST_WAITING)


cdef inline void _insert(int* ascending, int length, int feature) noexcept nogil:
    while length > 0 and ascending[length - 1] > feature:
        ascending[length] = ascending[length - 1]
        length -= 1
    ascending[length] = feature


cdef double _score(Worker* worker, const int* subset, double cutoff) noexcept nogil:
    # Sums run over the features in their own order, so the walk's order never changes an error.
    cdef const int* order = worker.plan.order
    cdef int level
    for level in range(worker.plan.size):
        _insert(worker.features, level, subset[level] if order == NULL else order[subset[level]])
    return subset_error(&worker.scorer, worker.features, cutoff, worker.watch)


cdef void _prove_waiting(Worker* worker) noexcept nogil:
    # The most promising go first. They lower the cutoff, and most of the rest then need no proof.
    cdef const Plan* plan = worker.plan
    cdef bint can_refine = plan.quick.screen != NULL and plan.general.screen != NULL
    cdef double wide = LOOSE_GAP * error_scale(plan.problem)
    cdef const int* subset
    cdef double error
    cdef bint is_misjudged
    cdef int place = 0, n_loose = 0
    sort_keyed(worker.waiting, worker.n_waiting, worker.waiting + MOST_WAITING)
    while place < worker.n_waiting and worker.waiting[place].key <= _screen_cutoff(worker):
        if should_stop(worker.watch):
            break
        if can_refine and n_loose > FEW_LOOSE and worker.best.count == worker.best.capacity:
            _refine_waiting(worker, place)
            can_refine = False
            continue
        subset, error = _waiting_subset(worker, place), NAN
        if can_refine and not scores_quickly(plan.problem):
            error = stage_bound(worker, False, subset)
        if not error > worker.best.cutoff:
            error = _score(worker, subset, worker.best.cutoff)
            worker.n_scored += 1
            if worker.watch == NULL or not worker.watch.stopped:
                offer(worker.best, worker.features, error)
        is_misjudged = error > NEAR_TIE * worker.best.cutoff
        worker.n_misjudged += is_misjudged
        n_loose += is_misjudged or error > worker.waiting[place].key / plan.problem.unit + wide
        place += 1
    worker.n_waiting = 0


cdef inline void _add_waiting(
    Worker* worker, const int* prefix, int last, double bound
) noexcept nogil:
    cdef int level = worker.plan.size - 1
    cdef int* subset = worker.waiting_subsets + <size_t> worker.n_waiting * worker.plan.size
    memcpy(subset, prefix, level * sizeof(int))
    _insert(subset, level, last)
    if worker.plan.problem.loss == SPEARMAN:
        # Its screen bins the float64 map, so it is the first half of scoring.
        bound = _score(worker, subset, -INFINITY)
        if bound > worker.best.cutoff:
            return
    worker.waiting[worker.n_waiting] = Keyed(_sort_key(bound), worker.n_waiting)
    worker.n_waiting += 1


cdef int _count_survivors(Worker* worker, bint quick) noexcept nogil:
    _bound(worker, quick, worker.runs, worker.n_runs, worker.n_batched, worker.bounds)
    cdef float cutoff = _screen_cutoff(worker)
    cdef int i, n_rejected = 0
    for i in range(worker.n_batched):
        n_rejected += worker.bounds[i] > cutoff
    return worker.n_batched - n_rejected


cdef int _bound_batch(Worker* worker) noexcept nogil:
    """Bound the batch with the screen that pays, and return how many survive."""
    cdef int n_survivors
    if worker.plan.quick.screen == NULL:
        return _count_survivors(worker, False)
    if worker.n_general_batches == 0:
        n_survivors = _count_survivors(worker, True)
        # Survivors are no sign of a loose bound until many have proved poor: the cutoff may lag.
        if worker.plan.general.screen == NULL or worker.n_misjudged < MANY_MISJUDGED:
            return n_survivors
        if n_survivors <= worker.n_batched // LOOSE_SHARE:
            return n_survivors
        worker.n_general_batches = GENERAL_BATCHES
        # Few survive the general kernel, so the cutoff would otherwise lag for long.
        _prove_waiting(worker)
    worker.n_general_batches -= 1
    return _count_survivors(worker, False)


cdef void _screen_batch(Worker* worker) noexcept nogil:
    cdef const float* bounds = worker.bounds
    cdef const Run* run
    cdef int r, i
    cdef float cutoff
    if worker.n_runs and not should_stop(worker.watch) and _bound_batch(worker):
        cutoff = _screen_cutoff(worker)
        for r in range(worker.n_runs):
            run = worker.runs + r
            for i in range(run.count):
                if not bounds[i] > cutoff:
                    _add_waiting(worker, run.prefix, run.first + i, bounds[i])
                    if worker.n_waiting == MOST_WAITING:
                        _prove_waiting(worker)
                        cutoff = _screen_cutoff(worker)
            bounds += run.count
    worker.n_runs = worker.n_batched = 0


cdef inline void _add_run(Worker* worker, const int* prefix, int first, int count) noexcept nogil:
    cdef int level
    cdef int* copy = worker.prefixes + worker.n_runs * worker.plan.size
    for level in range(worker.plan.size - 1):
        copy[level] = prefix[level]
    worker.runs[worker.n_runs] = Run(copy, first, count)
    worker.n_runs += 1
    worker.n_batched += count
    if worker.n_batched >= BATCH:
        _screen_batch(worker)


cdef inline void _sift_run(Worker* worker, Run run, bint is_open) noexcept nogil:
    cdef int r
    if worker.plan.pruner == NULL:
        worker.n_seen += run.count
        _add_run(worker, run.prefix, run.first, run.count)
        return
    for r in range(worker.plan.pruner.sift(
        worker.pruner_scratch, &run, is_open, worker.best.cutoff, worker.sifted, &worker.n_seen
    )):
        _add_run(worker, run.prefix, worker.sifted[r].first, worker.sifted[r].count)


cdef int64_t scan_ranks(Worker* worker, int64_t start, int64_t stop) noexcept nogil:
    cdef const Plan* plan = worker.plan
    cdef Enumerator* walk = &worker.walk
    cdef int first, level = 0, n_runs = 0
    if start >= stop:
        return stop
    seek(walk, start)
    while walk.rank < stop and not (worker.watch != NULL and worker.watch.stopped):
        if worker.best.cutoff < 0:
            return walk.count
        if plan.has_table and not skip_ruled_out(
            walk, level, stop, plan.pruner.next_open, worker.pruner_scratch
        ):
            stop = walk.rank
            break
        first = walk.subset[walk.size - 1]
        _sift_run(
            worker, Run(walk.subset, first, min(walk.n_features - first, stop - walk.rank)),
            plan.has_table,
        )
        level = advance(walk, walk.size - 2)
        n_runs += 1
        if level < 0 or (n_runs % RUNS_UNWATCHED == 0 and should_stop(worker.watch)):
            break
    _screen_batch(worker)
    return stop


cdef void scan_extensions(Worker* worker, const int* prefix) noexcept nogil:
    cdef int level, end, first = 0, length = worker.plan.size - 1
    for level in range(length + 1):
        end = prefix[level] if level < length else worker.plan.problem.n_features
        if first < end:
            _sift_run(worker, Run(prefix, first, end - first), False)
        first = end + 1
    _screen_batch(worker)


cdef void finish(Worker* worker) noexcept nogil:
    _prove_waiting(worker)
