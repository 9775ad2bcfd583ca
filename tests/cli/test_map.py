import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from simmap import plot
from simmap.cli import main
from simmap.datasets import synthetic_cohort

COHORT = synthetic_cohort(30)
SORTED = COHORT.sort_values(["sex", "group", "severity"], kind="stable")
SORT = "--sort sex,group,severity"


@pytest.fixture
def simmap_map(tmp_path, monkeypatch, capsys):
    """Runs `simmap map` on the cohort, and returns the exit status, output and notes."""
    monkeypatch.chdir(tmp_path)
    COHORT.to_csv("cohort.csv")

    def run(options):
        with pytest.raises(SystemExit) as stop:
            main(["map", "cohort.csv", *options.split()])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def saved(monkeypatch):
    figures = []
    monkeypatch.setattr(plot, "save", lambda drawing, path: figures.append(drawing.figure))
    return figures


def test_the_figure_the_csv_and_the_json_share_one_order(simmap_map, saved):
    status, out, _ = simmap_map(f"{SORT} --metric euclidean --scale none -o m.png -o m.csv --json")
    assert status == 0
    expected, (ax,) = cdist(SORTED.iloc[:, 3:], SORTED.iloc[:, 3:]), saved[0].axes
    table = pd.read_csv("m.csv", index_col=0)
    np.testing.assert_allclose([table, ax.images[0].get_array()], [expected] * 2, atol=1e-9)
    ticks = [label.get_text() for label in ax.get_yticklabels()]
    listed = json.loads(out)["maps"][0]["samples"]
    assert list(table.index) == list(table.columns) == ticks == listed == list(SORTED.index)


def test_both_of_the_papers_metrics_are_drawn_by_default(simmap_map, saved):
    simmap_map(f"{SORT} -o m.png")
    assert [ax.get_title("left") for ax in saved[0].axes] == ["Cosine map", "Magnitude map"]


def test_without_an_output_a_figure_is_written_under_a_free_name(simmap_map, tmp_path):
    (tmp_path / "cohort-map.png").write_text("mine")
    assert "cohort-map-2.png" in simmap_map("--sort group --metric cosine")[2]
    assert (tmp_path / "cohort-map-2.png").read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "cohort-map.png").read_text() == "mine"


@pytest.mark.parametrize("option", ["--json", "--outliers"])
def test_asking_for_printed_output_writes_no_file(option, simmap_map, tmp_path):
    assert simmap_map(option)[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["cohort.csv"]


@pytest.mark.parametrize("name", ["map", "demo", "report"])
def test_help_imports_nothing_heavy(name):
    command = [sys.executable, "-X", "importtime", "-m", "simmap", name, "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not {"pandas", "matplotlib", "plotly", "scipy"} & set(imports.split())


def test_paper_chooses_the_papers_scalings(simmap_map):
    _, out, _ = simmap_map(f"{SORT} --paper --outliers --json")
    assert [each["scale"] for each in json.loads(out)["maps"]] == ["centered", "symmetric"]


def test_the_planted_outlier_is_listed_first_and_marked(simmap_map, saved):
    planted = COHORT["jitter_percent"].idxmax()
    _, out, _ = simmap_map("--sort group --exclude severity --outliers -o m.png")
    assert f"1. {planted} (control)" in out
    row = list(COHORT.sort_values("group", kind="stable").index).index(planted)
    assert row in saved[0].axes[0].lines[-1].get_ydata()


def test_an_outlier_whose_id_repeats_is_named_by_its_row_in_the_file(simmap_map):
    planted = COHORT["jitter_percent"].argmax()
    table = COHORT.set_axis(pd.Index(["ann", "bo"] * 15, name="speaker"))
    table.iloc[0, -1] = np.nan
    table.to_csv("cohort.csv")
    options = "--sort group --exclude severity --missing drop-rows --outliers"
    assert f"1. {table.index[planted]}, row {planted + 2} (control)" in simmap_map(options)[1]
    (first, *_) = json.loads(simmap_map(f"{options} --json")[1])["maps"][0]["outliers"]
    assert (first["sample"], first["row"]) == (table.index[planted], planted + 2)


@pytest.mark.parametrize(
    ("options", "n_panels"),
    [
        ("--sort severity --view labels", 1),
        ("--sort hnr_db --view target", 4),
        ("--sort group --view target", 1),
        ("--sort group --view embeddings", 4),
    ],
)
def test_each_view_is_one_command(options, n_panels, simmap_map, saved):
    if "embeddings" in options:
        pytest.importorskip("sklearn")
    assert simmap_map(f"{options} -o view.png")[0] == 0
    assert len(saved[0].axes) == n_panels


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--view embeddings --outliers", "-o embeddings.png"),
        ("-o m.jpg", ".tif, .tiff or .csv"),
        ("-o m.csv", "--metric cosine"),
        ("-o cohort.csv --metric cosine", "is an input"),
        ("-o absent/m.png", "does not exist"),
        ("-o m.png --view labels", "--sort"),
        ("-o m.png --vmax -1", "positive"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(options, message, simmap_map, tmp_path):
    before = (tmp_path / "cohort.csv").read_bytes()
    status, _, err = simmap_map(f"-q {options}")
    assert status != 0
    assert message in err
    assert err.count("\n") == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]
