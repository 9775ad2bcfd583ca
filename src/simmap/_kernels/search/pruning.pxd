from libc.stdint cimport int64_t

from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.scan cimport Plan, Worker


cdef enum:
    # Enough for 32,000 features. A search that needs more goes on without a table.
    MOST_TABLE_BYTES = 2_147_000_000

# A plan whose ranks count the features in this order. Its top list keeps their own numbers.
cdef void make_ordered_plan(
    Plan* plan, const Problem* problem, int size, int n_fixed, const int* order, Arena* arena
) noexcept nogil

# Fills the top list by swapping features, from the subset of the first `size` in `order`. The
# result is the same on every processor.
cdef void climb(Worker* worker, const int* order) noexcept nogil

# Whether a table of pairs fits, and would add little to this many subsets if it ruled nothing out.
cdef bint table_pays(const Plan* plan, int64_t n_ranks, double most_bytes) noexcept nogil
# Gives the plan a table for this cutoff, unless it is too high or memory runs out, which sets
# `arena.failed` and does no harm. No worker of the plan may be running.
cdef void build_table(
    Plan* plan, double cutoff, int n_threads, Watch* watch, Arena* arena
) noexcept nogil

# Searches these ranks to the end on the calling thread, with tables as its own findings allow.
cdef void search_range(Plan* plan, Worker* worker, int64_t start, int64_t stop) noexcept nogil

# Follows one random path down the walk. Returns an unbiased guess at the seconds that the whole
# walk takes, and the rank at which this path lies.
cdef double probe(Worker* worker, const double* chances, int64_t* rank) noexcept nogil
