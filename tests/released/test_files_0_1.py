"""Files that simmap 0.1.0 stored. Users keep such files for years: never rewrite these."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from simmap import InputError, load_dataset, run_study, search_subsets
from simmap.cli import main
from simmap.search import load_results, save_results

FILES = Path(__file__).with_name("files_0_1")
COMMANDS = {"search": "--size 4", "test": "--features f0..f59 --size 3 --permutations 1999"}


def assert_holds(new, old):
    """All that the old output said, the new one says too."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == (pytest.approx(old, rel=1e-11) if isinstance(old, float) else old)


def test_saved_results_open_whole_and_save_again(tmp_path):
    results = load_results(FILES / "results.json")
    save_results(results, tmp_path / "again.json")
    old, new = (
        json.loads(f.read_text())["results"]
        for f in (FILES / "results.json", tmp_path / "again.json")
    )
    assert_holds(new, old)
    assert [repr(each) for each in load_results(tmp_path / "again.json")] == [*map(repr, results)]
    assert (results[4].directions == 1).all()
    assert np.isfinite(results[4].map().values).all()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_checkpoint_resumes_under_the_settings_that_it_was_started_with(name, tmp_path, capsys):
    path = shutil.copy(FILES / f"{name}_checkpoint.json", tmp_path)
    words = [str(FILES / "table.csv"), "--checkpoint", path, "--json", "--classes", "status"]
    # The second run reads the file as this release has written it.
    for _ in range(2):
        with pytest.raises(SystemExit, match="0"):
            main(["search", *words, *COMMANDS[name].split()])
        expected = json.loads((FILES / f"{name}_expected.json").read_text())
        assert_holds(json.loads(capsys.readouterr().out), expected)


def only_the_finished_search(tmp_path, change=lambda subsets: subsets):
    document = json.loads((FILES / "search_checkpoint.json").read_text())
    document["searches"] = [first := document["searches"][0]]
    first["subsets"] = change(first["subsets"])
    (path := tmp_path / "run.json").write_text(json.dumps(document))
    return load_dataset(FILES / "table.csv", classes="status"), path


def test_python_resumes_under_the_old_defaults_too(tmp_path):
    data, path = only_the_finished_search(tmp_path)
    assert search_subsets(data.X, data.target, 4, checkpoint=path).settings.loss == "absolute"
    with pytest.raises(InputError, match=r"loss \(absolute there, pearson here\)"):
        search_subsets(data.X, data.target, 4, loss="pearson", checkpoint=path)


@pytest.mark.parametrize("change", [lambda s: s[1:], lambda s: [*s[1:], [0, 1, 2, 3]]])
def test_a_finished_checkpoint_without_its_best_subset_is_damaged(tmp_path, change):
    data, path = only_the_finished_search(tmp_path, change)
    with pytest.raises(InputError, match="is damaged"):
        run_study(data, sizes=4, checkpoint=path)


@pytest.mark.parametrize(
    "words", ["--classes status --strata sex", "--classes phase --subjects id"]
)
def test_a_checkpoint_keeps_age_as_a_feature_and_the_values_as_given(words, tmp_path, capsys):
    name = words.split()[1]
    path = shutil.copy(FILES / f"people_{name}_checkpoint.json", tmp_path)
    expected = json.loads((FILES / f"people_{name}_expected.json").read_text())
    words += " --size 2 --top 2 --json" + " --permutations 19" * (name == "status")
    with pytest.raises(SystemExit, match="0"):
        main(["search", str(FILES / "people.csv"), "--checkpoint", path, *words.split()])
    assert_holds(json.loads(capsys.readouterr().out), expected)
