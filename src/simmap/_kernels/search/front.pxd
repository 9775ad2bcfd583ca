from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.problem cimport Problem, Question


cdef class _Owner:
    cdef Arena arena

    cdef int check_memory(self) except -1


cdef class SearchProblem(_Owner):
    cdef const Problem* problem
    cdef Question question  # its arrays are gone; it keeps the settings
    cdef const double[:, ::1] matrix
