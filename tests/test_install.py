import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, lacking


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.slow
def test_installed_elsewhere_it_finds_its_configs_and_templates(otbrun, tmp_path, source):
    def run(*command, **options):
        return subprocess.run(
            [sys.executable, *map(str, command)], check=True, capture_output=True, text=True, **options
        )

    if source == "wheel":
        run("-m", "build", "--outdir", tmp_path / "dist", ROOT)
        (package,) = (tmp_path / "dist").glob("*.whl")
    else:
        package = f"git+{ROOT.as_uri()}" if (ROOT / ".git").exists() else lacking("needs a git checkout")
    run("-m", "pip", "install", "--no-deps", "--target", "site", package)
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    where = run("-c", "from otbrun.core.config import SHIPPED; print(SHIPPED)", env=environment).stdout
    assert Path(where.strip()) == tmp_path / "site/otbrun/configs"
    run("site/bin/otbrun", "track", "--tracker", "opencv-kcf", "--seq", "west", env=environment)
    assert "opencv-kcf" in Path(run("site/bin/otbrun", "report", env=environment).stdout.strip()).read_text()


@pytest.mark.torch
@pytest.mark.slow
def test_the_demo_tracks_scores_plots_and_renders_and_prints_nothing_else(otbrun, tmp_path, monkeypatch):
    monkeypatch.setenv("OTBRUN_CACHE", str(tmp_path / "cache"))  # calibrating imports more than tracking does
    demo = otbrun.start("demo")
    log = demo.communicate()[0]
    assert demo.returncode == 0, log
    assert log.splitlines()[-1].endswith(".html")
    assert not re.search("warning|leak", log, re.IGNORECASE)
    scores = otbrun.scores("--data", "results/demo/clips", "--results", "results/demo/results")
    assert {name: run["precision"] > 0.9 for name, run in scores.items()} == {"block-hcf": True, "sp-bof": True}
    plots = sorted(path.name.rpartition("_")[2] for path in Path("results/demo/results/plots").iterdir())
    assert plots == ["precision.pdf", "precision.png", "success.pdf", "success.png"]
    assert Path("results/demo/results/renders/Astronaut.mp4").exists()


@pytest.fixture
def without_torch(monkeypatch):
    for name in ("torch", "torchvision", "transformers"):
        monkeypatch.setitem(sys.modules, name, None)


def test_without_torch_a_network_or_a_gpu_says_what_to_install(otbrun, without_torch):
    for arguments in (["hcf-fast"], ["sam-cf"], ["plugins:Still", "--device", "cuda"]):
        line = otbrun.refuses("track", "--tracker", *arguments)
        assert " needs torch" in line
        assert line.endswith("run: pip install .")
    assert not list(Path().glob("results/*/run.json"))


def test_without_torch_the_doctor_finds_no_problem(otbrun, without_torch):
    report = " ".join(otbrun("doctor").stdout.split())
    assert "without torch, no tracker with a network can run Tracking sp-bof on cpu " in report
    assert report.endswith("No problem found.")


def test_a_plug_ins_exit_handler_still_runs_and_its_output_is_printed(otbrun, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    Path("tidy.py").write_text("import atexit\nfrom plugins import Still\natexit.register(print, 'tidied', end='')")
    tracking = otbrun.start("track", "--tracker", "tidy:Still", "--seq", "west")
    assert tracking.communicate()[0].endswith("1 tracked\ntidied")
    assert tracking.returncode == 0


def test_the_download_script_passes_its_arguments_on(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)  # which need not be .venv
    result = subprocess.run([ROOT / "scripts/download_otb.sh", "--help"], capture_output=True, text=True, check=True)
    assert "otbrun download" in result.stdout
