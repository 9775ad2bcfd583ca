"""Threads that share tasks of any length, and hear Ctrl-C until the last one ends."""

from cpython.pythread cimport (
    WAIT_LOCK,
    PyThread_acquire_lock,
    PyThread_allocate_lock,
    PyThread_free_lock,
    PyThread_release_lock,
    PyThread_type_lock,
)
from cython.parallel cimport prange

from simmap._kernels.runtime cimport end_watch, should_stop, start_watch


cdef struct Team:
    Task task
    void* context
    int count
    int n_taken
    int n_ended
    PyThread_type_lock lock


cdef int _take(Team* team, bint has_ended_one) noexcept nogil:
    PyThread_acquire_lock(team.lock, WAIT_LOCK)
    cdef int item = team.n_taken
    team.n_taken += 1
    team.n_ended += has_ended_one
    PyThread_release_lock(team.lock)
    return item


cdef void _work(Team* team, Watch* watch, bint leads) noexcept nogil:
    cdef int item = _take(team, False)
    while item < team.count and not should_stop(watch):
        team.task(team.context, item)
        item = _take(team, True)
    # Only the leading thread can hear Ctrl-C, so it listens until the others are done.
    while leads and team.n_ended < team.count and not should_stop(watch):
        pass


cdef int run_tasks(Task task, void* context, int count, int n_threads, Watch* watch) except -1:
    cdef Team team = Team(task, context, count, 0, 0, PyThread_allocate_lock())
    cdef Team* shared = &team
    cdef int thread, n_working = max(min(n_threads, count), 1)
    if team.lock == NULL:
        raise MemoryError
    watch[0] = start_watch()
    for thread in prange(n_working, nogil=True, num_threads=n_working, schedule="static"):
        _work(shared, watch, thread == 0)
    PyThread_free_lock(team.lock)
    return end_watch(watch)
