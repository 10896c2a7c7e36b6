"""Reads the gallery's JUnit as a CI server does, and its Markdown with GitHub's own parser."""

import html
import re
import sys
from pathlib import Path

import cmarkgfm
from junitparser import JUnitXml

folder = Path(sys.argv[1])
hostile = (folder / "hostile.txt").read_text().replace("\x1b", "\\u{1b}")

[suite] = JUnitXml.fromfile(str(folder / "gallery.xml"))
results = {case.name: [type(result).__name__ for result in case.result] for case in suite}
assert results == {
    "slows_down": ["Failure"],
    hostile: ["Failure"],
    "stops": ["Error"],
    "vibration": ["Skipped"],
    "scan_alive": [],
}, results
assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (5, 2, 1, 1)

page = cmarkgfm.github_flavored_markdown_to_html((folder / "gallery.md").read_text())
tags = set(re.findall(r"<(\w+)", page))
assert tags <= {"h2", "h3", "p", "table", "thead", "tbody", "tr", "th", "td", "ul", "li", "pre", "code", "br"}, tags
assert html.unescape(page).replace("\u200b", "").count(hostile) == 10, page
