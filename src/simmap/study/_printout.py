"""A study as text, as a table and as plain data."""

from typing import Any

import pandas as pd

from simmap._core.wording import listed, numbered
from simmap.search import SearchResult

Study = Any
"""A `Study`, whose module imports this one."""
LEVEL = 0.05
"""A higher p-value is no finding, in the text as in the report."""


def as_text(study: Study) -> str:
    if study.settings.sizes == "auto":
        blocks = [_overview(study), _listing(study, study.best)]
    else:
        blocks = [_listing(study, search) for search in study.searches]
    first, *rest = verdict(study)
    blocks.append([first, *(f"  {line}" for line in rest)])
    if study.stand_ins is not None:
        blocks.append(_effects(study.effects()))
    return "\n\n".join("\n".join(lines) for lines in blocks)


def verdict(study: Study) -> list[str]:
    """The answer, why it was chosen, and its tests."""
    best, searches = study.best, study.searches
    lines = [
        f"Best: {' + '.join(best.names[0])} ({best.settings.metric}, size {best.settings.size})"
    ]
    tried = f"the {len(searches)} searches"
    if len(searches) > 1:
        share = study.explained[study.choice]
        why = "the most of any"
        if share < max(study.explained):
            why = "and no other gains enough to pay for its features"
        lines.append(f"chosen since its map explains {share:.0%} of the label's variance, {why}")
    if study.p_value is None:
        lines.append("not tested against chance")
    else:
        covered = f", for {tried} together" if len(searches) > 1 else ""
        groups = "groups with like covariates" if study.design.strata is None else "strata"
        lines.append(study.tests[0].describe(study.n_as_good, groups) + covered)
        if study.p_value > LEVEL:
            lines.append("so chance could have given this, and these features are no finding")
    if study.held_out is not None:
        lines.append(
            study.held_out.summary + (", the choice included" if len(searches) > 1 else "")
        )
    if names := listed(study.design.covariates.columns):
        lines.append(f"adjusted for {names}: the figures say what the features add to that")
    if study.covariates_score is not None:
        score = f"{study.held_out.measure} {study.covariates_score:.2f}"
        lines.append(f"{names} alone, with no feature, would reach a held-out {score}")
    return lines


def _overview(study: Study) -> list[str]:
    lines = ["The best subset of each search:", "  metric     size  explains  features"]
    for search, share in zip(study.searches, study.explained, strict=True):
        mark, settings = "*" if search is study.best else " ", search.settings
        features = " + ".join(search.names[0])
        unproven = "" if search.exact else "  (beam)" if search.complete else "  (INCOMPLETE)"
        lines.append(
            f"{mark} {settings.metric:<10} {settings.size:>4}  {share:>8.0%}  {features}{unproven}"
        )
    return lines


def _listing(study: Study, search: SearchResult) -> list[str]:
    lines = [search.summary, "  rank  error     features"]
    for rank, (error, label) in enumerate(zip(search.errors, search.labels, strict=True), 1):
        lines.append(f"  {rank:>4}  {_error_text(error)}  {label}")
    lines.append(f"        {_error_text(search.constant_error)}  (a constant map)")
    if search.high_end and any(search.directions[search.subsets.ravel()] < 0):
        lines.append(f"  features rise towards {search.high_end}, once those marked are reversed")
    if search.correlations is not None:
        lines.append(
            f"  the first map's correlation with the target is {search.correlations[0]:.3f}"
        )
    if search is study.best and study.stand_ins is not None:
        ranks = [rank for rank, tie in enumerate(study.stand_ins.ties, 1) if tie][1:]
        lines += [f"  {numbered('rank', ranks, 10)} cannot be told from the first"] if ranks else []
    parts = study.parts_of(search)
    shows_own = study.settings.sizes != "auto" and len(study.searches) > 1
    own = [f"  on its own, {part.summary}" for kind, part in parts.items() if kind != "stability"]
    return (
        lines + own * shows_own + [f"  {p.summary}" for k, p in parts.items() if k == "stability"]
    )


