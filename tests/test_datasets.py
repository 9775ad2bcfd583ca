import pytest
from scipy.stats import ttest_ind

from simmap import InputError
from simmap.datasets import LABEL_COLUMNS, synthetic_cohort


def strongest(cohort, is_member, count):
    X = cohort.drop(columns=list(LABEL_COLUMNS))
    statistics = abs(ttest_ind(X[is_member], X[~is_member]).statistic)
    return set(X.columns[statistics.argsort()[-count:]])


def test_the_cohort_differs_as_its_description_says():
    cohort = synthetic_cohort(756)
    is_patient = cohort["group"] == "patient"
    assert strongest(cohort, is_patient, 3) == {"f0_sd_semitones", "jitter_percent", "pause_mean_s"}
    assert strongest(cohort, cohort["sex"] == "male", 2) == {"f0_mean_hz", "f1_mean_hz"}
    assert ((cohort["severity"] > 0) == is_patient).all()
    assert cohort.loc[cohort["jitter_percent"].idxmax(), "group"] == "control"


def test_the_seed_decides_the_cohort():
    assert synthetic_cohort().equals(synthetic_cohort())
    assert not synthetic_cohort().equals(synthetic_cohort(rng=1))


def test_a_tiny_cohort_is_refused():
    with pytest.raises(InputError, match="at least 8"):
        synthetic_cohort(3)
