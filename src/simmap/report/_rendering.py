"""Filling in the page's templates."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined
from matplotlib.axes import Axes
from plotly.offline import get_plotlyjs

from simmap import plot
from simmap._core.labels import class_name, level_text
from simmap._core.wording import counted, listed
from simmap.maps import SimilarityMap
from simmap.plot._effect_figures import SIZE, draw_feature
from simmap.plot._interactive import MOST_SAMPLES
from simmap.plot._map_figures import NOTABLE_SCORE
from simmap.plot._output import img_attributes
from simmap.plot._sheet import panel
from simmap.report._finding import number, signed
from simmap.study import Study

TEMPLATES = files("simmap.report") / "templates"
LIBRARIES = ("simmap", "numpy", "scipy", "pandas", "matplotlib", "plotly")
# Plotly's own choice of buttons could include one that uploads the data.
PLOTLY_CONFIG = {
    "modeBarButtons": [["toImage", "zoom2d", "pan2d", "resetScale2d"]],
    "displaylogo": False,
    "responsive": True,
}


def rendered(**content: Any) -> str:
    environment = Environment(
        loader=FunctionLoader(lambda name: (TEMPLATES / name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "picture": img_attributes,
        "hover_map": _hover_map,
        "level": level_text,
        "counted": counted,
        "listed": listed,
        "grouped": "{:,}".format,
        "percent": "{:.0%}".format,
        "short": number,
        "signed": signed,
    }
    environment.globals |= {"plot": plot, "zip": zip, "most_hover_samples": MOST_SAMPLES}
    versions = {"Python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    return environment.get_template("page.html").render(
        class_name=class_name,
        feature_chart=_feature_chart,
        notable_score=NOTABLE_SCORE,
        plotly_js=get_plotlyjs(),
        versions=versions,
        **content,
    )


def _hover_map(result: SimilarityMap, name: str, ids: Sequence[str] | None) -> str:
    return plot.interactive_map(result, ids=ids).to_html(
        config=PLOTLY_CONFIG, include_plotlyjs=False, full_html=False, div_id=f"{name}-map"
    )


def _feature_chart(study: Study, column: int) -> Axes:
    with panel(None, SIZE) as ax:
        draw_feature(ax, study.chosen, column)
    return ax
