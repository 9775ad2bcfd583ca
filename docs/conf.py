"""Sphinx's settings: `sphinx-build -c docs . site` builds the manual and the reference.

The sources are read from the repository's root, so that links work alike on GitHub and on the site.
"""

import re
import shutil
from importlib import metadata
from typing import Any

from sphinx.application import Sphinx

project = "simmap"
release = metadata.version("simmap")

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click"]
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "build", "site"]
myst_heading_anchors = 3

default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
autodoc_class_signature = "separated"
autodoc_default_options = {
    "members": True,
    "exclude-members": "__init__, __new__, get_metadata_routing",
    # Results inherit `save` and `to_csv`. What comes from these bases is not simmap's.
    "inherited-members": "BaseException, ImportError, BaseEstimator, _SetOutputMixin, str, tuple",
}
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"simmap {release}"
html_show_copyright = False
html_copy_source = False

HIDDEN_COLON = "\N{RATIO}"


def add_contents(_app: Sphinx, name: str, source: list[str]) -> None:
    """The sidebar is the README's table of pages: a row is a section."""
    if name != root_doc:
        return
    for caption, cell in re.findall(r"^\| (.+?) \| (\[.+)$", source[0].split("## Manual")[1], re.M):
        pages = "\n".join(re.findall(r"\]\((.+?)\.(?:md|rst)\)", cell))
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n\n{pages}\n```\n"


def hide_colons(_app: Sphinx, kind: str, *details: Any) -> None:
    """Napoleon takes whatever precedes a colon for a type. Ours are plain sentences."""
    lines = details[-1]
    firsts = [n + 1 for n, line in enumerate(lines) if line in ("Returns:", "Yields:")]
    if lines and kind in ("attribute", "property", "data"):
        firsts.append(0)
    for n in firsts:
        lines[n] = lines[n].replace(":", HIDDEN_COLON)


def show_colons(*details: Any) -> None:
    lines = details[-1]
    lines[:] = [line.replace(HIDDEN_COLON, ":") for line in lines]


def add_index(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.connect("source-read", add_contents)
    app.connect("autodoc-process-docstring", hide_colons, priority=400)
    app.connect("autodoc-process-docstring", show_colons, priority=600)
    app.connect("build-finished", add_index)
