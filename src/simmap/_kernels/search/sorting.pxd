from simmap._kernels.runtime cimport Watch


cdef struct Keyed:
    double key
    double payload

# A stable sort by finite keys, for fewer than 2**32 items. `spare` holds as many.
cdef void sort_keyed(Keyed* items, size_t n_items, Keyed* spare) noexcept nogil
# The same, but gives up and returns False if the watch stops.
cdef bint sort_watched(Keyed* items, size_t n_items, Keyed* spare, Watch* watch) noexcept nogil
