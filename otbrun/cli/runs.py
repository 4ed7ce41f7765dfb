from pathlib import Path
from typing import TYPE_CHECKING

import click

from otbrun.cli import options

if TYPE_CHECKING:
    from otbrun.store.runs import Run


@click.group("runs", cls=options.Commands)
def command() -> None:
    """Show, compare, rename or delete stored runs.

    A run is the stored output of one tracker with one set of settings and one seed. To list all runs, use 'otbrun list
    runs'.

    \b
    Examples:
      otbrun runs show block-hcf
      otbrun runs diff hcf block-hcf
    """


@command.command()
@click.argument("run")
@click.option(
    "--config",
    "as_config",
    is_flag=True,
    help="Print all of the run's settings instead, as a YAML file that 'otbrun track --tracker' accepts.",
)
@options.results
def show(run: str, as_config: bool, results: Path) -> None:
    """Show a run's sequences and how the run was made.

    RUN is a run's name or folder. The command shows the tracker, the seed, and the settings that differ from the
    built-in ones.

    \b
    Examples:
      otbrun runs show block-hcf
      otbrun runs show block-hcf --config > my-tracker.yaml
    """
    from otbrun.core.config import as_yaml
    from otbrun.core.errors import OtbrunError
    from otbrun.report.run_tables import facts_table
    from otbrun.report.terminal import as_text
    from otbrun.store.runs import find_run
    from otbrun.trackers.registry import changed_settings

    found = find_run(results, run)
    if not as_config:
        click.echo(as_text(facts_table(found, changed_settings(found.method) if found.method else {})))
    elif found.method:
        click.echo(as_yaml(found.method.config).rstrip())
    else:
        raise OtbrunError(f"{found.folder}: otbrun did not track it, so it has no settings; leave out --config")


@command.command()
@click.argument("one")
@click.argument("other")
@options.protocol
@options.folders
def diff(one: str, other: str, protocol: str, data: options.Data, results: Path) -> None:
    """Compare the settings and the scores of two runs.

    ONE and OTHER are run names or folders. The command lists the settings that differ, and the sequences of --data on
    which the main score differs. Each change is OTHER's score minus ONE's.

    \b
    Example:
      otbrun runs diff hcf block-hcf
    """
    from otbrun.report.run_tables import scores_difference, settings_difference
    from otbrun.report.terminal import as_text
    from otbrun.store.runs import find_run

    runs = find_run(results, one), find_run(results, other)
    settings = settings_difference(runs)
    scores = scores_difference(runs, dataset := data.open(), protocol)
    click.echo(as_text(settings) if settings.rows else "No recorded setting differs.")
    click.echo(
        f"\n{as_text(scores)}" if scores.rows else f"\nThe runs have no scored sequence of {dataset.root} in common."
    )


@command.command()
@click.argument("run")
@click.argument("new_name")
@options.results
def rename(run: str, new_name: str, results: Path) -> None:
    """Rename a run.

    To resume the run or add sequences to it later, give 'otbrun track' the option --name NEW_NAME.

    \b
    Example:
      otbrun runs rename block-hcf baseline
    """
    from otbrun.core.errors import OtbrunError
    from otbrun.store import locks
    from otbrun.store.runs import all_runs, find_run, new_run

    _require_inside(old := find_run(results, run), results)
    with locks.locked(results):
        locks.require_idle(old, old.successor)
        new = new_run(results, new_name, renamed=old)
        if any(each.name == new_name for each in all_runs(results)) or new.folder.is_file():
            raise OtbrunError(f"{new.folder}: already exists; choose another name, or delete that run first")
        for directory in filter(Path.exists, new.directories if new.name.casefold() != old.name.casefold() else ()):
            raise OtbrunError(f"{directory}: holds an unfinished run of that name; choose another name")
        for source, destination in zip(old.directories, new.directories, strict=True):
            if source.exists():
                source.rename(destination)
    click.echo(f"{old.folder} is now {new.folder}")


@command.command()
@click.argument("runs", nargs=-1, required=True)
@options.results
def delete(runs: tuple[str, ...], results: Path) -> None:
    """Delete runs by moving them to RESULTS/.replaced.

    RUNS are names or patterns. A run is deleted whole, with its results on every data set. To free the disk space,
    delete RESULTS/.replaced yourself.

    \b
    Example:
      otbrun runs delete baseline 'try-*'
    """
    from otbrun.store import locks
    from otbrun.store.inventory import is_run
    from otbrun.store.replacing import backup_in, move_to_backup
    from otbrun.store.runs import find_runs

    chosen = find_runs(results, runs)
    # Skip folders that match a pattern but are not runs. If nothing else matches, keep them to report an error.
    found = [run for run in chosen if is_run(run) or run.name in runs or str(run.folder) in runs] or chosen
    for run in (run for run in chosen if run not in found):
        click.echo(f"{run.folder}: is not a run, so it was not deleted", err=True)
    with backup_in(results) as backup, locks.locked(results):
        for run in found:
            _require_inside(run, results)
            locks.require_idle(run, run.successor)
        for run in found:
            directories = [results / directory.name for directory in run.directories]
            move_to_backup(directories, results, backup)
            click.echo(f"{run.folder}: deleted")


def _require_inside(run: Run, results: Path) -> None:
    """Other commands accept any folder as a run, but only a real run inside `results` is safe to move."""
    from otbrun.core.errors import OtbrunError
    from otbrun.store.inventory import require_run
    from otbrun.store.runs import all_runs

    if not (any(each.name == run.name for each in all_runs(results)) and run.folder.parent.samefile(results)):
        raise OtbrunError(f"{run.folder}: not a run in {results}; give its name, and its parent folder as --results")
    require_run(run)
