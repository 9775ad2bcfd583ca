"""Awkward names, and a check that a figure's text is all in the clear."""

from itertools import combinations

from matplotlib.text import Text

from simmap.datasets import synthetic_cohort

ID_STEMS = ["Пациент_запись_", "$x_1$<script>_", "a_very_long_recording_name_", r"$\nonsense{$_"]


def awkward_cohort(n_samples):
    """The synthetic cohort with long, non-Latin and formula-like names in every role."""
    cohort = synthetic_cohort(n_samples)
    cohort.index = [f"{ID_STEMS[row % len(ID_STEMS)]}{row:03}" for row in range(n_samples)]
    groups = {"control": "Υγιής ομάδα ελέγχου", "patient": "Parkinson's <b>$late$</b> & medicated"}
    cohort["group"] = cohort["group"].map(groups)
    return cohort.rename(
        columns={
            "severity": r"Total $\UPDRS$ score at the first of the visits",
            "jitter_percent": "<script>alert(1)</script> jitter of the sustained vowel $x_1$",
            "pause_mean_s": "Средняя длительность паузы в секундах",
        }
    )


def drawn_texts(figure, monkeypatch):
    """Each piece of text that is really painted, with its box in pixels."""
    found, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            found[id(text)] = text.get_text(), Text.get_window_extent(text, renderer).frozen()

    # Asking for them gives a map's ids their ticks.
    figure.findobj(Text)
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        figure.draw_without_rendering()
    return list(found.values())


def assert_legible(drawing, monkeypatch):
    figure = drawing.figure
    texts = drawn_texts(figure, monkeypatch)
    assert texts
    assert not [text for text, _ in texts if "…" in text]
    page = figure.bbox.padded(1)
    cut_off = [
        text for text, box in texts if not (page.contains(*box.p0) and page.contains(*box.p1))
    ]
    assert not cut_off
    inner = [(text, box.padded(-0.5)) for text, box in texts]
    assert not [(a, b) for (a, one), (b, other) in combinations(inner, 2) if one.overlaps(other)]
