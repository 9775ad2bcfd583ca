"""Rebuild the tables and figures of pathological-voices.md.

simmap extract DATA/speech/voiced/wav --meta DATA/speech/voiced/labels.csv -o voiced.csv
python docs/examples/pathological_voices.py voiced.csv DATA/tables
"""

from pathlib import Path
from typing import Any

import click

import simmap
from simmap import plot

IMAGES = Path(__file__).parents[1] / "images"
DPI = 110
# Every VOICED file peaks at full scale, so its absolute level means nothing.
LEVELS = ["energy_mean_db", "energy_max_db"]
PATIENTS = {"classes": "group", "pool": ["control=healthy", "patient=*"]}


def studied(name: str, source: Any, **table: Any) -> simmap.Study:
    """Run the default study, and print it as a row of a table."""
    study = simmap.run_study(simmap.load_dataset(source, **table))
    held_out = study.held_out
    alone = "" if study.covariates_score is None else f"{study.covariates_score:.2f}"
    score = "{:.2f} ({:.2f} to {:.2f})".format(held_out.score, *held_out.interval)
    chosen = ", ".join(f"`{feature}`" for feature in study.best.names[0])
    print(f"| {name} | {chosen} | {study.p_value:.3f} | {score} | {alone} |", flush=True)
    return study


def dysphonia(path: Path, images: Path) -> None:
    table = simmap.read_table(path)
    table["order"] = table["file"].str.extract(r"(\d+)").astype(int)
    voices = {"exclude": [*LEVELS, "order"]}

    studied("nothing", table, **voices, **PATIENTS)
    study = studied("age, sex", table, **voices, **PATIENTS, adjust=["age", "sex"])
    studied("age, sex, order", table, **voices, **PATIENTS, adjust=["age", "sex", "order"])
    print(study.effects().to_string())
    plot.effects(study).savefig(images / "voices-effects.png", dpi=DPI)

    for kind in "hypokinetic dysphonia", "hyperkinetic dysphonia", "reflux laryngitis":
        rows = table[table["group"].isin(["healthy", kind])]
        study = studied(kind, rows, **voices, classes="group", adjust=["age", "sex"])
        if kind.startswith("hypo"):
            print(study.effects().to_string())
            plot.similarity_map(study.map()).figure.savefig(images / "voices-map.png", dpi=DPI)

    patients = table[table["group"] != "healthy"]
    studied("VHI", patients, **voices, graded="vhi", adjust=["age", "sex"])
    by_sex = simmap.load_dataset(table, **voices, classes="sex")
    for paper in True, False:
        pairs = simmap.search_subsets(by_sex.X, by_sex.target, 2, paper=paper).names
        print(f"Sex, {paper=}:", pairs[0], sum("f0_mean_hz" in pair for pair in pairs))


def parkinsons(tables: Path) -> None:
    studied("Little", tables / "parkinsons.data", classes="status")
    studied("Naranjo", tables / "naranjo.csv", classes="Status", adjust="Gender")
    studied("Sakar", tables / "sakar2018_subset.xlsx", classes="class", adjust="gender")
    # One row a patient, to compare patients with each other as the paper does.
    tsanas = simmap.read_table(tables / "parkinsons_updrs.data").groupby("subject#").mean()
    tsanas = tsanas.drop(columns=["test_time", "motor_UPDRS"])
    studied("Tsanas", tsanas, graded="total_UPDRS", adjust=["age", "sex"])


@click.command(help=__doc__)
@click.argument("voiced", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("tables", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--images", type=click.Path(exists=True, path_type=Path), default=IMAGES)
def main(voiced: Path, tables: Path, images: Path) -> None:
    dysphonia(voiced, images)
    parkinsons(tables)


if __name__ == "__main__":
    main()
