# The vector loops of loops.pyx. Each works on one frame.
cdef struct FrameLoops:
    double (*dot)(const double* a, const double* b, Py_ssize_t n) noexcept nogil
    double (*variance)(const double* samples, Py_ssize_t n) noexcept nogil
    void (*emphasize)(
        const double* samples, const double* taper, Py_ssize_t n, double factor, double offset,
        double* out
    ) noexcept nogil
    void (*power)(const double* pairs, Py_ssize_t n, double* out) noexcept nogil
    void (*project)(
        const double* row, const double* weights, Py_ssize_t n_columns, const Py_ssize_t* spans,
        Py_ssize_t n_out, double* out
    ) noexcept nogil
