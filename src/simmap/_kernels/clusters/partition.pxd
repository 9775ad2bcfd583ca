from libc.stdint cimport int32_t
from libc.string cimport memmove

from simmap._kernels.clusters.job cimport Job
from simmap._kernels.clusters.nearest cimport Tracker
from simmap._kernels.runtime cimport Arena


# Rows, centroids, and which rows each centroid has. Change `centroids` and `n_clusters` at will,
# then call `repartition`.
cdef struct Partition:
    const double* rows
    Py_ssize_t n_rows
    Py_ssize_t n_features
    Py_ssize_t capacity
    Py_ssize_t n_clusters
    double* centroids
    const int32_t* labels
    Py_ssize_t* sizes
    # As of the last `measure`: squared distances to the centroids, by row, by cluster and in all.
    double* row_errors
    double* errors
    double sse

    Tracker tracker
    double* sums  # per cluster: the running sums of its rows
    double* means
    bint* doubtful  # the clusters whose sums have lost digits that matter
    bint sums_behind  # the last `repartition`'s moves are not in the sums and means yet
    double* measured_centroids
    bint* needs_measuring
    bint* unsettled  # the clusters that the last `repartition` changed


# Starts with `n_start` centroids. Allocates from `arena`, which the caller checks and releases.
cdef void open_partition(
    Partition* partition,
    const Job* job,
    Py_ssize_t capacity,
    const double* start,
    Py_ssize_t n_start,
    Arena* arena,
) noexcept nogil

# Gives each row to its nearest centroid, and returns how many rows changed cluster.
cdef Py_ssize_t repartition(Partition* partition) noexcept nogil

# Moves each centroid to its rows' mean, or `step` times as far if those rows have just changed. One
# without rows stays. Returns the fall in SSE that a step of 1 gives.
cdef double move_centroids(Partition* partition, double step) noexcept nogil

# Brings the errors up to date, and returns the SSE.
cdef double measure(Partition* partition) noexcept nogil


cdef inline double* centroid_of(const Partition* partition, Py_ssize_t cluster) noexcept nogil:
    return partition.centroids + cluster * partition.n_features


cdef inline void place_centroid(
    Partition* partition, Py_ssize_t cluster, const double* point
) noexcept nogil:
    memmove(centroid_of(partition, cluster), point, partition.n_features * sizeof(double))


cdef inline const double* row_of(const Partition* partition, Py_ssize_t row) noexcept nogil:
    return partition.rows + row * partition.n_features
