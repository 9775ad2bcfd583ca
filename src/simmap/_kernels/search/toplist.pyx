"""The ranking rule, and the list that keeps the best subsets by it."""

from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_release_lock,
)
from libc.math cimport INFINITY
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy, memmove

from simmap._kernels.runtime cimport allocate


cdef extern from "pythread.h" nogil:
    PyThread_type_lock PyThread_allocate_lock()
    void PyThread_free_lock(PyThread_type_lock)


cdef void start_toplist(TopList* best, int capacity, int size, Arena* arena) noexcept nogil:
    best.capacity, best.size, best.count, best.cutoff = capacity, size, 0, INFINITY
    best.n_steps = 0
    best.order = <int*> allocate(arena, capacity * sizeof(int))
    best.keys = <double*> allocate(arena, capacity * sizeof(double))
    best.errors = <double*> allocate(arena, capacity * sizeof(double))
    best.subsets = <int*> allocate(arena, capacity * sizeof(int) * size)
    best.lock = PyThread_allocate_lock()
    if best.lock == NULL:
        arena.failed = True


cdef void end_toplist(TopList* best) noexcept nogil:
    if best.lock != NULL:
        PyThread_free_lock(best.lock)
        best.lock = NULL


cdef inline double _twelve_digits(double error) noexcept nogil:
    cdef char text[32]
    snprintf(text, sizeof(text), "%.11e", error)
    return strtod(text, NULL)


cdef inline int _compare(
    const TopList* best, size_t slot, double key, const int* subset
) noexcept nogil:
    """Negative if the listed subset ranks first, zero if it is the same one."""
    cdef int level
    if best.keys[slot] != key:
        return -1 if best.keys[slot] < key else 1
    for level in range(best.size):
        if best.subsets[slot * best.size + level] != subset[level]:
            return best.subsets[slot * best.size + level] - subset[level]
    return 0


cdef void _insert(TopList* best, const int* subset, double key, double error) noexcept nogil:
    cdef int middle, side, place = 0, end = best.count
    cdef size_t slot
    while place < end:
        middle = (place + end) // 2
        side = _compare(best, best.order[middle], key, subset)
        if side == 0:
            return
        if side < 0:
            place = middle + 1
        else:
            end = middle
    if place == best.capacity:
        return
    if best.count < best.capacity:
        slot = best.count
        best.count += 1
    else:
        slot = best.order[best.count - 1]
    memmove(best.order + place + 1, best.order + place, (best.count - 1 - place) * sizeof(int))
    best.order[place], best.keys[slot], best.errors[slot] = slot, key, error
    memcpy(best.subsets + slot * best.size, subset, best.size * sizeof(int))
    if best.count == best.capacity and not best.n_steps:
        # A slightly larger error may round to the same key and win on order.
        best.cutoff = best.keys[best.order[best.count - 1]] * (1 + 1e-11)


cdef void _step_below(TopList* best, double error) noexcept nogil:
    cdef int step = 0
    while step < best.n_steps and best.steps[step] >= error:
        step += 1
    best.cutoff = best.steps[step] if step < best.n_steps else -INFINITY


cdef void set_steps(TopList* best, const double* steps, int n_steps) noexcept nogil:
    best.steps, best.n_steps = steps, n_steps
    if n_steps:
        _step_below(best, best.errors[best.order[0]] if best.count else INFINITY)


cdef void offer(TopList* best, const int* subset, double error) noexcept nogil:
    if not error <= best.cutoff:
        return
    cdef double key = _twelve_digits(error)
    PyThread_acquire_lock(best.lock, WAIT_LOCK)
    _insert(best, subset, key, error)
    if best.n_steps and error <= best.cutoff:
        _step_below(best, error)
    PyThread_release_lock(best.lock)


cdef void read_toplist(const TopList* best, int* subsets, double* errors) noexcept nogil:
    cdef size_t place, slot, size = best.size
    for place in range(<size_t> best.count):
        slot = best.order[place]
        errors[place] = best.errors[slot]
        memcpy(subsets + place * size, best.subsets + slot * size, size * sizeof(int))
