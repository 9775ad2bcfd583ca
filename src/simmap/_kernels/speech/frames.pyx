"""The Python front of the frame kernels. The caller has checked every size."""

import numpy as np

cimport cython

from simmap._kernels.dispatch cimport bind
from simmap._kernels.speech.table cimport Banded, Complex, Fourier, FrameLoops, Plan, Stages

cdef const FrameLoops** loops = <const FrameLoops**> bind("speech.lanes")
# A stage costs its radix for each point. Above this, Bluestein's two longer transforms cost less.
cdef Py_ssize_t LARGEST_RADIX = 100


def variances(const double[::1] samples, const Py_ssize_t[::1] starts, Py_ssize_t length):
    """The variance of the `length` samples from each start."""
    result = np.empty(starts.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t row
    with nogil:
        for row in range(starts.shape[0]):
            out[row] = loops[0].variance(&samples[starts[row]], length)
    return result


def filter_cepstrum(const double[::1] polynomial, Py_ssize_t count):
    """c1 to c`count` of the filter [1, a1, ...]."""
    result = np.empty(count)
    cdef double[::1] out = result
    if not loops[0].filter_cepstrum(&polynomial[0], polynomial.shape[0] - 1, count, &out[0]):
        raise MemoryError
    return result


cdef list _radices(Py_ssize_t size):
    """Fours, then the prime factors that are left. The last and largest stage needs no turns."""
    radices = []
    for radix in (4, *range(2, size + 1)):
        while size % radix == 0:
            radices.append(radix)
            size //= radix
    return radices


@cython.final
cdef class Analyser:
    """Cuts frames from a signal and turns them into coefficients. Threads may share one."""

    cdef Plan plan
    cdef list tables

    @staticmethod
    def spectral(taper, double preemphasis, Py_ssize_t size, bands, cosines):
        """Gives `cosines @ log(bands @ power)`, of an FFT of this size; `bands` may be None."""
        cdef Analyser self = _framing(taper, preemphasis, len(cosines))
        self.plan.fourier = self._fourier(size)
        self.plan.cosines = self._keep_matrix(cosines)
        if bands is not None:
            self.plan.bands = self._keep_matrix(bands)
        return self

    @staticmethod
    def predictive(taper, double preemphasis, Py_ssize_t order, count):
        """Gives `count` cepstral coefficients of the filter or, for None, its a1, a2, ..."""
        cdef Analyser self = _framing(taper, preemphasis, count or order)
        self.plan.order = order
        self.plan.gives_filter = count is None
        return self

    @property
    def length(self):
        return self.plan.length

    @property
    def n_out(self):
        return self.plan.n_out

    def fill(
        self, double[:, ::1] out, const double[::1] samples, const Py_ssize_t[::1] starts,
        double offset
    ):
        """Write a row for each start. `offset` is subtracted; before the samples is silence."""
        cdef bint done
        with nogil:
            done = loops[0].analyse(
                &self.plan, &samples[0], &starts[0], starts.shape[0], offset, &out[0, 0]
            )
        if not done:
            raise MemoryError

    cdef Fourier _fourier(self, Py_ssize_t size) except *:
        cdef Stages stages
        if max(_radices(size)) <= LARGEST_RADIX:
            stages = self._stages(size)
            return Fourier(size, stages.places, stages, NULL, NULL)

        from scipy.fft import fft, next_fast_len

        stages = self._stages(next_fast_len(2 * size - 1, real=True))
        k = np.arange(size)
        chirp = np.exp(-1j * np.pi / size * (k * k % (2 * size)))
        wrapped = np.zeros(stages.size, dtype=complex)
        wrapped[k] = wrapped[-k] = chirp.conj()
        return Fourier(
            size, self._keep_integers(np.append(k, 0)), stages, self._keep_complex(chirp),
            self._keep_complex(fft(wrapped, norm="forward")),
        )

    cdef Stages _stages(self, Py_ssize_t size) except *:
        radices = _radices(size)
        roots = np.exp(-2j * np.pi / size * np.arange(size))
        # The stages leave frequencies in the order of their reversed digits.
        places = np.append(np.arange(size).reshape(radices).T, 0)
        return Stages(
            size, self._keep_integers(radices), self._keep_complex(roots),
            self._keep_integers(places),
        )

    cdef const Complex* _keep_complex(self, values) except NULL:
        return <const Complex*> self._keep_floats(values.view(np.float64))

    cdef const double* _keep_floats(self, values) except NULL:
        self.tables.append(np.array(values, dtype=np.float64).ravel())
        cdef const double[::1] view = self.tables[len(self.tables) - 1]
        return &view[0]

    cdef const Py_ssize_t* _keep_integers(self, values) except NULL:
        self.tables.append(np.array(values, dtype=np.intp).ravel())
        cdef const Py_ssize_t[::1] view = self.tables[len(self.tables) - 1]
        return &view[0]

    cdef Banded _keep_matrix(self, weights) except *:
        used = weights != 0
        n_rows, n_columns = used.shape
        spans = np.column_stack([used.argmax(axis=1), n_columns - used[:, ::-1].argmax(axis=1)])
        return Banded(n_rows, n_columns, self._keep_floats(weights), self._keep_integers(spans))


cdef Analyser _framing(taper, double preemphasis, Py_ssize_t n_out):
    cdef Analyser analyser = Analyser()
    analyser.tables = []
    analyser.plan.length = len(taper)
    analyser.plan.taper = analyser._keep_floats(taper)
    analyser.plan.preemphasis = preemphasis
    analyser.plan.n_out = n_out
    return analyser
