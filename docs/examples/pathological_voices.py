"""Rebuild the tables and figures of pathological-voices.md.

python docs/examples/pathological_voices.py DATA_FOLDER
"""

from dataclasses import dataclass
from pathlib import Path

import click
import pandas as pd

import simmap
from simmap import plot, targets
from simmap.search import held_out_score

IMAGES = Path(__file__).parents[1] / "images"
DPI = 100
PAPER = {"loss": "absolute", "balance": False, "scale": "centered"}


@dataclass(frozen=True)
class Cohort:
    """One row for each speaker, as in the paper."""

    name: str
    features: pd.DataFrame
    labels: pd.DataFrame
    """Whichever of sex, group and a graded score the data has."""
    mean_f0: tuple[str, ...] = ()
    """The features that measure it."""


def dysphonia(data: Path) -> Cohort:
    table = simmap.speech.extract_features(data / "speech/voiced/wav", progress=True).to_frame()
    table.index = table.index.str.removesuffix(".wav")
    # Every file peaks at full scale, so its absolute level means nothing.
    features = table.dropna(axis=1).drop(columns=["energy_mean_db", "energy_max_db"])
    labels = simmap.read_table(data / "speech/voiced/labels.csv").set_index("id").loc[table.index]
    labels["group"] = labels["group"].where(labels["group"] == "healthy", "patient")
    labels = labels[["sex", "group", "vhi"]].rename(columns={"vhi": "VHI"})
    return Cohort("VOICED", features, labels, ("f0_mean_hz",))


def per_speaker(
    name: str,
    table: pd.DataFrame,
    speaker: str,
    labels: dict[str, str],
    mean_f0: tuple[str, ...] = (),
) -> Cohort:
    means = table.groupby(speaker).mean()
    known = means[list(labels)].rename(columns=labels)
    if "group" in known:
        known["group"] = known["group"].map({0: "healthy", 1: "patient"})
    return Cohort(name, means.drop(columns=list(labels)), known, mean_f0)


def parkinsons(folder: Path) -> list[Cohort]:
    little = simmap.read_table(folder / "parkinsons.data")
    little["name"] = little["name"].str.rpartition("_")[0]
    naranjo = simmap.read_table(folder / "naranjo.csv").drop(columns="Recording")
    sakar = simmap.read_table(folder / "sakar2018_subset.xlsx")
    tsanas = simmap.read_table(folder / "parkinsons_updrs.data")
    tsanas = tsanas.drop(columns=["age", "test_time", "motor_UPDRS"])
    # These recordings are all of about one length, so a count of pulses measures F0 too.
    pitch = "meanPeriodPulses", "numPulses", "numPeriodsPulses"
    return [
        per_speaker("Little", little, "name", {"status": "group"}),
        per_speaker("Naranjo", naranjo, "ID", {"Gender": "sex", "Status": "group"}),
        per_speaker("Sakar", sakar, "id", {"gender": "sex", "class": "group"}, pitch),
        per_speaker("Tsanas", tsanas, "subject#", {"sex": "sex", "total_UPDRS": "UPDRS"}),
    ]


def print_row(cohort: Cohort, *cells: object) -> None:
    size = "{} x {}".format(*cohort.features.shape)
    print("|", " | ".join(map(str, [cohort.name, size, *cells])), "|")


def best_subset(result: simmap.SearchResult) -> str:
    return ", ".join(f"`{name}`" for name in result.names[0])


def tested(cohort: Cohort, target: targets.Target, size: int) -> simmap.SearchResult:
    """Search the magnitude maps, and print the best subset, its p-value and a held-out score."""
    options = {"metric": "magnitude", "rng": 0, "progress": True}
    strata = cohort.labels.get("sex")
    test = simmap.permutation_test(cohort.features, target, size, strata=strata, **options)
    held_out = held_out_score(cohort.features, target, size, **options)
    print_row(cohort, best_subset(test.result), f"{test.p_value:.3f}", f"{held_out.score:.2f}")
    return test.result


def graded_score(cohort: Cohort, score: str, images: Path) -> None:
    scores = cohort.labels[score]
    maps = [
        simmap.similarity_map(cohort.features, metric=metric, order_by=scores.round(2))
        for metric in ("cosine", "magnitude")
    ]
    titles = [f"{cohort.name}, all features: {each.metric}" for each in maps]
    figure = plot.similarity_maps(maps, titles=titles, shared_scale=False)
    figure.savefig(images / f"voices-{score.lower()}.png", dpi=DPI)
    tested(cohort, targets.graded(scores), 2)


def sanity_check(cohort: Cohort) -> simmap.SearchResult:
    """Search for sex with the paper's settings, then with the defaults."""
    for name, options in ("the paper's", PAPER), ("default", {}):
        target = targets.classes(cohort.labels["sex"])
        result = simmap.search_subsets(cohort.features, target, 2, metric="cosine", **options)
        with_f0 = sum(not set(names).isdisjoint(cohort.mean_f0) for names in result.names)
        print_row(cohort, name, best_subset(result), with_f0)
    return result


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--images", type=click.Path(exists=True, path_type=Path), default=IMAGES)
def main(data: Path, images: Path) -> None:
    voiced = dysphonia(data)
    little, naranjo, sakar, tsanas = parkinsons(data / "tables")

    print("Graded scores: best pair, p-value, held-out rank correlation")
    graded_score(voiced, "VHI", images)
    graded_score(tsanas, "UPDRS", images)

    print("Sex: settings, best pair, how many of the ten best hold mean F0")
    by_sex = sanity_check(voiced)
    sanity_check(sakar)
    plot.similarity_map(by_sex.map()).figure.savefig(images / "voices-sex.png", dpi=DPI)

    print("Patients against controls: best subset, p-value, held-out AUC")
    # The paper's size of four, except where that is five million subsets for each shuffle.
    sizes = (voiced, 4), (little, 4), (naranjo, 4), (sakar, 2)
    maps = {
        cohort.name: tested(cohort, targets.classes(cohort.labels["group"]), size).map()
        for cohort, size in sizes
    }
    shown = ["VOICED", "Naranjo"]
    figure = plot.similarity_maps([maps[name] for name in shown], titles=shown, shared_scale=False)
    figure.savefig(images / "voices-patients.png", dpi=DPI)


if __name__ == "__main__":
    main()
