"""What every kernel needs from the process: threads, signals and memory."""

import os
from functools import partial
from operator import index

from simmap._core.errors import InputError
from simmap._core.resources import cpu_quota

from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport Py_DECREF, Py_INCREF
from libc.stdlib cimport calloc, free, malloc


cdef extern from "<time.h>" nogil:
    struct timespec:
        long tv_sec
        long tv_nsec
    const int TIME_UTC
    int timespec_get(timespec*, int)


cdef extern from * nogil:
    """
    #ifdef _OPENMP
    #include <omp.h>
    #define HAS_OPENMP 1
    #else
    #define HAS_OPENMP 0
    #define omp_get_max_threads() 1
    #define omp_get_thread_num() 0
    #define omp_get_num_places() 0
    #define omp_get_place_num_procs(place) 0
    #define omp_get_place_proc_ids(place, ids) ((void) 0)
    #endif
    #ifdef SIMMAP_CAN_PAUSE_THREADS
    #define pause_threads() (omp_pause_resource_all(omp_pause_soft) == 0)
    #else
    #define pause_threads() 0
    #endif
    """
    const bint HAS_OPENMP
    int omp_get_max_threads()
    int omp_get_thread_num()
    int omp_get_num_places()
    int omp_get_place_num_procs(int place)
    void omp_get_place_proc_ids(int place, int* ids)
    bint pause_threads()


MAX_THREADS = 1024
cdef double SECONDS_BETWEEN_CHECKS = 0.02
cdef bint _paused = False
cdef bint _threads_work = HAS_OPENMP


def has_openmp():
    """Whether this build can use several threads."""
    return HAS_OPENMP


def thread_count(n_threads=None):
    """The threads that a call runs on. None or -1 follows OpenMP's setting and any CPU quota."""
    if n_threads is None or n_threads == -1:
        n_threads = min(omp_get_max_threads(), cpu_quota() or MAX_THREADS, MAX_THREADS)
    if not hasattr(n_threads, "__index__") or not 1 <= n_threads <= MAX_THREADS:
        raise InputError(
            f"The number of threads must be a whole number from 1 to {MAX_THREADS}, "
            f"not {n_threads!r}."
        )
    return index(n_threads) if _threads_work else 1


def unpinner():
    """A function that gives a new thread or process all of OpenMP's processors; None if needless.

    Under OMP_PROC_BIND the main thread is bound to the first, and what it starts inherits that.
    """
    cdef int[1024] ids
    processors = set()
    for place in range(omp_get_num_places()):
        if omp_get_place_num_procs(place) <= 1024:
            omp_get_place_proc_ids(place, ids)
            processors.update([ids[at] for at in range(omp_get_place_num_procs(place))])
    if processors and hasattr(os, "sched_setaffinity"):
        return partial(os.sched_setaffinity, 0, processors)


# A forked child would wait for ever on pool threads that only its parent has. So the pool is
# closed before the fork or, where the runtime cannot do that, the child keeps to one thread.
def _before_fork():
    global _paused
    _paused = _threads_work and pause_threads()


def _in_child():
    global _threads_work
    _threads_work = _paused


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


cdef double seconds_now() noexcept nogil:
    cdef timespec now
    timespec_get(&now, TIME_UTC)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef Watch start_watch() noexcept nogil:
    return Watch(seconds_now() + SECONDS_BETWEEN_CHECKS, False, NULL)


cdef void _run_signal_handlers(Watch* watch) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        Py_INCREF(error)
        watch.error = <PyObject*> error
        watch.stopped = True


cdef bint should_stop(Watch* watch) noexcept nogil:
    if watch == NULL:
        return False
    # Python runs handlers only on the thread that made the call, which leads the team.
    if not watch.stopped and omp_get_thread_num() == 0 and seconds_now() >= watch.next_check:
        _run_signal_handlers(watch)
        watch.next_check = seconds_now() + SECONDS_BETWEEN_CHECKS
    return watch.stopped


cdef int end_watch(Watch* watch) except -1:
    if watch.error == NULL:
        return 0
    error = <object> watch.error
    Py_DECREF(error)
    watch.error = NULL
    raise error


cdef void* allocate(Arena* arena, size_t n_bytes) noexcept nogil:
    return NULL if arena.failed else _adopt(arena, <void**> calloc(n_bytes + 128, 1))


cdef void* reserve(Arena* arena, size_t n_bytes) noexcept nogil:
    return NULL if arena.failed else _adopt(arena, <void**> malloc(n_bytes + 128))


cdef void* _adopt(Arena* arena, void** block) noexcept nogil:
    # Each block starts with a link to the one before it.
    if block == NULL:
        arena.failed = True
        return NULL
    block[0] = arena.newest
    arena.newest = block
    return <char*> block + 64 - <size_t> block % 64


cdef void release(Arena* arena) noexcept nogil:
    cdef void** block
    while arena.newest != NULL:
        block = <void**> arena.newest
        arena.newest = block[0]
        free(block)
