"""How often a study is right where the truth is known, as a Markdown table.

python -m bench.calibrate_study [--draws 400] [PART ...]
"""

import argparse
import warnings

import numpy as np
from sklearn.metrics import roc_auc_score

from simmap import SimmapWarning, run_study
from tests import planted

UNTESTED = {"n_permutations": 0, "n_folds": 0}
# With 19 shuffles, p is at most 0.05 just when none does as well.
TESTED = {"n_permutations": 19}
NULLS = {
    "noise": planted.noise,
    **{
        f"{kind} confounder": lambda seed, kind=kind: planted.confounded(seed, kind)
        for kind in planted.CONFOUNDERS
    },
    "drifting scores": planted.drifting,
    "drift, one baseline and five later visits": lambda seed: planted.drifting(seed, "classes"),
}


def recovery(seeds):
    studies = [
        run_study(planted.dataset(planted.four_features(s), classes="y"), **UNTESTED) for s in seeds
    ]
    for metric in ("cosine", "magnitude"):
        fours = (
            s
            for study in studies
            for s in study.searches
            if (s.settings.metric, s.settings.size) == (metric, 4)
        )
        found = np.mean([planted.found_and_others(search.names[0])[0] for search in fours])
        yield f"of four planted features, {metric} finds", f"{found:.2f}"
    found, others = np.transpose([planted.found_and_others(each.best.names[0]) for each in studies])
    yield (
        "the choice holds three or more, and at most one other",
        f"{np.mean((found >= 3) & (others <= 1)):.0%}",
    )


def nulls(seeds):
    for name, make in NULLS.items():
        studies = [run_study(make(seed), rng=seed, **TESTED) for seed in seeds]
        held_out = [study.held_out for study in studies]
        yield (
            f"{name}: p at most 0.05",
            f"{np.mean([each.p_value <= 0.05 for each in studies]):.1%}",
        )
        yield (
            f"{name}: held-out score less chance",
            f"{np.mean([h.score - h.chance for h in held_out]):+.3f}",
        )
        covers = [h.interval[0] <= h.chance <= h.interval[1] for h in held_out]
        yield f"{name}: its interval holds chance", f"{np.mean(covers):.0%}"


def power(seeds):
    for kind in planted.CONFOUNDERS:
        studies = (
            run_study(planted.confounded(s, kind, 1.0), rng=s, n_folds=0, **TESTED) for s in seeds
        )
        yield (
            f"1 SD in two features, {kind} confounder: found",
            f"{np.mean([each.p_value <= 0.05 for each in studies]):.0%}",
        )


def effects(seeds):
    for rows_each in (1, 3):
        tables = (
            planted.dataset(planted.speakers(s, rows_each), classes="y", subjects="subject")
            for s in seeds
        )
        rows = [
            run_study(data, sizes=1, metrics="magnitude", include="f0", **UNTESTED)
            .effects()
            .iloc[0]
            for data in tables
        ]
        covers = np.mean([row["ci_low"] <= 0.8 <= row["ci_high"] for row in rows])
        yield f"an effect's interval covers it, {rows_each} row(s) a speaker", f"{covers:.1%}"
    marked = {True: [], False: []}
    for seed in seeds:
        data = planted.dataset(planted.four_features(seed), classes="y")
        frame = run_study(data, sizes=5, **UNTESTED).effects()
        for stem, flags in frame["passenger"].groupby(
            frame.index.str.partition("_", expand=False).str[0]
        ):
            # Of a feature and its copies, one is needed.
            needed = int(stem in planted.TRUE)
            flags = sorted(flags)
            marked[True] += flags[:needed]
            marked[False] += flags[needed:]
    yield "a passenger is marked", f"{np.mean(marked[False]):.0%}"
    yield "a needed feature is marked", f"{np.mean(marked[True]):.0%}"


def placing(seeds):
    fresh, covers = planted.four_features(10**6, 2000), []
    for seed in seeds:
        data = planted.dataset(planted.four_features(seed), classes="y")
        study = run_study(data, rng=seed, n_permutations=0)
        low, high = study.held_out.interval
        covers.append(low <= roc_auc_score(fresh["y"], study.place(fresh)["score"]) <= high)
    yield "the AUC of 2,000 placed rows is in the held-out interval", f"{np.mean(covers):.0%}"


PARTS = {part.__name__: part for part in (recovery, nulls, power, effects, placing)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--draws", type=int, default=400)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SimmapWarning)
    print(f"| in {arguments.draws} draws | |\n|---|---|")
    for name in arguments.parts or PARTS:
        for what, figure in PARTS[name](range(arguments.draws)):
            print(f"| {what} | {figure} |", flush=True)


if __name__ == "__main__":
    main()
