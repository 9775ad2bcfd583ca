"""What the report of a study claims."""

import numpy as np
import pandas as pd
import pytest

import simmap
from simmap.datasets import synthetic_cohort
from simmap.report._finding import Finding

pytestmark = pytest.mark.filterwarnings("ignore:'severity'")

COHORT = synthetic_cohort()


def studied(table, n_permutations=39, **roles):
    data = simmap.load_dataset(table, **roles)
    return simmap.run_study(data, sizes=2, metrics="cosine", n_permutations=n_permutations)


@pytest.fixture(scope="module")
def study():
    return studied(COHORT, classes="group", exclude="severity", adjust="sex")


def test_the_page_opens_with_the_finding(study, report_text):
    opening = report_text(study).partition("The chosen features")[0]
    for name in study.best.names[0]:
        control, patient = COHORT.groupby("group")[name].median()
        way = "higher" if patient > control else "lower"
        medians = f"median {patient:.4g}, against {control:.4g}"
        assert f"{name} is {way} in patient than in control ({medians}" in opening
    for expected in (
        "help to tell patient from control.",
        f"{study.held_out.score:.0%} of the time",
        "Yes. With the labels shuffled, the search did as well in 0 of 39 runs (p = 0.025)",
        "Adjusted for sex,",
    ):
        assert expected in opening


def test_a_study_opened_without_its_table_gives_the_same_finding(study, report_text, tmp_path):
    study.save(tmp_path / "study.json")
    opened = simmap.load_result(tmp_path / "study.json")
    text = report_text(opened)
    assert "was not at hand" in text
    assert "Prediction for new subjects" in text
    for part in ("headline", "on_new_subjects", "against_chance", "allowed_for"):
        assert getattr(Finding(study), part) in text


def test_noise_is_no_finding_and_too_few_shuffles_decide_nothing():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(40, 8))).add_prefix("f")
    finding = Finding(studied(noise.assign(y=["ill", "well"] * 20), classes="y"))
    assert finding.headline.startswith("No features were found")
    assert finding.against_chance.startswith("No.")
    assert "cannot be told from guessing" in finding.on_new_subjects
    for count in (0, 9):
        assert (
            "chance is not ruled out" in Finding(studied(COHORT, count, classes="group")).headline
        )


def test_the_table_of_mistakes_counts_the_held_out_predictions(study):
    rows = study.predictions()
    expected = pd.crosstab(rows["truth"], rows["prediction"])
    assert Finding(study).confusion.to_dict() == expected.to_dict()


@pytest.mark.parametrize("kind", ["graded", "matrix", "within"])
def test_every_kind_of_target_gives_a_page(kind, report_text):
    table = COHORT[:40].drop(columns="sex")
    if kind == "graded":
        study, words = studied(table, graded="severity"), "agree with the true severity"
    elif kind == "matrix":
        distances = np.abs(np.subtract.outer(*[table.pop("severity").to_numpy()] * 2))
        matrix = pd.DataFrame(distances, table.index, table.index)
        study, words = studied(table, matrix=matrix), "agree with the given distances"
    else:
        table = table.assign(id=np.arange(40) // 2, group=["before", "after"] * 20)
        study, words = studied(table, classes="group", subjects="id"), "compared only with itself"
    assert words in report_text(study)
