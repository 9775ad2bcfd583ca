from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.enumerator cimport Enumerator
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.toplist cimport TopList


cdef struct Shuffle:
    const Problem* labels  # it needs no columns
    TopList* best

# A subset that might belong in one shuffle's list.
ctypedef void (*Prove)(void* context, const Shuffle* shuffle, const int* subset) noexcept nogil

# Screens subsets under many shuffles of the classes at once. The problem must have a cosine form,
# and no subset a zero row. `units` numbers the rows from 0, alike only if no shuffle parts them.
cdef struct ShuffleScreen:
    int n_lanes
    # NULL if the size is too large, or if memory ran out.
    void* (*prepare)(
        const Problem* problem, const int* units, const Shuffle* shuffles, int count, int size,
        Arena* arena,
    ) noexcept nogil
    void* (*make_scratch)(const void* tables, Arena* arena) noexcept nogil
    # Takes `n_lanes` subsets from the walk, or all that are left. False if none is left then.
    bint (*screen)(void* scratch, Enumerator* walk, Prove prove, void* context) noexcept nogil
