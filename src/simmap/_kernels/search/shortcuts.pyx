"""Float64 errors in time linear in the rows, for the targets whose structure allows it."""

from libc.math cimport NAN, sqrt
from libc.string cimport memset

from simmap._kernels.search.problem cimport Problem
from simmap._kernels.search.sorting cimport Keyed, sort_keyed


# Of the squared mean. A smaller variance would lose over three digits to cancellation.
cdef double LEAST_VARIANCE = 1e-3

cdef struct PairSums:
    double within
    double between


cdef void _centre(
    const double* values, const double* norms, size_t n, double n_nonzero, double* centred
) noexcept nogil:
    cdef double total = 0
    cdef size_t i
    for i in range(n):
        total += values[i]
    for i in range(n):
        centred[i] = values[i] - total / n_nonzero if norms[i] > 0 else 0


cdef double cosine_graded(Scorer* scorer) noexcept nogil:
    # With v the non-zero rows' unit vectors less their mean, and q = |v|**2 / 2, a pair's value is
    # q_i + q_j - v_i.v_j. Its moments follow from those of v, and since the rows ascend by score,
    # its products with the target from running sums. Centring keeps nearly parallel rows exact.
    cdef const Problem* problem = scorer.problem
    cdef size_t a, b, i, n = problem.n_samples, size = scorer.size
    cdef const double* norms = scorer.norms
    cdef double* q = scorer.values
    cdef double* as_earlier = scorer.targets
    cdef double* as_later = scorer.weights
    cdef double* v
    cdef double z = 0, total, earlier, squares = 0, products = 0
    for i in range(n):
        as_earlier[i] = problem.lower * problem.positions[i]
        as_later[i] = problem.offset - problem.target_mean + problem.higher * problem.positions[i]
        q[i] = 0
        z += norms[i] > 0
    if z < 2:
        return NAN
    for a in range(size):
        v = scorer.centred + a * n
        # Twice, since the formulas need a sum of 0 and the first mean is rounded at the size of u.
        _centre(scorer.coordinates + a * n, norms, n, z, v)
        _centre(v, norms, n, z, v)
        total = earlier = 0
        for i in range(n):
            q[i] += v[i] * v[i] / 2
            products -= v[i] * (as_later[i] * total + earlier)
            total += v[i]
            earlier += as_earlier[i] * v[i]
        for b in range(a + 1):
            total = 0
            for i in range(n):
                total += v[i] * scorer.centred[b * n + i]
            squares += total * total / (2 if a == b else 1)

    cdef double n_earlier = 0, q_sum = 0, weighted_q_sum = 0, targets, target_sum = 0
    earlier = 0
    for i in range(n):
        if norms[i] > 0:
            targets = n_earlier * as_later[i] + earlier
            target_sum += targets
            products += q[i] * targets + as_later[i] * q_sum + weighted_q_sum
            squares += z * q[i] * q[i]
            n_earlier += 1
            earlier += as_earlier[i]
            q_sum += q[i]
            weighted_q_sum += as_earlier[i] * q[i]
    cdef double n_pairs = z * (z - 1) / 2, share = n_pairs / problem.n_pairs
    cdef double mean = z * q_sum / n_pairs
    cdef double variance = share * ((squares + q_sum * q_sum) / n_pairs - mean * mean)
    if z < n:
        # The other pairs are at 1, and their centred targets make up the sum to 0.
        variance += share * (1 - share) * (1 - mean) ** 2
        products -= target_sum
    if not variance > LEAST_VARIANCE * share * mean * mean:
        return NAN
    return 1 - products / problem.n_pairs / problem.target_sd / sqrt(variance)


cdef inline double _dot(const double* x, const double* y, int start, int end) noexcept nogil:
    # Four sums, so that no addition waits for the one before it.
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef int i
    for i in range(start, end - 3, 4):
        a, b = a + x[i] * y[i], b + x[i + 1] * y[i + 1]
        c, d = c + x[i + 2] * y[i + 2], d + x[i + 3] * y[i + 3]
    for i in range(end - (end - start) % 4, end):
        a += x[i] * y[i]
    return (a + b) + (c + d)


