"""A whole study: searches of several sizes and metrics, the choice among them, and its tests."""

from simmap.study._run import run_study
from simmap.study._study import Study

__all__ = ["Study", "run_study"]
