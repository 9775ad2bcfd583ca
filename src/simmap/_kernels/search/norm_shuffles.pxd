from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.problem cimport Problem


# Shuffles of two balanced classes, each with columns of its own turned over, for magnitude maps
# under the absolute loss.
cdef struct Shuffles:
    const Problem* table  # rows as given; each column as it is, and then turned over
    int size
    int count
    const unsigned char* classes  # count x rows: 0 or 1, each at least twice
    const unsigned char* turned  # count x columns
    # One a shuffle: no higher error is of interest. Threads lower them without a lock.
    double* cutoffs
    Watch* watch

# `features` name columns of the table, whose error under this shuffle may reach its cutoff.
ctypedef void (*ProveTurned)(void* context, int shuffle, const int* features) noexcept nogil

cdef struct NormShuffleScreen:
    # NULL if memory ran out.
    void* (*prepare)(const Shuffles* shuffles, Arena* arena) noexcept nogil
    void* (*make_scratch)(const void* tables, Arena* arena) noexcept nogil
    # Screen the subsets that end in any column after those of the prefix, under every shuffle.
    void (*screen)(
        const void* tables, void* scratch, const int* prefix, ProveTurned prove, void* context
    ) noexcept nogil