cdef void _add_pairs(
    PairSums* sums, const Problem* problem, double factor,
    const double* w, const double* x, const double* y, const double* z,
) noexcept nogil:
    """Add factor * w_i x_i y_j z_j, weighted, over all i and j, halved."""
    cdef double first, second, firsts = 0, seconds = 0
    cdef int c, start, end
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        first = _dot(w, x, start, end)
        second = first if w == y and x == z else _dot(y, z, start, end)
        sums.within += factor / 2 * problem.within[c] * first * second
        sums.between += factor / 2 * problem.across[c] * (first * seconds + second * firsts)
        firsts += problem.across[c] * first
        seconds += problem.across[c] * second


cdef double cosine_correlation(Scorer* scorer) noexcept nogil:
    # A pair's value is q_i + q_j - v_i.v_j as in `cosine_graded`, and 0 for a row with itself. It
    # and its square expand into products of one row's terms and the other's.
    cdef const Problem* problem = scorer.problem
    cdef size_t a, b, i, n = problem.n_samples, size = scorer.size
    cdef double* q = scorer.values
    cdef double* one = scorer.targets  # 0 for a zero row
    cdef double* v
    cdef double z = 0
    cdef PairSums means = PairSums(0, 0), squares = means, nonzero = means
    for i in range(n):
        q[i], one[i] = 0, scorer.norms[i] > 0
        z += one[i]
    for a in range(size):
        v = scorer.centred + a * n
        _centre(scorer.coordinates + a * n, scorer.norms, n, max(z, 1.0), v)
        for i in range(n):
            q[i] += v[i] * v[i] / 2
    _add_pairs(&means, problem, 2, q, one, one, one)
    _add_pairs(&squares, problem, 2, q, q, one, one)
    _add_pairs(&squares, problem, 2, q, one, q, one)
    for a in range(size):
        v = scorer.centred + a * n
        _add_pairs(&means, problem, -1, v, one, v, one)
        _add_pairs(&squares, problem, -4, q, v, v, one)
        for b in range(a + 1):
            _add_pairs(
                &squares, problem, 1 if a == b else 2,
                v, scorer.centred + b * n, v, scorer.centred + b * n,
            )
    cdef double mean = means.within + means.between, variance = squares.within + squares.between
    # The terms of a row with itself cancel in the sums, but their rounding stays.
    cdef double scale = max(mean, 2 * _dot(q, one, 0, n) / n)
    if z < n:
        # The other pairs are at 1.
        _add_pairs(&nonzero, problem, 1, one, one, one, one)
        for i in range(n):
            nonzero.within -= problem.within[problem.class_of[i]] * one[i] / 2
        means.within += problem.within_share - nonzero.within
        means.between += problem.between_share - nonzero.between
        variance += 1 - nonzero.within - nonzero.between
        mean, scale = means.within + means.between, 1
    variance -= mean * mean
    if not variance > LEAST_VARIANCE * scale * scale:
        return NAN
    return 1 - (
        problem.within_share * means.between - problem.between_share * means.within
    ) / problem.target_sd / sqrt(variance)


cdef double cosine_classes(Scorer* scorer) noexcept nogil:
    # The map never passes `far`, so the absolute value drops out. Within a class, the summed
    # |u_i - u_j|**2 / 2 of z unit vectors is z/2 times their scatter; between classes, the summed
    # cosines are the product of the classes' summed unit vectors.
    cdef const Problem* problem = scorer.problem
    cdef double* earlier = scorer.class_sums
    cdef const double* u
    cdef double size, z, total, mean, scatter, error = (problem.far - 1) * problem.between_share
    cdef int c, i, start, end
    cdef size_t level
    memset(earlier, 0, scorer.size * sizeof(double))
    for c in range(problem.n_classes):
        start, end = problem.class_starts[c], problem.class_starts[c + 1]
        size, z, scatter = end - start, 0, 0
        for i in range(start, end):
            z += scorer.norms[i] > 0
        for level in range(<size_t> scorer.size):
            u = scorer.coordinates + level * problem.n_samples
            total = 0
            for i in range(start, end):
                total += u[i]
            mean = total / max(z, 1.0)
            for i in range(start, end):
                scatter += (u[i] - mean) ** 2 if scorer.norms[i] > 0 else 0
            error += earlier[level] * problem.across[c] * total
            earlier[level] += problem.across[c] * total
        # Each pair with a zero vector is at 1.
        error += problem.within[c] * (z * scatter + size * (size - 1) - z * (z - 1)) / 2
    return error


