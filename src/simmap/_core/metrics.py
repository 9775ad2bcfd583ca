"""The one list of metrics, losses and scalings."""

from dataclasses import dataclass

from simmap._core.errors import check_choice


@dataclass(frozen=True)
class Metric:
    code: int
    """Its number in the kernels' `Metric` enum."""
    title: str
    scale: str
    """What "auto" stands for."""
    paper_scale: str


METRICS = {
    "cosine": Metric(0, "1 − cosine", "centered", "centered"),
    "magnitude": Metric(1, "difference in magnitude", "unit", "symmetric"),
    "euclidean": Metric(2, "Euclidean distance", "unit", "symmetric"),
}
DEFAULT_METRICS = ("cosine", "magnitude")
LOSSES = ("absolute", "pearson", "spearman")
"""In the order of the kernels' `Loss` enum."""
SCALES = ("unit", "symmetric", "centered", "standard", "none")


def resolve_scale(scale: str, metric: str, *, paper: bool = False) -> str:
    """Check both options, and say what "auto" means for this metric."""
    check_choice("metric", metric, METRICS)
    check_choice("scale", scale, ("auto", *SCALES))
    if scale != "auto":
        return scale
    return METRICS[metric].paper_scale if paper else METRICS[metric].scale
