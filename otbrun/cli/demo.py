from pathlib import Path

import click

from otbrun.cli import evaluate, inspect, options, render, track


@click.command("demo")
@click.option(
    "--device",
    default="auto",
    show_default=True,
    help="Where to run block-hcf: cpu, cuda, or auto (a GPU if there is one).",
)
@options.results
@click.pass_context
def command(context: click.Context, device: str, results: Path) -> None:
    """Try otbrun on a generated clip, with no data set needed.

    The demo tracks the clip with sp-bof and block-hcf, scores and plots both runs, renders a video, and writes an
    inspection page. All output goes to RESULTS/demo. The first demo downloads the VGG-16 weights (528 MB).

    \b
    Example:
      otbrun demo
    """
    from otbrun.data.clip import demo_clip, save_sequence

    def call(other: click.Command, *arguments: str) -> None:
        click.secho(f"\notbrun {other.name} {' '.join(arguments)}", bold=True, err=True)
        folders = ["--data", str(results / "demo" / "clips"), "--results", str(results / "demo" / "results")]
        with other.make_context(other.name, [*arguments, *folders], context) as inner:
            other.invoke(inner)

    save_sequence(demo_clip(), results / "demo" / "clips" / "Astronaut")
    call(track.command, "--tracker", "sp-bof", "--force")
    call(track.command, "--tracker", "block-hcf", "--force", "--device", device)
    call(evaluate.command)
    call(render.command, "--seq", "Astronaut")
    call(inspect.command, "--tracker", "block-hcf", "--seq", "Astronaut", "--device", device)
