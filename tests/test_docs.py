"""What the docs show can be typed, and what they link to is there."""

import re
import shlex

import click
import pytest

from otbrun.cli.main import main
from otbrun.core.config import parse_yaml, validate
from otbrun.experiments.definition import Experiment
from tests.support import ROOT, doc_examples

PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]


def test_every_command_parses():
    blocks = (block.replace("\\\n", "") for page in PAGES for block in doc_examples(page, "sh"))
    lines = [line for block in blocks for line in block.splitlines() if line.startswith("otbrun ")]
    assert len(lines) > 40
    for line in lines:
        command, words = main, shlex.split(line, comments=True)[1:]
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        _, left_over, _ = command.make_parser(click.Context(command)).parse_args(words)
        assert not left_over, line


def test_the_readme_shows_a_step_of_a_walk_through():
    """The tests run the walk-through, so the README's commands and their output are real too."""
    walk_through = (ROOT / "docs/reproduce-the-papers.md").read_text()
    _, commands = doc_examples("README.md", "sh")
    (output,) = doc_examples("README.md", "text")
    for part in (*commands.splitlines(), output):
        assert part in walk_through


def test_the_experiment_files_are_valid():
    for text in doc_examples("docs/experiments.md", "yaml"):
        assert validate(Experiment, parse_yaml(text, "docs"), "docs").trackers


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
