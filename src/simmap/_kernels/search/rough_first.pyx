"""Chains two screens: a rough one, which is cheap, and a tight one for what that lets pass."""

from libc.math cimport INFINITY

from simmap._kernels.dispatch cimport bind
from simmap._kernels.runtime cimport allocate
from simmap._kernels.search.problem cimport CLASSES
from simmap._kernels.search.screen cimport BOUNDS_PADDING, Batch, Run


cdef enum:
    USUAL_GAIN = 4  # in speed; from 1 to 20, the more the clearer the effect
    MOST_PASSED = 256  # subsets a call of the tight screen
    FEW_SUBSETS = 64  # a batch this small says little about the rough screen
    RESTING_BATCHES = 8  # after most of a batch got through, so that a useless screen costs little

cdef const void** binned_norms = bind("search.binned_norms")
cdef const void** tiled_norms = bind("search.tiled_norms")

cdef struct Chain:
    const Screen* rough
    const void* rough_tables
    const Screen* tight
    const void* tight_tables
    int pass_one_in  # with more getting through, the rough screen costs more than it saves

cdef struct Scratch:
    void* rough_scratch
    void* tight_scratch
    int n_resting
    # What the rough screen let pass, and where the bounds of each run belong.
    Batch passed
    Run runs[MOST_PASSED]
    float* homes[MOST_PASSED]
    float bounds[MOST_PASSED + BOUNDS_PADDING]


cdef double put_rough_first(
    Screen** screen, const void** tables, const Problem* problem, int size, Arena* arena
) noexcept nogil:
    cdef Chain* chain = <Chain*> allocate(arena, sizeof(Chain))
    if chain == NULL or screen[0] == NULL:
        return 1
    chain.tight, chain.tight_tables = screen[0], tables[0]
    chain.rough = <const Screen*> (binned_norms if problem.kind == CLASSES else tiled_norms)[0]
    # The sort gives each subset a lane, so scattered ones cost it several times as much as runs.
    chain.pass_one_in = 4 if problem.kind == CLASSES else 2
    chain.rough_tables = chain.rough.prepare(problem, size, arena)
    if chain.rough_tables == NULL:
        return 1
    screen[0], tables[0] = &chained, chain
    return USUAL_GAIN


cdef void* make_scratch(const void* tables, Arena* arena) noexcept nogil:
    cdef const Chain* chain = <const Chain*> tables
    cdef Scratch* scratch = <Scratch*> allocate(arena, sizeof(Scratch))
    if scratch != NULL:
        scratch.rough_scratch = chain.rough.make_scratch(chain.rough_tables, arena)
        scratch.tight_scratch = chain.tight.make_scratch(chain.tight_tables, arena)
    return scratch


cdef void _tighten(const Chain* chain, Scratch* scratch) noexcept nogil:
    cdef Batch* passed = &scratch.passed
    cdef const float* bounds = scratch.bounds
    cdef int r, i
    chain.tight.bound(chain.tight_tables, scratch.tight_scratch, passed)
    for r in range(passed.n_runs):
        for i in range(scratch.runs[r].count):
            scratch.homes[r][i] = bounds[i]
        bounds += scratch.runs[r].count
    passed.n_runs = passed.n_subsets = 0


cdef void _tighten_passed(const Chain* chain, Scratch* scratch, const Batch* batch) noexcept nogil:
    cdef Batch* passed = &scratch.passed
    cdef float* bounds = batch.bounds
    cdef const Run* run
    cdef int r, i, following
    passed[0] = Batch(&scratch.runs[0], 0, 0, &scratch.bounds[0], batch.cutoff, batch.watch)
    for r in range(batch.n_runs):
        run, following = batch.runs + r, -1
        for i in range(run.count):
            if bounds[i] > batch.cutoff:
                continue
            if i != following or passed.n_runs == 0:
                scratch.runs[passed.n_runs] = Run(run.prefix, run.first + i, 0)
                scratch.homes[passed.n_runs] = bounds + i
                passed.n_runs += 1
            scratch.runs[passed.n_runs - 1].count += 1
            passed.n_subsets += 1
            following = i + 1
            if passed.n_subsets == MOST_PASSED:
                _tighten(chain, scratch)
        bounds += run.count
    if passed.n_runs:
        _tighten(chain, scratch)


cdef void bound(const void* tables, void* room, const Batch* batch) noexcept nogil:
    cdef const Chain* chain = <const Chain*> tables
    cdef Scratch* scratch = <Scratch*> room
    cdef int i, n_passed = batch.n_subsets
    if scratch.n_resting:
        scratch.n_resting -= 1
    elif batch.cutoff < INFINITY:
        chain.rough.bound(chain.rough_tables, scratch.rough_scratch, batch)
        for i in range(batch.n_subsets):
            n_passed -= batch.bounds[i] > batch.cutoff
        if chain.pass_one_in * n_passed <= batch.n_subsets or batch.n_subsets <= FEW_SUBSETS:
            if n_passed:
                _tighten_passed(chain, scratch, batch)
            return
        scratch.n_resting = RESTING_BATCHES
    chain.tight.bound(chain.tight_tables, scratch.tight_scratch, batch)


cdef Screen chained = Screen(NULL, make_scratch, bound)
