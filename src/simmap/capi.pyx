"""The public Cython interface: argument checks in front of the kernels. capi.pxd documents it."""

from simmap._core import features
from simmap import targets
from simmap._kernels import runtime

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX
from libc.string cimport memset

cimport simmap._kernels.clusters.loops as loops
cimport simmap._kernels.pairwise.maps as maps
cimport simmap._kernels.pairwise.types as types
cimport simmap._kernels.search.enumerator as walks
cimport simmap._kernels.search.exact as exact
cimport simmap._kernels.search.problem as problems
cimport simmap._kernels.search.pruning as pruning
cimport simmap._kernels.search.scan as scan
cimport simmap._kernels.search.scorer as scorers
cimport simmap._kernels.search.toplist as toplist
from simmap._kernels.clusters.job cimport Job
from simmap._kernels.runtime cimport Arena, allocate, release


cdef struct OwnedEnumerator:
    Arena arena
    walks.Enumerator walk
    walks.SubsetSums sums
    bint with_dot_products

cdef struct OwnedObjective:
    Arena arena
    const problems.Problem* problem

cdef double LARGEST = features.LARGEST_VALUE
cdef int MAX_THREADS = runtime.MAX_THREADS
# Past this, a size in bytes could overflow before the allocation fails.
cdef double MOST_CELLS = 2.0 ** 56
cdef double SHAPE_TERMS[4][3]
SHAPE_TERMS = list(targets.SHAPES.values())


cdef bint _within(const double* values, Py_ssize_t count, double low, double high) noexcept nogil:
    cdef Py_ssize_t i, n_inside = 0
    for i in range(count if values != NULL else 0):
        n_inside += (low <= values[i]) & (values[i] <= high)
    return n_inside == count


cdef bint _is_table(const double* X, Py_ssize_t n_samples, Py_ssize_t n_features) noexcept nogil:
    return (
        1 <= n_samples <= INT_MAX
        and 1 <= n_features <= INT_MAX
        and _within(X, n_samples * n_features, -LARGEST, LARGEST)
    )


cdef bint _are_samples(
    const Py_ssize_t* positions, Py_ssize_t count, Py_ssize_t n_samples
) noexcept nogil:
    cdef Py_ssize_t i
    if positions == NULL or count < 1:
        return False
    for i in range(count):
        if not 0 <= positions[i] < n_samples:
            return False
    return True


cdef Status _close(Arena* arena) noexcept nogil:
    release(arena)
    return OUT_OF_MEMORY if arena.failed else OK


cdef void _free_owner(const Arena* owned) noexcept nogil:
    # A handle begins with the arena that it lives in.
    cdef Arena arena
    if owned != NULL:
        arena = owned[0]
        release(&arena)


cdef Status pairwise(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, int n_threads,
    double* out,
) noexcept nogil:
    cdef Py_ssize_t i
    if not 1 <= n_samples <= INT_MAX:
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef Py_ssize_t* rows = <Py_ssize_t*> allocate(&arena, n_samples * sizeof(Py_ssize_t))
    if rows == NULL:
        return OUT_OF_MEMORY
    for i in range(n_samples):
        rows[i] = i
    status = pairwise_block(
        X, n_samples, n_features, metric, rows, n_samples, rows, n_samples, n_threads, out
    )
    release(&arena)
    return status


cdef Status pairwise_block(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric,
    const Py_ssize_t* rows, Py_ssize_t n_rows, const Py_ssize_t* columns, Py_ssize_t n_columns,
    int n_threads, double* out,
) noexcept nogil:
    if not (
        _is_table(X, n_samples, n_features)
        and COSINE <= metric <= EUCLIDEAN
        and _are_samples(rows, n_rows, n_samples)
        and _are_samples(columns, n_columns, n_samples)
        and 1 <= n_threads <= MAX_THREADS
        and out != NULL
    ):
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef double* norms = <double*> allocate(&arena, n_samples * sizeof(double))
    if norms == NULL:
        return OUT_OF_MEMORY
    maps.compute_norms(X, n_samples, n_features, norms)
    cdef types.Samples samples = types.Samples(<types.Metric> metric, X, norms, n_features)
    cdef types.Block block = types.Block(rows, columns, n_rows, n_columns, out, n_columns)
    status = maps.fill_block(&samples, block, n_threads, NULL)
    release(&arena)
    return <Status> status


cdef int64_t count_subsets(int n_features, int size) noexcept nogil:
    return walks.count_subsets(n_features, size)


cdef Status enumerator_create(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, int size,
    bint with_dot_products, Enumerator** out,
) noexcept nogil:
    if out == NULL:
        return BAD_ARGUMENT
    out[0] = NULL
    if not _is_table(X, n_samples, n_features) or size < 1 or count_subsets(n_features, size) < 1:
        return BAD_ARGUMENT
    with_dot_products = with_dot_products != 0
    if with_dot_products and <double> size * n_samples * n_samples > MOST_CELLS:
        return OUT_OF_MEMORY
    cdef Arena arena = Arena(NULL, False)
    cdef OwnedEnumerator* own = <OwnedEnumerator*> allocate(&arena, sizeof(OwnedEnumerator))
    if own != NULL:
        walks.start_enumerator(&own.walk, n_features, size, 0, &arena)
        walks.start_sums(&own.sums, X, n_samples, n_features, size, with_dot_products, &arena)
    if arena.failed:
        return _close(&arena)
    own.arena, own.with_dot_products = arena, with_dot_products
    out[0] = <Enumerator*> own
    return OK


