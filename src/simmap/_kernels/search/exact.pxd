from simmap._kernels.runtime cimport Arena, Watch
from simmap._kernels.search.problem cimport Problem, Question
from simmap._kernels.search.scorer cimport Scorer


# Nothing may be built from a question that fails this.
cdef bint can_score(const Question* question) noexcept nogil
# Check `arena.failed` afterwards.
cdef void start_scorer(
    Scorer* scorer, const Problem* problem, int size, Arena* arena
) noexcept nogil
# The error of ascending features. If it is above `cutoff`, the result may be only a lower bound
# that is also above it. The result means nothing once the watch has stopped.
cdef double subset_error(
    Scorer* scorer, const int* subset, double cutoff, Watch* watch
) noexcept nogil
# Whether scoring costs less than a pass of the general kernel would save.
cdef bint scores_quickly(const Problem* problem) noexcept nogil
# Whether scoring takes time linear in the rows, rather than in the pairs.
cdef bint scores_without_pairs(const Problem* problem) noexcept nogil
