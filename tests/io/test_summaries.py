"""Rows of statistics are told by their values, wherever they stand and whatever they are called."""

import numpy as np
import pandas as pd
import pytest

from simmap import InputError, read_table
from simmap.io._summaries import summary_rows

FEATURES = ["f0", "jitter", "shimmer", "hnr", "updrs"]


def voices(n_rows=24, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n_rows, 5))
    values = noise * [30, 0.2, 0.7, 3, 7] + [160, 0.8, 3, 20, 25]
    table = pd.DataFrame(values, columns=FEATURES).round(2).round({"f0": 1, "hnr": 1, "updrs": 0})
    table.insert(0, "group", np.repeat(["HC", "PD"], n_rows // 2))
    table.insert(0, "id", [f"S{number:02}" for number in range(n_rows)])
    return table


def summary(rows, statistics, digits=2, **labels):
    return rows[FEATURES].agg(statistics).round(digits).assign(**labels)


def stacked(*parts):
    return pd.concat(parts, ignore_index=True)[["id", "group", *FEATURES]]


VOICES = voices()
HC, PD = VOICES[:12], VOICES[12:]
MIXED = VOICES.sample(frac=1, random_state=0)
WIDE = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 40)))
BOTH = ["mean", "std"]
LAYOUTS = {
    "German": (stacked(VOICES, summary(VOICES, ["mean"], id="Mittelwert")), [24]),
    "median": (stacked(VOICES, summary(VOICES, ["median"], id="中央値")), [24]),
    "SD alone": (stacked(VOICES, summary(VOICES, ["std"], id="σ")), [24]),
    "one digit": (stacked(VOICES, summary(VOICES, BOTH, 1, id=["M", "SD"])), [24, 25]),
    "sum": (stacked(VOICES, summary(VOICES, ["sum"], id="Yhteensä")), [24]),
    "range": (stacked(VOICES, summary(VOICES, ["min", "max"], id=["od", "do"])), [24, 25]),
    "like a sample": (stacked(VOICES, summary(VOICES, ["mean"], id="S24", group="PD")), [24]),
    "only numbers": (stacked(VOICES, summary(VOICES, BOTH))[FEATURES], [24, 25]),
    "two features": (stacked(VOICES, summary(VOICES, ["mean"], id="Ø")).iloc[:, :4], [24]),
    "on top": (stacked(summary(VOICES, BOTH, id=["M", "SD"]), VOICES), [0, 1]),
    "after an unknown one": (
        stacked(VOICES, summary(VOICES, ["skew", "mean"], id=["a", "b"])),
        [24, 25],
    ),
    "each group, last": (
        stacked(MIXED, summary(HC, BOTH, id="x", group="HC"), summary(PD, BOTH, id="y")),
        [24, 25, 26, 27],
    ),
    "each group, under it": (
        stacked(HC, summary(HC, BOTH), PD, summary(PD, BOTH))[FEATURES],
        [12, 13, 26, 27],
    ),
    "each speaker": (
        stacked(
            *(
                part
                for at in (0, 3, 6)
                for part in (HC[at:][:3], summary(HC[at:][:3], ["mean"], id="Moyenne"))
            )
        ),
        [3, 7, 11],
    ),
    "wide": (pd.concat([WIDE, WIDE.agg(["median"])]), [9]),
    "tall": (stacked(tall := voices(12_000), summary(tall, ["sum"])), [12_000]),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_summaries_are_found(layout):
    table, rows = LAYOUTS[layout]
    assert summary_rows(table) == rows


def test_a_frame_with_its_description_under_it_is_found_by_its_index_too():
    table = VOICES.set_index("id")[FEATURES]
    assert {24, 25, 26, 27} <= set(summary_rows(pd.concat([table, table.describe()])))


def test_the_error_names_the_rows_and_deleting_them_is_enough(tmp_path):
    table, rows = LAYOUTS["one digit"]
    table.to_csv(path := tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=r"^a.csv: rows 26 and 27 \('M'\) hold totals, means"):
        read_table(path)
    table.drop(index=rows).to_csv(path, index=False)
    assert read_table(path).shape == VOICES.shape


def plain_tables(rng, n_rows, n_columns):
    """Kinds of data in which a sample often lies on a mean, a median or a minimum."""
    shape = n_rows, n_columns
    noise, factor = rng.normal(size=shape), rng.normal(size=(n_rows, 1))
    yield noise.round(1)
    yield np.clip(3 + factor + 0.5 * noise, 1, 5).round()
    yield np.maximum(3 * (factor + 0.3 * noise), 0).round()
    yield (factor * np.arange(1, n_columns + 1)).round(2)
    yield np.exp(3 * (factor + 0.2 * noise)).round(2)
    yield (np.repeat(noise, 3, axis=0)[:n_rows] + 0.02 * noise[::-1]).round(2)
    yield noise[rng.integers(5, size=n_rows)].round(3)
    yield np.maximum(factor + 0.7 * noise, 0.3) + rng.normal(size=n_columns)
    yield noise.cumsum(axis=0).round(1)
    yield np.arange(noise.size).reshape(shape)


def false_alarms(seeds):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        n_rows = rng.choice([6, 12, 24, 80, 300])
        for kind, values in enumerate(plain_tables(rng, n_rows, rng.choice([1, 2, 3, 5, 12, 40]))):
            table = pd.DataFrame(values).assign(group=rng.choice(["HC", "PD"], n_rows))
            table.insert(0, "remark", np.where(rng.random(n_rows) < 0.9, "fine", None))
            if rows := summary_rows(table):
                yield seed, kind, table.shape, rows


def test_samples_are_not_taken_for_summaries():
    assert list(false_alarms(range(8))) == []