cdef inline walks.Enumerator* _walk(Enumerator* enumerator) noexcept nogil:
    return &(<OwnedEnumerator*> enumerator).walk


cdef Status enumerator_seek(Enumerator* enumerator, int64_t rank) noexcept nogil:
    if enumerator == NULL or not 0 <= rank < _walk(enumerator).count:
        return BAD_ARGUMENT
    walks.seek(_walk(enumerator), rank)
    return OK


cdef bint enumerator_step(Enumerator* enumerator) noexcept nogil:
    return enumerator != NULL and walks.step(_walk(enumerator))


cdef int64_t enumerator_rank(Enumerator* enumerator) noexcept nogil:
    return -1 if enumerator == NULL else _walk(enumerator).rank


cdef const int* enumerator_subset(Enumerator* enumerator) noexcept nogil:
    return NULL if enumerator == NULL else _walk(enumerator).subset


cdef const double* enumerator_squared_norms(Enumerator* enumerator) noexcept nogil:
    cdef OwnedEnumerator* own = <OwnedEnumerator*> enumerator
    return NULL if own == NULL else walks.update_sums(&own.sums, own.walk.subset)


cdef const double* enumerator_dot_products(Enumerator* enumerator) noexcept nogil:
    cdef OwnedEnumerator* own = <OwnedEnumerator*> enumerator
    if own == NULL or not own.with_dot_products:
        return NULL
    return enumerator_squared_norms(enumerator) + own.sums.n_samples


cdef void enumerator_free(Enumerator* enumerator) noexcept nogil:
    _free_owner(<Arena*> enumerator)


