# The rows, and the float64 distance that decides every answer. Use the distances only in code that
# is built once. Float32 rows are widened as they are read, so they give a float64 copy's answers.

ctypedef fused Value:
    float
    double


cdef struct Rows:
    const void* values  # in C order
    bint single  # float32, or else float64
    Py_ssize_t n_features


cdef inline const float* singles(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return <const float*> rows.values + row * rows.n_features


cdef inline const double* doubles(const Rows* rows, Py_ssize_t row) noexcept nogil:
    return <const double*> rows.values + row * rows.n_features


cdef inline double value_at(const Rows* rows, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    return singles(rows, row)[feature] if rows.single else doubles(rows, row)[feature]


cdef inline void copy_row(const Rows* rows, Py_ssize_t row, double* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef Rows source = rows[0]
    for i in range(source.n_features):
        out[i] = value_at(&source, row, i)


cdef inline double squared_distance(const Value* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double parts[8]
    cdef double total = 0
    cdef Py_ssize_t i, lane, whole = n & ~7
    if whole:
        for lane in range(8):
            parts[lane] = (a[lane] - b[lane]) * (a[lane] - b[lane])
        for i in range(8, whole, 8):
            for lane in range(8):
                parts[lane] += (a[i + lane] - b[i + lane]) * (a[i + lane] - b[i + lane])
        total = (
            ((parts[0] + parts[1]) + (parts[2] + parts[3]))
            + ((parts[4] + parts[5]) + (parts[6] + parts[7]))
        )
    for i in range(whole, whole + (n & 7)):
        total += (a[i] - b[i]) * (a[i] - b[i])
    return total


cdef inline double row_error(const Rows* rows, Py_ssize_t row, const double* point) noexcept nogil:
    """A row's squared distance from a point."""
    if rows.single:
        return squared_distance(singles(rows, row), point, rows.n_features)
    return squared_distance(doubles(rows, row), point, rows.n_features)
