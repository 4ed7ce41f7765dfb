import os
import re
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

from otbrun.core.box import Box
from otbrun.data.clip import generate_clip, save_sequence
from tests.plain_scores import TRUTH
from tests.support import Command, lacking, program

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

if not find_spec("torch"):  # these modules cannot even be collected without it
    collect_ignore = [
        path.name
        for path in Path(__file__).parent.glob("test_*.py")
        if re.search(r"^import torch$|fake_cuda", path.read_text(), re.M)
    ]


def _folder(variable, default, what):
    path = Path(os.environ.get(variable) or default).resolve()
    if not path.is_dir():
        lacking(f"needs {what}; point {variable} at it")
    return path


@pytest.fixture(scope="session")
def otb():
    return _folder("OTBRUN_TEST_DATA", os.environ.get("OTBRUN_DATA", "data/otb"), "OTB2015")


@pytest.fixture(scope="session")
def reference(otb):
    return _folder("OTBRUN_TEST_REFERENCE", "data/reference", "published boxes with the official toolkit's scores")


@pytest.fixture(scope="session")
def other_benchmarks():
    return _folder("OTBRUN_TEST_BENCHMARKS", "data/benchmarks", "other benchmarks' ground truth, boxes and scores")


@pytest.fixture(scope="session")
def clips(tmp_path_factory):
    """A small data set of our own: three targets that drift across the scene."""
    root = tmp_path_factory.mktemp("data") / "clips"
    for name, truth in TRUTH.items():
        path = [Box(x - 1, y - 1, w, h) for x, y, w, h in truth]  # files count pixels from 1, and Python from 0
        save_sequence(generate_clip(path, [None] * len(path)), root / name)
    return root


@pytest.fixture
def otbrun(tmp_path, clips, monkeypatch):
    """The command line, in a folder of its own that holds the test plug-ins, on `clips` unless given --data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OTBRUN_DATA", str(clips))
    monkeypatch.setenv("COLUMNS", "1000")  # so that tables are the same in any terminal
    monkeypatch.delenv("OTBRUN_RESULTS", raising=False)
    (tmp_path / "plugins.py").write_bytes(Path(__file__).with_name("plugins.py").read_bytes())
    return Command()


@pytest.fixture
def browser_page():
    """Opens a file in Chromium, offline. The test fails if the page raises an error or asks for another file."""
    from playwright.sync_api import sync_playwright

    problems = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-background-networking"]
        )

        def open_page(path, width=1280):
            page = browser.new_context(offline=True, viewport={"width": width, "height": 900}).new_page()
            page.on("pageerror", problems.append)
            page.on("requestfailed", problems.append)
            page.goto(Path(path).resolve().as_uri())
            return page

        yield open_page
        browser.close()
    assert not problems