cdef bint _start_question(
    problems.Question* question, const double* X, Py_ssize_t n_samples, Py_ssize_t n_features,
    Metric metric, Loss loss, double far, Objective** out,
) noexcept nogil:
    """Fill in what all targets share; False if any of it is unusable."""
    if out != NULL:
        out[0] = NULL
    memset(question, 0, sizeof(problems.Question))
    question.rows, question.n_samples, question.n_features = X, n_samples, n_features
    question.metric, question.loss = <problems.Metric> metric, <problems.Loss> loss
    question.far = far
    return (
        out != NULL
        and n_samples >= 2
        and _is_table(X, n_samples, n_features)
        and exact.can_score(question)
        and (loss != SPEARMAN or n_samples * (n_samples - 1) // 2 <= <int64_t> UINT32_MAX)
        and 1 / LARGEST <= far <= LARGEST
    )


cdef Status _create_objective(const problems.Question* question, Objective** out) noexcept nogil:
    cdef Arena arena = Arena(NULL, False)
    cdef OwnedObjective* own = <OwnedObjective*> allocate(&arena, sizeof(OwnedObjective))
    cdef const problems.Problem* problem = problems.create_problem(question, &arena, NULL)
    if arena.failed:
        return _close(&arena)
    # A constant target leaves only rounding in its spread. A lone pair does not count as constant.
    if problem.n_pairs > 1 and not problem.target_sd > 1e-12 * problem.target_max:
        release(&arena)
        return BAD_ARGUMENT
    own[0] = OwnedObjective(arena, problem)
    out[0] = <Objective*> own
    return OK


cdef Status objective_for_classes(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const int* codes, bint balance, Objective** out,
) noexcept nogil:
    cdef problems.Question question
    cdef Arena arena = Arena(NULL, False)
    cdef int highest = 0
    cdef Py_ssize_t i
    if not _start_question(&question, X, n_samples, n_features, metric, loss, far, out):
        return BAD_ARGUMENT
    if codes == NULL:
        return BAD_ARGUMENT
    for i in range(n_samples):
        if not 0 <= codes[i] < n_samples:
            return BAD_ARGUMENT
        highest = max(highest, codes[i])
    cdef char* seen = <char*> allocate(&arena, n_samples)
    if seen == NULL:
        return OUT_OF_MEMORY
    for i in range(n_samples):
        question.n_classes += not seen[codes[i]]
        seen[codes[i]] = True
    release(&arena)
    if question.n_classes != highest + 1 or not 1 < question.n_classes < max(n_samples, 3):
        return BAD_ARGUMENT
    question.kind, question.codes, question.balance = problems.CLASSES, codes, balance
    return _create_objective(&question, out)


cdef Status objective_for_scores(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const double* positions, Shape shape, Objective** out,
) noexcept nogil:
    cdef problems.Question question
    if not (
        _start_question(&question, X, n_samples, n_features, metric, loss, far, out)
        and _within(positions, n_samples, 0, 1)
        and (n_samples > 2 or positions[0] != positions[1])
        and DISTANCE <= shape <= CONVERGING_SHARP
    ):
        return BAD_ARGUMENT
    cdef const double* terms = SHAPE_TERMS[<int> shape]
    question.kind, question.positions = problems.GRADED, positions
    question.offset, question.lower, question.higher = terms[0], terms[1], terms[2]
    return _create_objective(&question, out)


cdef Status objective_for_matrix(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Metric metric, Loss loss,
    double far, const double* target, Objective** out,
) noexcept nogil:
    cdef problems.Question question
    cdef Py_ssize_t i, j
    if not (
        _start_question(&question, X, n_samples, n_features, metric, loss, far, out)
        and _within(target, n_samples * n_samples, 0, 1)
        and (n_samples > 2 or target[1] > 0)
    ):
        return BAD_ARGUMENT
    for i in range(n_samples):
        for j in range(i):
            if target[i * n_samples + j] != target[j * n_samples + i]:
                return BAD_ARGUMENT
    question.kind, question.matrix = problems.MATRIX, target
    return _create_objective(&question, out)


cdef void objective_free(Objective* objective) noexcept nogil:
    _free_owner(<Arena*> objective)


cdef const problems.Problem* _problem(const Objective* objective, int size) noexcept nogil:
    """NULL unless the objective has subsets of this size."""
    cdef const OwnedObjective* own = <const OwnedObjective*> objective
    return own.problem if own != NULL and 1 <= size <= own.problem.n_features else NULL


cdef Status subset_errors(
    const Objective* objective, const int* subsets, Py_ssize_t n_subsets, int size, double* errors
) noexcept nogil:
    cdef const problems.Problem* problem = _problem(objective, size)
    cdef Py_ssize_t i
    if problem == NULL or subsets == NULL or n_subsets < 0 or errors == NULL:
        return BAD_ARGUMENT
    for i in range(n_subsets * size):
        if not (subsets[i - 1] if i % size else -1) < subsets[i] < problem.n_features:
            return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef scorers.Scorer scorer
    exact.start_scorer(&scorer, problem, size, &arena)
    for i in range(0 if arena.failed else n_subsets):
        errors[i] = exact.subset_error(&scorer, subsets + i * size, INFINITY, NULL)
    return _close(&arena)


cdef Status search_ranks(
    const Objective* objective, int size, int64_t start, int64_t stop, int top,
    int* subsets, double* errors,
) noexcept nogil:
    cdef const problems.Problem* problem = _problem(objective, size)
    if problem == NULL or top < 1 or subsets == NULL or errors == NULL:
        return BAD_ARGUMENT
    if not 0 <= start <= stop <= count_subsets(problem.n_features, size):
        return BAD_ARGUMENT
    cdef Arena arena = Arena(NULL, False)
    cdef toplist.TopList best
    cdef scan.Plan plan
    cdef scan.Worker worker
    toplist.start_toplist(&best, min(top, stop - start), size, &arena)
    if not arena.failed:
        scan.make_plan(&plan, problem, size, 0, False, &arena)
    if not arena.failed:
        scan.start_worker(&worker, &plan, &best, &arena)
    if not arena.failed:
        pruning.search_range(&plan, &worker, start, stop)
        toplist.read_toplist(&best, subsets, errors)
    toplist.end_toplist(&best)
    return _close(&arena)


cdef bint _start_job(
    Job* job, const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, int n_threads
) noexcept nogil:
    memset(job, 0, sizeof(Job))
    job.rows, job.n_rows, job.n_features, job.n_threads = X, n_samples, n_features, n_threads
    return n_threads <= MAX_THREADS and _is_table(X, n_samples, n_features)


cdef Status gla(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Py_ssize_t n_clusters,
    Py_ssize_t max_iter, int n_threads, double* centroids, int32_t* labels, double* sse,
) noexcept nogil:
    cdef Job job
    cdef loops.Solution solution = loops.Solution(n_clusters, centroids, labels, 0, 0)
    if not _start_job(&job, X, n_samples, n_features, n_threads):
        return BAD_ARGUMENT
    if not _is_table(centroids, n_clusters, n_features) or labels == NULL or sse == NULL:
        return BAD_ARGUMENT
    status = loops.gla(&job, max_iter, &solution)
    sse[0] = solution.sse
    return <Status> status


cdef Status random_swap(
    const double* X, Py_ssize_t n_samples, Py_ssize_t n_features, Py_ssize_t n_clusters,
    Py_ssize_t n_swaps, bint guided, uint64_t seed, int n_threads,
    double* centroids, int32_t* labels, double* sse,
) noexcept nogil:
    cdef Job job
    cdef loops.Solution solution = loops.Solution(n_clusters, centroids, labels, 0, 0)
    if not _start_job(&job, X, n_samples, n_features, n_threads):
        return BAD_ARGUMENT
    if centroids == NULL or labels == NULL or sse == NULL:
        return BAD_ARGUMENT
    status = loops.random_swap(&job, n_swaps, guided, seed, &solution)
    sse[0] = solution.sse
    return <Status> status
