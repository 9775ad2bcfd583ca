# The float64 distance that decides every answer. Use it only in code that is built once.

cdef inline double squared_distance(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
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
