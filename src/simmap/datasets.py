"""A built-in table to try things on. It is synthetic: no real person is in it."""

from typing import TYPE_CHECKING

import numpy as np

from simmap._core.errors import check_count
from simmap._core.seeds import RngLike, draw_seed

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["LABEL_COLUMNS", "synthetic_cohort"]

LABEL_COLUMNS = ("sex", "group", "severity")
"""The columns of `synthetic_cohort` that describe the speakers; the rest are features."""

# A feature's typical value and spread, then its shifts in spreads: for men, for any patient,
# and further for the most severe case.
_FEATURES = {
    "f0_mean_hz": (205.0, 16.0, -5.0, 0.0, 0.0),
    "f0_sd_semitones": (3.6, 0.35, 0.0, -2.2, -2.5),
    "f0_slope_hz_per_s": (-12.0, 6.0, 0.0, 0.0, 0.0),
    "f1_mean_hz": (610.0, 35.0, -2.5, 0.0, 0.0),
    "energy_mean_db": (64.0, 3.0, 0.4, 0.0, 0.0),
    "energy_sd_db": (8.5, 0.7, 0.0, -1.2, -1.5),
    "jitter_percent": (0.55, 0.09, 0.0, 2.0, 3.0),
    "shimmer_percent": (3.4, 0.6, 0.0, 0.3, 0.8),
    "hnr_db": (21.0, 2.5, 0.0, 0.0, -0.6),
    "pause_mean_s": (0.42, 0.06, 0.0, 2.2, 2.5),
    "pauses_per_s": (0.45, 0.08, 0.0, 0.0, 0.0),
    "syllables_per_s": (4.6, 0.5, 0.0, 0.0, -0.4),
    "voiced_mean_s": (0.28, 0.04, 0.0, 0.0, 0.0),
    "voiced_sd_s": (0.16, 0.025, 0.0, 0.0, 0.0),
    "unvoiced_mean_s": (0.09, 0.012, 0.0, 0.0, 0.0),
    "voiced_to_silence": (2.4, 0.35, 0.0, 0.0, 0.0),
}
_WORST_SEVERITY = 80


def synthetic_cohort(n_samples: int = 85, *, rng: RngLike = 0) -> "pd.DataFrame":
    """Made-up speakers: `sex`, `group` and `severity` (0 for controls), then 16 features.

    Pitch and the first formant differ by sex. Patients differ mainly in `f0_sd_semitones`,
    `jitter_percent` and `pause_mean_s`, and more so with severity. One control is a planted
    outlier, with a patient's jitter and more. The index holds the speakers' ids.

    Returns:
        A frame with a row for each speaker.

    >>> cohort = synthetic_cohort()
    >>> X = cohort.drop(columns=["sex", "group", "severity"])
    >>> X.shape
    (85, 16)
    """
    import pandas as pd

    n_samples = check_count("n_samples", n_samples, low=8)
    random = np.random.default_rng(draw_seed(rng))
    is_patient = random.permutation(n_samples) < round(n_samples * 37 / 85)
    is_male = random.permutation(n_samples) < round(n_samples * 38 / 85)
    severity = is_patient * np.ceil(_WORST_SEVERITY * random.beta(2, 2.5, n_samples))

    typical, spread, *shifts = np.array(list(_FEATURES.values())).T
    traits = np.column_stack([is_male, is_patient, severity / _WORST_SEVERITY])
    scores = random.standard_normal((n_samples, len(_FEATURES))) + traits @ shifts
    outlier = random.choice(np.flatnonzero(~is_patient))
    scores[outlier, list(_FEATURES).index("jitter_percent")] = 9

    digits = len(str(n_samples))
    ids = pd.Index([f"S{number + 1:0{digits}}" for number in range(n_samples)], name="speaker")
    labels = {
        "sex": np.where(is_male, "male", "female"),
        "group": np.where(is_patient, "patient", "control"),
        "severity": severity.astype(int),
    }
    features = dict(zip(_FEATURES, np.round(typical + spread * scores, 4).T, strict=True))
    return pd.DataFrame(labels | features, index=ids)
