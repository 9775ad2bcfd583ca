from typing import final

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def variances(samples: _Floats, starts: NDArray[np.intp], length: int) -> _Floats: ...
def filter_cepstrum(polynomial: _Floats, count: int) -> _Floats: ...

@final
class Analyser:
    @staticmethod
    def spectral(
        taper: _Floats, preemphasis: float, size: int, bands: _Floats | None, cosines: _Floats
    ) -> Analyser: ...
    @staticmethod
    def predictive(
        taper: _Floats, preemphasis: float, order: int, count: int | None
    ) -> Analyser: ...
    @property
    def length(self) -> int: ...
    @property
    def n_out(self) -> int: ...
    def fill(
        self, out: _Floats, samples: _Floats, starts: NDArray[np.intp], offset: float
    ) -> None: ...
