from simmap._kernels.runtime cimport Watch


ctypedef void (*Task)(void* context, int item) noexcept nogil

# Runs the task on items 0 .. count - 1, which threads take in turn, and raises if Ctrl-C came.
# It starts the watch, which a long task must ask. Call it with the GIL.
cdef int run_tasks(Task task, void* context, int count, int n_threads, Watch* watch) except -1
