from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.problem cimport Problem


# A lane whose subset might be the best under one shuffle.
ctypedef void (*Prove)(void* context, int shuffle, int lane) noexcept nogil

# Screens blocks of `n_lanes` subsets under many shuffles: problems that differ only in their
# classes. They must be cosine problems with the absolute loss in which no row can be zero.
cdef struct ShuffleScreen:
    int n_lanes
    # NULL if the size is too large, or if memory ran out.
    void* (*prepare)(const Problem** shuffles, int count, int size, Arena* arena) noexcept nogil
    # `scratch` holds n_samples * size * n_lanes floats; `cutoffs` has one error a shuffle.
    void (*screen)(
        const void* tables, float* scratch, const int* subsets, const double* cutoffs,
        Prove prove, void* context,
    ) noexcept nogil
