from cpython.ref cimport PyObject


cdef enum Status:
    OK = 0
    OUT_OF_MEMORY = 1
    BAD_ARGUMENT = 2
    INTERRUPTED = 3


# Lets a nogil loop notice Ctrl-C. Any thread of the team may call `should_stop`, which costs a
# clock reading; NULL never stops. `end_watch` raises what the signal handler raised.
cdef struct Watch:
    double next_check
    bint stopped
    PyObject* error

cdef Watch start_watch() noexcept nogil
cdef bint should_stop(Watch* watch) noexcept nogil
cdef int end_watch(Watch* watch) except -1

cdef double seconds_now() noexcept nogil


# Owns zeroed, 64-byte-aligned blocks that are freed together. After a failure `allocate` gives
# NULL and sets `failed`, so that one check can follow many allocations.
cdef struct Arena:
    void* newest
    bint failed

cdef void* allocate(Arena* arena, size_t n_bytes) noexcept nogil
cdef void* reserve(Arena* arena, size_t n_bytes) noexcept nogil  # the same, but not zeroed
cdef void release(Arena* arena) noexcept nogil
