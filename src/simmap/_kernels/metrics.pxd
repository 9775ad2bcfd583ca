# The codes of _core/metrics.py.
cdef enum Metric:
    COSINE = 0
    MAGNITUDE = 1
    EUCLIDEAN = 2
