"""One HTML file with the maps, searches, outliers and cluster verdict of a table."""

from simmap.report.page import write_report

__all__ = ["write_report"]
