# A pruner drops subsets that cannot reach a cutoff, before any screen sees them. It may hold a
# table with which it rules out whole prefixes, at no cost for each row.

from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.enumerator cimport NextOpen
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen cimport Run


cdef struct Pruner:
    # What all threads read. NULL if the pruner does not suit, or if memory ran out.
    void* (*prepare)(const Problem* problem, int size, Arena* arena) noexcept nogil
    # One thread's room to work in.
    void* (*make_scratch)(const void* tables, Arena* arena) noexcept nogil

    # The bytes that a table takes, and the number of subsets that take as long as filling it.
    double (*table_bytes)(const void* tables) noexcept nogil
    double (*table_cost)(const void* tables) noexcept nogil
    # Begins a table that holds for this cutoff and all lower ones, and returns how many parts it
    # has: 0 if it could rule nothing out. Any threads fill them, largest first, and one ends it.
    int (*start_table)(void* tables, double cutoff, Arena* arena) noexcept nogil
    void (*fill_table)(const void* tables, int part) noexcept nogil
    # Returns about what share of the subsets it lets through.
    double (*end_table)(void* tables, int n_fixed) noexcept nogil
    NextOpen next_open  # its state is the scratch

    # Writes what is left of a run, as at most `run.count` runs, and returns how many. With
    # `is_open` the prefix is the one that `next_open` last gave, and the table is used.
    # `n_seen` grows by the subsets that the table did not rule out.
    int (*sift)(
        void* scratch, const Run* run, bint is_open, double cutoff, Run* kept, int64_t* n_seen
    ) noexcept nogil
