from pathlib import Path

import click

from otbrun.cli import options


@click.command("download")
@click.argument("sequences", nargs=-1, metavar="[SEQ]...")
@click.option(
    "--mirror",
    "mirrors",
    multiple=True,
    metavar="URL",
    help="Download from URL/<Sequence>.zip. Repeat it to try several mirrors in order.  "
    "[default: the Internet Archive, then the original OTB site]",
)
@click.option(
    "--from",
    "sources",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Install from local files instead of downloading. PATH is a sequence's zip, a folder of zips, "
    "or ground truth without frames (a folder, a zip or pysot's JSON). Repeatable.",
)
@options.data
def command(
    sequences: tuple[str, ...], mirrors: tuple[str, ...], sources: tuple[Path, ...], data: options.Data
) -> None:
    """Download the OTB2015 data set into the --data folder.

    Name sequences as SEQ to get only those; the whole data set is 2.7 GB. Sequences that are already installed are
    skipped, and an interrupted download resumes. Other benchmarks must be downloaded from their own sites.

    \b
    Examples:
      otbrun download
      otbrun download Woman Jogging
      otbrun download --from ~/zips
    """
    from otbrun.core.errors import OtbrunError
    from otbrun.downloading.install import OTB, check_place, install_local
    from otbrun.downloading.mirrors import MIRRORS, download

    if sources:
        options.reject_typed(["mirrors"], "with --from, which downloads nothing")
    check_place(root := data.root, data.benchmark)
    targets = [target for name in sequences for target in OTB.names.require(name)] or OTB.targets
    folders = list(dict.fromkeys(target.folder for target in targets))
    if sources:
        installed, failures = install_local(sources, root, folders)
        if installed:
            click.echo(f"Installed in {root}: {', '.join(installed)}", err=True)
        if absent := [folder for folder in folders if sequences and folder not in installed and not failures]:
            failures.append(f"{sources[0]}: does not hold {', '.join(absent)}; check the path")
        for failure in failures:
            click.echo(f"Failed: {failure}", err=True)
        raise SystemExit(bool(failures))
    failed = 0
    for folder in folders:
        try:
            click.echo(
                f"{folder}: {'installed' if download(folder, root, mirrors or MIRRORS) else 'already here'}", err=True
            )
        except OtbrunError as error:
            click.echo(f"Failed: {error}", err=True)
            failed += 1
    raise SystemExit(bool(failed))
