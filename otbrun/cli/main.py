"""The `otbrun` command."""

import signal
from typing import Any

import click

from otbrun.cli import (
    demo,
    doctor,
    download,
    evaluate,
    exporting,
    importing,
    inspect,
    listing,
    options,
    render,
    report,
    run,
    runs,
    track,
)
from otbrun.core.errors import OtbrunError, describe
from otbrun.version import __version__


class _Main(options.Commands):
    """Prints errors as one line without a traceback, and handles SIGTERM like Ctrl-C."""

    def invoke(self, ctx: click.Context) -> Any:
        received: list[int] = []

        def interrupt(number: int, _: object) -> None:
            received.append(number)
            raise KeyboardInterrupt

        # A shell starts background jobs with SIGINT ignored, so leave any ignored signal as it is.
        stops = [number for number in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(number) != signal.SIG_IGN]
        previous = {number: signal.signal(number, interrupt) for number in stops}
        try:
            return super().invoke(ctx)
        except BaseException as error:
            # A library that is interrupted during its import may raise another error than KeyboardInterrupt.
            if received or isinstance(error, KeyboardInterrupt):
                click.echo("\nStopped. Finished work is kept; run the same command again to resume.", err=True)
                ctx.exit(128 + (received[0] if received else signal.SIGINT))
            if isinstance(error, OtbrunError | OSError) and not isinstance(error, BrokenPipeError):
                raise click.ClickException(describe(error)) from None
            if isinstance(error, click.UsageError):
                raise click.UsageError(error.format_message()) from None  # without the usage text
            raise
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)


@click.group(cls=_Main, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="otbrun")
def main() -> None:
    """Run, score and plot single-object trackers on benchmarks or on your own videos.

    A "run" is the stored output of one tracker with one set of settings and one seed. 'track' makes a run, and 'eval'
    scores it. For help on a command, type 'otbrun COMMAND --help'.

    \b
    Examples:
      otbrun demo
      otbrun track --tracker hcf-fast --seq Woman
      otbrun eval --published
    """


for module in (
    demo,
    doctor,
    download,
    evaluate,
    exporting,
    importing,
    inspect,
    listing,
    render,
    report,
    run,
    runs,
    track,
):
    main.add_command(module.command)
