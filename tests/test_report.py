import base64
import csv
import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest

from otbrun.core.boxfile import write_boxes
from tests.plain_scores import TRUTH
from tests.support import program, shifted_run

AWKWARD = ["a_b&<i>50%", "=1+$x^{2}$|~#", "_[under]*"]


@pytest.fixture
def report(otbrun, clips):
    for shift, name in enumerate(AWKWARD):
        shifted_run(clips, name, 9 * shift)
    return Path(otbrun("report", "--baseline", AWKWARD[0]).stdout.strip()).resolve()


def test_the_page_stands_alone_and_sorts_in_a_browser(report, tmp_path, browser_page):
    page = browser_page(shutil.copy(report, tmp_path / "alone.html"))
    names = page.locator("table.ranking td:first-child")
    assert names.all_text_contents() == AWKWARD
    page.locator("table.ranking").get_by_text("Centre error").click()
    assert names.all_text_contents() == AWKWARD[::-1]
    for expected in (["east", "north", "west"], ["west", "north", "east"]):
        page.locator("table.sequences-auc th").first.click()
        assert page.locator("table.sequences-auc td:first-child").all_text_contents() == expected
    page.select_option("#sequence", "west")
    assert page.locator("#strips svg").count() == 3
    assert page.locator("#strips .axis div").last.text_content() == "12"
    assert page.locator("i").count() == 0
    assert set(page.evaluate("[...document.images].map(image => image.naturalWidth > 0)")) == {True}


def test_a_page_of_very_many_frames_keeps_the_worst_of_every_few(otbrun, monkeypatch):
    # One frame in each four is off, each by another distance, and at every place among the four.
    shifts = {1: 5, 4: 10, 10: 15, 15: 20, 16: 25, 21: 30}
    boxes = [(x + shifts.get(index, 0), *rest) for index, (x, *rest) in enumerate(TRUTH["east"])]
    write_boxes(Path("results/run/east.txt"), np.array(boxes, float))

    def strips():
        report = Path(otbrun("report").stdout.strip())
        found = json.loads(re.search(r'id="timelines">(.*?)</script>', report.read_text())[1])
        return found["step"], list(base64.b64decode(found["sequences"][0]["runs"][-1]["iou"]))

    _, whole = strips()
    monkeypatch.setattr("otbrun.report.page._TIMELINE_POINTS", 24 // 4)
    assert [index for index, level in enumerate(whole) if level < whole[0]] == list(shifts)
    assert strips() == (4, [whole[index] for index in shifts])


def test_the_latex_compiles_with_the_best_in_bold(report):
    tables = "\n\n".join(rf"\input{{{path.name}}}" for path in report.parent.glob("*.tex"))
    document = rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{tables}\end{{document}}"
    (report.parent / "paper.tex").write_text(document)
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    result = subprocess.run(command, cwd=report.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert r"a\_b\&\textless{}i\textgreater{}50\% & \textbf{0.952}" in (report.parent / "ranking.tex").read_text()


def test_names_stay_text_in_csv_and_markdown(report):
    with (report.parent / "ranking.csv").open() as file:
        assert [row["Tracker"] for row in csv.DictReader(file)] == [AWKWARD[0], "'" + AWKWARD[1], AWKWARD[2]]
    assert r"| =1+\$x^{2}\$\|\~# |" in (report.parent / "ranking.md").read_text()


@pytest.mark.parametrize("width", [1300, 380])
def test_a_wide_table_scrolls_with_its_names_in_view_and_the_page_does_not(otbrun, clips, browser_page, width):
    for number in range(30):
        shifted_run(clips, f"a-rather-long-name-with-settings_theta1=1.{number}", 2 * number)
    page = browser_page(otbrun("report").stdout.strip(), width=width)
    page.add_style_tag(content=".scroll { content-visibility: visible }")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    table = page.locator("table.sequences-auc")
    # A column for each run, and one best score for each of the three clips.
    assert (table.locator("th.number").count(), table.locator("td.best").count()) == (30, 3)
    table.evaluate("table => table.parentNode.scrollTo(1e6, 0)")
    name, last = (table.locator("tbody tr").first.locator("td").nth(index).bounding_box() for index in (0, -1))
    assert 0 <= name["x"] < name["x"] + name["width"] <= last["x"] + last["width"] / 2 < width


def test_each_figure_links_to_its_pdf_and_each_table_to_its_latex_and_csv(report, browser_page):
    page = browser_page(report)
    links = [link.get_attribute("href") for link in page.locator("section a").all()]
    assert all((report.parent / unquote(link)).is_file() for link in links)
    tables, figures = page.locator("table").count(), page.locator("img").count()
    assert Counter(Path(link).suffix for link in links) == {".tex": tables, ".csv": tables, ".pdf": figures}
