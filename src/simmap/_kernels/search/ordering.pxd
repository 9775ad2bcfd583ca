from simmap._kernels.runtime cimport Arena
from simmap._kernels.search.problem cimport Problem, Question


# Check `arena.failed` after each.

# Samples x features, rows as in the question: what each value adds to the map of a usual subset.
# One more row says how much each
# feature raises the bounds of the others. None of it depends on the target.
cdef const float* usual_parts(const Problem* problem, Arena* arena) noexcept nogil
# The features by how much they can add to a bound, most first, with the first `n_fixed` staying in
# place. It is the same on every processor.
cdef const int* strongest_first(
    const Problem* problem, const float* parts, int n_fixed, Arena* arena
) noexcept nogil

# The same problem with feature order[i] in place i.
cdef const Problem* reordered(const Problem* problem, const int* order, Arena* arena) noexcept nogil
# The problem of a question with the same rows but other classes or scores, and no columns yet.
cdef Problem* relabelled(
    const Problem* problem, const Question* question, Arena* arena
) noexcept nogil
# Gives it those of `problem`, at a fraction of the cost of `create_problem`.
cdef void add_columns(Problem* other, const Problem* problem, Arena* arena) noexcept nogil
