import re
from html import unescape

import pytest

from simmap.report import write_report


@pytest.fixture
def report_text(tmp_path):
    def write(*arguments, **options):
        write_report(tmp_path / "report.html", *arguments, **options)
        body = (tmp_path / "report.html").read_text("utf-8").rpartition("<body>")[2]
        return " ".join(unescape(re.sub(r"(?s)<script.*?</script>|<.*?>", " ", body)).split())

    return write
