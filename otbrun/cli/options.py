"""Options that several commands share."""

import functools
from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from otbrun.benchmarks import DEFAULT_FOLDER, REGISTRY

if TYPE_CHECKING:
    from otbrun.benchmarks.base import Benchmark
    from otbrun.benchmarks.dataset import Dataset
    from otbrun.report.appearance import Appearance

type Command = Callable[..., None]
PROTOCOLS = click.Choice(["ope", "tre", "sre"], case_sensitive=False)
POSITIVE = click.IntRange(min=1)
DATA_OPTIONS = ("data", "benchmark")


class Commands(click.Group):
    """A command group that rejects a repeated single-value option. By default, click silently keeps the last value."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not isinstance(command, click.Group):
            _, _, given = command.make_parser(click.Context(command, ctx)).parse_args(list(rest))
            for option in given:
                if (
                    isinstance(option, click.Option)
                    and given.count(option) > 1
                    and not (option.multiple or option.is_flag)
                ):
                    raise click.UsageError(
                        f"{option.opts[0]} takes one value, but is given {given.count(option)}; keep one"
                    )
        return name, command, rest


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda wrapped, option: option(wrapped), reversed(options), command)


def _folder(name: str, default: str, what: str, multiple: bool = False) -> Callable[[Command], Command]:
    return click.option(
        f"--{name}",
        type=click.Path(file_okay=False, path_type=Path),
        default=[default] if multiple else default,
        multiple=multiple,
        envvar=f"OTBRUN_{name.upper()}",
        show_default=True,
        show_envvar=True,
        help=what,
        callback=lambda _context, _parameter, value: (
            tuple(map(Path.expanduser, value)) if multiple else value.expanduser()
        ),
    )


def is_typed(name: str) -> bool:
    """Whether the option was given on the command line, and not by default or in the environment."""
    return click.get_current_context().get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def reject_typed(names: Collection[str], context: str) -> None:
    """Raise a usage error if one of these parameters was typed, as it would have no effect in `context`."""
    for parameter in click.get_current_context().command.params:
        if parameter.name in names and is_typed(parameter.name):
            raise click.UsageError(f"{parameter.opts[0]} cannot be used {context}")


def _split_commas(_context: click.Context, _parameter: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def _shard(_context: click.Context, _parameter: click.Parameter, text: str) -> tuple[int, int]:
    index, _, count = text.partition("/")
    if not (index.isdecimal() and count.isdecimal() and int(index) < int(count)):
        raise click.BadParameter(f"'{text}' is not I/N with I from 0 to N-1, such as 0/4")
    return int(index), int(count)


class Data(NamedTuple):
    """The values of --data and --benchmark."""

    root: Path
    benchmark: str | None

    def open(self, wanted: Collection[str] = ()) -> Dataset:
        from otbrun.benchmarks.recognition import open_dataset

        return open_dataset(self.root, self.benchmark, wanted)


_BENCHMARKS = f"The benchmark in --data: {', '.join(REGISTRY)} (your own data set), or file.py:Class."
results = _folder("results", "results", "The folder that holds the runs, called RESULTS in this help.")
_data = together(
    _folder("data", DEFAULT_FOLDER, "The folder that holds the data set."),
    click.option("--benchmark", metavar="NAME", help=f"{_BENCHMARKS}  [default: detected from --data]"),
)
several_folders = together(
    _folder(
        "data", DEFAULT_FOLDER, "The folder that holds the data set. Repeat it for several benchmarks.", multiple=True
    ),
    click.option(
        "--benchmark",
        "benchmarks",
        multiple=True,
        metavar="NAME",
        help=f"{_BENCHMARKS} Repeatable.  [default: detected from --data]",
    ),
    results,
)


def data(command: Command) -> Command:
    """Add --data and --benchmark. The command receives them as one argument, `data`."""

    @functools.wraps(command)
    def gathered(*arguments: Any, data: Path, benchmark: str | None, **rest: Any) -> None:
        command(*arguments, data=Data(data, benchmark), **rest)

    return _data(gathered)


folders = together(data, results)
protocol = click.option(
    "--protocol",
    type=PROTOCOLS,
    default="ope",
    show_default=True,
    help="The evaluation protocol. ope: one pass from the first frame. tre: 20 different start frames. "
    "sre: 12 shifted or scaled first boxes.",
)
selection = together(
    click.option(
        "--seq",
        "sequences",
        multiple=True,
        metavar="NAME",
        help="Select this sequence. Repeatable.  [default: all sequences]",
    ),
    click.option(
        "--attr",
        "attributes",
        multiple=True,
        metavar="ATTR",
        callback=_split_commas,
        help="Select the sequences with this attribute (OCC, FM, ...) or in this subset (OTB2013, TB50). "
        "Repeatable; each --seq and --attr adds to the selection.",
    ),
)
runs = click.option(
    "--tracker",
    "runs",
    multiple=True,
    metavar="RUN",
    help="The run to include: its name, its folder, or a pattern such as 'block*'. Repeatable.  [default: all runs]",
)
published = together(
    click.option(
        "--published",
        is_flag=True,
        help="Add the published trackers whose scores come with otbrun; see 'otbrun list published'.",
    ),
    click.option(
        "--reported",
        multiple=True,
        is_flag=False,
        flag_value="shipped",
        metavar="[FILE.csv]",
        help="Add whole-benchmark scores quoted from papers. Without a file, add those that come with otbrun. "
        "A file has the columns tracker, benchmark, score, value and source. Repeatable.",
    ),
)
comparison = together(
    runs,
    published,
    selection,
    protocol,
    click.option(
        "--common",
        is_flag=True,
        help="Compare all runs on the sequences that they have in common.  "
        "[default: a separate table for each run's set of sequences]",
    ),
    click.option(
        "--baseline", metavar="RUN", help="Show each run's difference from this run, with a 95% confidence interval."
    ),
)
columns = click.option(
    "--columns",
    multiple=True,
    metavar="SCORE,...",
    callback=_split_commas,
    help="The scores to show in tables, such as auc,precision,success,fps. Runs are ranked by the first one "
    "(never by fps).  [default: the benchmark's usual scores]",
)
latex_label = click.option(
    "--latex-label",
    "latex_labels",
    multiple=True,
    metavar="RUN=LATEX",
    help="Label a run with LaTeX code in LaTeX tables, such as 'sam-cf=Ours$_{256}$'. Repeatable.",
)
_styling = together(
    click.option(
        "--label",
        "labels",
        multiple=True,
        metavar="RUN=TEXT",
        help="Show a run as TEXT in tables and legends. Repeatable.  [default: the run's name]",
    ),
    click.option(
        "--colour",
        "--color",
        "colours",
        multiple=True,
        metavar="RUN=COLOUR",
        help="Draw a run in this colour, such as red or '#d62728'. Repeatable.  [default: from a palette]",
    ),
    click.option(
        "--order",
        multiple=True,
        metavar="RUN,...",
        help="List these runs first in tables and legends.  [default: scored runs are listed best first]",
    ),
    click.option("--highlight", metavar="RUN", help="Draw this run with a thicker line, on top of the others."),
)


class Styling(NamedTuple):
    """--label, --latex-label, --colour, --order, --highlight and --columns, as they were typed."""

    labels: tuple[str, ...] = ()
    latex_labels: tuple[str, ...] = ()
    colours: tuple[str, ...] = ()
    order: tuple[str, ...] = ()
    highlight: str | None = None
    columns: tuple[str, ...] = ()

    def appearance(
        self, names: Collection[str], benchmarks: Collection[Benchmark] = (), base: Appearance | None = None
    ) -> Appearance:
        """Return the appearance of the runs with these `names`. Command-line options override `base`."""
        from otbrun.report.appearance import Appearance, split_assignment

        base = base or Appearance()
        # A run's own name may have a comma in it.
        order = [name.strip() for text in self.order for name in ([text] if text in names else text.split(","))]
        return Appearance(
            labels={**base.labels, **dict(split_assignment(text, names) for text in self.labels)},
            latex_labels={**base.latex_labels, **dict(split_assignment(text, names) for text in self.latex_labels)},
            colours={**base.colours, **dict(split_assignment(text, names) for text in self.colours)},
            order=list(filter(None, order)) or base.order,
            highlight=self.highlight or base.highlight,
            columns=[key.lower() for key in self.columns] or base.columns,
        ).checked(names, benchmarks)


def styling(command: Command) -> Command:
    """Add the options for how runs are shown. The command receives them as one argument, `styling`."""

    @functools.wraps(command)
    def gathered(**rest: Any) -> None:
        given = {key: rest.pop(key) for key in Styling._fields if key in rest}
        command(styling=Styling(**given), **rest)

    return _styling(gathered)


_hardware = together(
    click.option(
        "--device",
        default="auto",
        show_default=True,
        help="Where to track: cpu, cuda (the first GPU), or a list such as cuda:0,cuda:1. "
        "auto and all use every usable GPU, or the CPU if there is none.",
    ),
    click.option(
        "--jobs",
        type=POSITIVE,
        metavar="N",
        help="The number of worker processes.  [default: one per GPU, or per CPU core]",
    ),
    click.option(
        "--batch",
        type=POSITIVE,
        metavar="N",
        help="The number of sequences that a worker tracks at once. Above 1, the tracker must support batches.  "
        "[default: 64 on a GPU, 1 to 8 on a CPU]",
    ),
    click.option(
        "--shard",
        default="0/1",
        metavar="I/N",
        callback=_shard,
        help="Split the work into N parts and do only part I, counting from 0.  [default: 0/1, all of the work]",
    ),
    click.option(
        "--force", is_flag=True, help="Track again even if results exist. The old results move to RESULTS/.replaced."
    ),
    click.option("--slurm", is_flag=True, help="Submit the work as a Slurm job array, and wait for it to finish."),
    click.option("--shards", type=POSITIVE, metavar="N", help="With --slurm: the number of array tasks.  [default: 4]"),
    click.option("--partition", metavar="NAME", help="With --slurm: the partition.  [default: the cluster's default]"),
    click.option(
        "--time",
        "minutes",
        type=POSITIVE,
        metavar="MINUTES",
        help="With --slurm: the time limit per task.  [default: 120]",
    ),
    click.option(
        "--gpus",
        type=click.IntRange(min=0),
        metavar="N",
        help="With --slurm: GPUs per task.  [default: 1 if the tracker can use a GPU, else 0]",
    ),
    click.option(
        "--cpus",
        type=POSITIVE,
        metavar="N",
        help="With --slurm: CPU cores per task.  [default: 8 per GPU, or 1 without a GPU]",
    ),
    click.option(
        "--mem",
        "memory_gb",
        type=POSITIVE,
        metavar="GB",
        help="With --slurm: memory per task.  [default: the cluster's default]",
    ),
    click.option(
        "--sbatch",
        multiple=True,
        metavar="KEY=VALUE",
        help="With --slurm: any other sbatch option, such as account=lab. Repeatable.",
    ),
)


def hardware(command: Command) -> Command:
    """Add the options for where tracking runs. The command receives all but --force as one argument, `hardware`."""

    @functools.wraps(command)
    def gathered(device: str, jobs: int, batch: int, shard: tuple[int, int], slurm: bool, **rest: Any) -> None:
        from otbrun.running.devices import Cluster, Hardware, parse_devices

        parse_devices(device)
        options = rest.pop("sbatch")
        given = {key: value for key in Cluster._fields if (value := rest.pop(key, None)) is not None}
        if (given or options) and not slurm:
            raise click.UsageError("Slurm's options were given without --slurm; add it, or leave them out")
        if slurm and shard != (0, 1):
            raise click.UsageError("--slurm makes its own shards; use --shards N in place of --shard")
        if not all(option.isprintable() for option in (*options, given.get("partition", ""))):
            raise click.UsageError("a Slurm option contains a line break or another control character; remove it")
        cluster = Cluster(**given, options=tuple(options)) if slurm else None
        command(hardware=Hardware(device, jobs, batch, shard, cluster), **rest)

    return _hardware(gathered)
