from cpython.pythread cimport PyThread_type_lock

from simmap._kernels.runtime cimport Arena


# The best distinct subsets so far, by error rounded to 12 digits and then lexicographically.
# Threads share one list.
cdef struct TopList:
    int capacity
    int size
    int count
    double cutoff  # no error above this can enter; it only falls, so a stale reading is safe
    const double* steps  # see `set_steps`
    int n_steps
    int* order  # slots, best first
    double* keys
    double* errors
    int* subsets
    PyThread_type_lock lock

# Check `arena.failed` afterwards, and call `end_toplist` either way.
cdef void start_toplist(TopList* best, int capacity, int size, Arena* arena) noexcept nogil
cdef void end_toplist(TopList* best) noexcept nogil
# `subset` ascends. One that is already listed is ignored.
cdef void offer(TopList* best, const int* subset, double error) noexcept nogil
# From now on the list only has to learn which of these descending errors some subset reaches. The
# cutoff is the first that none has reached, or -INFINITY. `steps` must outlive the list.
cdef void set_steps(TopList* best, const double* steps, int n_steps) noexcept nogil
# Writes `count` subsets and errors, best first.
cdef void read_toplist(const TopList* best, int* subsets, double* errors) noexcept nogil
