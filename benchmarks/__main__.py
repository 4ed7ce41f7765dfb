"""Measures the speeds and scores that the docs quote. Run `python -m benchmarks [PART]...` on an idle machine."""

import compileall
import contextlib
import os
import tempfile
from pathlib import Path

import click

import otbrun
from benchmarks import absences, commands, every_command, footage, gpu, long_video, paper, sam, tracking, waiting
from otbrun.benchmarks import DEFAULT_FOLDER

PARTS = {
    "speed": tracking.speed,
    "one-video": tracking.one_video,
    "one-core": tracking.one_core,
    "footage": sam.footage,
    "absences": absences.absences,
    "library-sam": sam.library_sam,
    "sweep": waiting.sweep,
    "shared-server": waiting.shared_server,
    "short-runs": waiting.short_runs,
    "many-targets": waiting.many_targets,
    "frame": tracking.frame,
    "gpu": gpu.gpu,
    "agreement": tracking.agreement,
    "occlusion": footage.occlusion,
    "fusion": footage.fusion,
    "memory": footage.memory,
    "mp4": footage.mp4,
    "long-video": long_video.long_video,
    "every-command": every_command.every_command,
    "start-up": commands.start_up,
    "lasot": commands.lasot,
    "report": commands.report,
    "large-report": commands.large_report,
    "paper": paper.paper,
}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--data", envvar="OTBRUN_DATA", default=DEFAULT_FOLDER, type=click.Path(exists=True, resolve_path=True))
@click.option(
    "--keep", type=click.Path(path_type=Path, resolve_path=True), help="Work in this folder and keep the runs."
)
def main(parts, data, keep):
    os.environ["OTBRUN_DATA"] = data
    os.environ.pop("OTBRUN_RESULTS", None)
    compileall.compile_dir(Path(otbrun.__file__).parent, quiet=1)  # as pip leaves an installed package, and the peers
    with tempfile.TemporaryDirectory() as scratch:
        (keep or Path(scratch)).mkdir(parents=True, exist_ok=True)
        with contextlib.chdir(keep or scratch):
            for part in parts or PARTS:
                print(f"\n## {part}: {PARTS[part].__doc__}", flush=True)
                PARTS[part]()


if __name__ == "__main__":
    main()
