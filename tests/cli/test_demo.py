import subprocess
import sys

import pandas as pd
import pytest

from simmap.cli import main
from simmap.datasets import synthetic_cohort

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["sklearn", "dask", "distributed", "kaldiio", "parselmouth"]))
from simmap.cli import main
main(["demo"])
"""


def test_the_demo_needs_no_extra_and_replaces_no_file(tmp_path):
    (tmp_path / "simmap-demo.png").write_text("mine")
    out = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS], cwd=tmp_path, text=True)

    assert "synthetic" in out
    assert "f0_sd_semitones + jitter_percent + pause_mean_s" in out
    assert (tmp_path / "simmap-demo.png").read_text() == "mine"
    assert (tmp_path / "simmap-demo-2.png").read_bytes().startswith(b"\x89PNG")
    assert "The data is synthetic" in (tmp_path / "simmap-demo-2.html").read_text("utf-8")
    table = pd.read_csv(tmp_path / "simmap-demo-2.csv", index_col=0)
    pd.testing.assert_frame_equal(table, synthetic_cohort())


def test_an_unknown_kind_of_output_is_refused_before_any_work(tmp_path, capsys):
    with pytest.raises(SystemExit) as stop:
        main(["demo", "-o", str(tmp_path / "demo.docx")])
    out, err = capsys.readouterr()
    assert (stop.value.code, out) == (2, "")
    assert ".html" in err
