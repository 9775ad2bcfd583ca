from simmap._kernels.pairwise.types cimport Block, Samples
from simmap._kernels.runtime cimport Status, Watch


cdef void compute_norms(
    const double* values, Py_ssize_t n_rows, Py_ssize_t n_features, double* norms
) noexcept nogil

# A block whose rows and columns are the same pointer and length is known to be symmetric.
cdef Status fill_block(
    const Samples* samples, Block block, int n_threads, Watch* watch
) noexcept nogil

# One thread's share: at most `widest_part` columns, with SCRATCH doubles to work in.
cdef Py_ssize_t widest_part(const Samples* samples) noexcept nogil
cdef void fill_part(const Samples* samples, Block part, double* scratch) noexcept nogil


cdef class Pairs:
    cdef Samples samples
    cdef const double[:, ::1] _values
    cdef readonly object norms
