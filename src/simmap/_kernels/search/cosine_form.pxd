from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.problem cimport Problem


# A test that a subset must pass for its cosine error to be at or under some cutoff: a quadratic
# form in its unit vectors u reaches `goal`. It holds if no row of the subset is zero.
#
#   CLASSES  sum_c own[c] |S_c|**2 + total |sum_c row[c] S_c|**2, where S_c sums u over class c
#   GRADED   sum_i own[i] |H_i|**2 + |sum_i row[i] u_i|**2, where H_i sums u less its mean over
#            rows 0 .. i
#
# No `own` is negative. Either way the form is a sum of one term for each feature of the subset.
cdef struct Form:
    float* own
    float* row
    float total
    float least_total  # the lowest `total` at which the form is never negative
    double goal  # -INFINITY if nothing can be ruled out
    double reach  # the sum of the terms' sizes, at most

cdef bint has_form(const Problem* problem) noexcept nogil
# Check `arena.failed` afterwards.
cdef void start_form(Form* form, const Problem* problem, Arena* arena) noexcept nogil
cdef void set_form(Form* form, const Problem* problem, int size, double cutoff) noexcept nogil
