"""The entry point of the `otbrun` command."""

import atexit
import os
import sys


def run() -> None:
    """Run the command. On success, skip the interpreter's teardown, which takes a quarter of the time of an `eval`."""
    succeeded = False

    @atexit.register  # registered before any library is imported, so that it runs after their exit handlers
    def leave_at_once() -> None:
        if succeeded:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(0)

    from otbrun.cli.main import main

    try:
        main(prog_name="otbrun")
    except SystemExit as end:
        succeeded = not end.code
        raise


if __name__ == "__main__":
    run()
