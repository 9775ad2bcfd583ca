from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.screen cimport Screen


# If a rough screen suits the problem, replace this screen and its tables with ones that try the
# rough one first. Returns about how many times faster that is: 1 if nothing changed.
cdef double put_rough_first(
    Screen** screen, const void** tables, const Problem* problem, int size, Arena* arena
) noexcept nogil