cdef double _summed_misses(const Keyed* rows, int n_rows, double far) noexcept nogil:
    """The sum over pairs of weight * weight * |gap - far|, for ascending (norm, weight) rows."""
    cdef double near_weight = 0, near_sum = 0, distant_weight = 0, distant_sum = 0, total = 0
    cdef double norm, base = rows[n_rows // 2].key
    cdef int i, n_distant = 0
    for i in range(n_rows):
        while rows[i].key - rows[n_distant].key > far:
            distant_weight += rows[n_distant].payload
            distant_sum += rows[n_distant].payload * (rows[n_distant].key - base)
            n_distant += 1
        # |gap - far| is far - gap, and twice the reverse more for the rows beyond `far`.
        norm = rows[i].key - base
        total += rows[i].payload * (
            (far - norm) * (near_weight - 2 * distant_weight) + (near_sum - 2 * distant_sum)
        )
        near_weight += rows[i].payload
        near_sum += rows[i].payload * norm
    return total


cdef double magnitude_classes(Scorer* scorer) noexcept nogil:
    # Sums over sorted norms need no pairs, and the pairs between classes are all less those within.
    cdef const Problem* problem = scorer.problem
    cdef int c, i, size, n = problem.n_samples
    cdef Keyed* rows = scorer.items
    cdef Keyed* members
    cdef double error = 0
    for i in range(n):
        rows[i] = Keyed(scorer.norms[i], problem.across[problem.class_of[i]])
    for c in range(problem.n_classes):
        members = rows + problem.class_starts[c]
        size = problem.class_starts[c + 1] - problem.class_starts[c]
        sort_keyed(members, size, rows + n)
        error += problem.within[c] / problem.across[c] ** 2 * _summed_misses(members, size, 0)
        error -= _summed_misses(members, size, problem.far)
    sort_keyed(rows, n, rows + n)
    return error + _summed_misses(rows, n, problem.far)


cdef double magnitude_graded(Scorer* scorer) noexcept nogil:
    # Rows ascend by score, and a pair's target is a term for its later row plus one for its earlier
    # row. So each row needs only its summed gaps to the rows before it, and to all. Taken in order
    # of their norms, a Fenwick tree over the rows counts and sums the lower ones that come before.
    cdef const Problem* problem = scorer.problem
    cdef Py_ssize_t i, place, node, n = problem.n_samples
    cdef Keyed* rows = scorer.items
    cdef Keyed* tree = rows + n
    cdef double* earlier_sums = scorer.values
    cdef double norm, count, lower, to_earlier, to_all, total = 0, passed = 0
    cdef double mean = 0, squares = 0, products = 0
    for i in range(n):
        rows[i] = Keyed(scorer.norms[i], i)
    sort_keyed(rows, n, tree)
    memset(tree, 0, n * sizeof(Keyed))
    # Norms are taken from their median, so that nearly equal ones keep their digits.
    cdef double base = rows[n // 2].key
    for i in range(n):
        earlier_sums[i] = total
        total += scorer.norms[i] - base
    for place in range(n):
        norm, i = rows[place].key - base, <Py_ssize_t> rows[place].payload
        count, lower, node = 0, 0, i - 1
        while node >= 0:
            count, lower = count + tree[node].key, lower + tree[node].payload
            node = (node & node + 1) - 1
        to_earlier = (2 * count - i) * norm + (earlier_sums[i] - 2 * lower)
        to_all = (2 * place - n) * norm + (total - 2 * passed)
        products += to_earlier * (
            problem.offset - problem.target_mean + problem.higher * problem.positions[i]
        ) + (to_all - to_earlier) * problem.lower * problem.positions[i]
        mean += to_earlier
        squares += (norm - total / n) ** 2
        passed += norm
        node = i
        while node < n:
            tree[node] = Keyed(tree[node].key + 1, tree[node].payload + norm)
            node |= node + 1
    # The variance of gaps is at least (n - 2) / 3n of their mean square, so little cancels.
    mean /= problem.n_pairs
    cdef double variance = squares * n / problem.n_pairs - mean * mean
    if not variance > 0:
        return NAN
    return 1 - products / problem.n_pairs / problem.target_sd / sqrt(variance)