def _effects(effects: pd.DataFrame) -> list[str]:
    lines = [f"Effects, as {effects.attrs['measure']} with a 95% interval:"]
    for name, row in effects.iterrows():
        columns = [column for column in effects.columns if column.startswith("median_")]
        medians = [f"{row[column]:.4g} in {column.removeprefix('median_')!r}" for column in columns]
        size = f"{row['effect_size']:.2f} ({row['ci_low']:.2f} to {row['ci_high']:.2f})"
        text = f"  {name}: {row['direction']}, {size}"
        text += f"; medians {', '.join(medians)}" if medians else ""
        lines.append(text + ("; a passenger, not shown to be needed" if row["passenger"] else ""))
        for what, column in ("near copies", "near_copies"), ("could be replaced by", "stand_ins"):
            if row[column]:
                lines.append(f"      {what}: {listed(row[column].split(', '), 5)}")
    return [*lines, f"  {effects.attrs['note']}"]


def _error_text(error: float) -> str:
    return f"{error:.6f}" if error == 0 or 1e-3 <= error < 1e6 else f"{error:.6e}"


def as_frame(study: Study) -> pd.DataFrame:
    """A test is of the best subset, so it stands in that row alone."""
    frames = []
    for search in study.searches:
        subsets, parts, settings = search.to_frame(), study.parts_of(search), search.settings
        about = pd.DataFrame(
            {"metric": settings.metric, "size": settings.size, "exact": search.exact}, subsets.index
        ).assign(rank=subsets.index + 1, error=subsets.pop("error"))
        about["chosen"] = (subsets.index == 0) & (search is study.best)
        figures = {
            "p_value": getattr(parts.get("permutation test"), "p_value", None),
            "held_out_score": getattr(parts.get("held-out score"), "score", None),
        }
        if search is study.best:
            figures["study_p_value"] = study.p_value
            figures["study_held_out_score"] = getattr(study.held_out, "score", None)
        for name, figure in figures.items():
            if figure is not None:
                about.loc[0, name] = figure
        frames.append(about.join(subsets))
    frame = pd.concat(frames, ignore_index=True)
    return frame[sorted(frame.columns, key=lambda name: name.startswith("feature_"))]


def as_plain(study: Study) -> dict[str, Any]:
    """The study without any row's values, for JSON."""
    best = study.best
    answer = {
        "metric": best.settings.metric,
        "size": best.settings.size,
        "features": best.names[0],
        "reversed": _reversed(best, 0),
        "error": best.errors[0],
        "exact": best.exact,
        "explained": study.explained[study.choice],
        "p_value": study.p_value,
        "held_out": _fields(study.held_out, "measure", "score", "interval", "chance", "scores"),
        "adjusted_for": list(study.design.covariates.columns),
        "covariates_score": study.covariates_score,
        "within_subjects": study.design.within,
    }
    if study.stand_ins is not None:
        answer["effects"] = study.effects().reset_index().to_dict("records")
    searches = [_plain_search(study, search) for search in study.searches]
    return {"searches": searches, "best": answer, "notes": study.notes}


def _plain_search(study: Study, search: SearchResult) -> dict[str, Any]:
    parts = study.parts_of(search)
    record = {
        **search.settings,
        "include": [search.feature_names[column] for column in search.settings.include],
        **(_fields(search, "exact", "complete", "n_subsets", "constant_error") or {}),
        "n_ruled_out": search.n_ruled_out,
        "subsets": [
            {"features": names, "error": error, "reversed": _reversed(search, rank)}
            for rank, (names, error) in enumerate(zip(search.names, search.errors, strict=True))
        ],
        "tested_against_chance": "permutation test" in parts,
    }
    if test := parts.get("permutation test"):
        record["p_value"] = test.p_value
        record["permutations"] = _fields(test, "n_permutations", "n_subjects", "n_strata", "seed")
    if score := parts.get("held-out score"):
        record["held_out"] = _fields(score, "measure", "score", "chance", "scores", "seed")
    if stability := parts.get("stability"):
        record["stability"] = _fields(stability, "n_resamples", "chosen", "seed")
    return record


def _reversed(search: SearchResult, rank: int) -> list[str]:
    return [search.feature_names[c] for c in search.subsets[rank] if c in search.turned_columns]


def _fields(result: object, *names: str) -> dict[str, Any] | None:
    return None if result is None else {name: getattr(result, name) for name in names}
