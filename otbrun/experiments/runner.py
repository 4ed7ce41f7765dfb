"""Running an experiment: choose the best variant of each sweep (with `choose_on`), track, and score."""

from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

from otbrun.benchmarks.dataset import Dataset, Selection
from otbrun.benchmarks.recognition import benchmark_named, open_datasets
from otbrun.core.errors import OtbrunError, did_you_mean, say
from otbrun.evaluation.choice import ChosenRuns, all_matching, find_published
from otbrun.evaluation.comparison import Comparison, Evaluation, evaluate
from otbrun.evaluation.reported import ReportedScore, read_reported
from otbrun.experiments.definition import Choice, Experiment, Variant
from otbrun.running.devices import Hardware
from otbrun.running.tasks import Task, benchmark_targets
from otbrun.running.tracking import track_in_stages
from otbrun.store.runs import Run, all_runs


class ExperimentRunner:
    """Runs an experiment. The constructor only checks the experiment; `run` does the tracking."""

    def __init__(self, experiment: Experiment, entries: list[list[Variant]], results: Path) -> None:
        self.experiment, self._entries = experiment, entries
        self._roots = list(map(Path, experiment.data))
        self.datasets = open_datasets(self._roots, experiment.benchmarks, experiment.sequences)
        stored = {run.name: run for run in all_runs(results)}
        self._imported = [stored[name] for name in experiment.imported if name in stored]
        self.notes = [
            f"{name}: not imported, so left out; see 'otbrun import'"
            for name in experiment.imported
            if name not in stored
        ]
        benchmarks = [dataset.benchmark for dataset in self.datasets]
        self._published = find_published(benchmarks, experiment.published) if experiment.published else ()
        self._reported = self._read_reported()
        self._baseline = self._find_baseline()
        self.has_failures = False
        self.tuning: Comparison | None = None
        """The scores of the sweeps' runs on the `choose_on` sequences."""

    def names(self) -> list[str]:
        """Return the names of all runs that the report may show."""
        return list(dict.fromkeys([*self._chosen_runs().names(), *self.experiment.imported]))

    def run(self, hardware: Hardware, force: bool) -> list[Evaluation]:
        """Track and score. Return an empty list if there is nothing to report yet, such as after one shard."""
        experiment = self.experiment
        selections = {each: each.select(experiment.sequences, experiment.attributes) for each in self.datasets}
        targets = {dataset: self._targets(dataset) for dataset in self.datasets}
        if choice := experiment.choose_on:
            tuned_on, tuning_targets = self._tuning_set(choice)
            if tuned_on in targets:
                targets[tuned_on] = [name for name in targets[tuned_on] if name not in tuning_targets]
                held_out = tuple(name for name in selections[tuned_on].names if name not in tuning_targets)
                selections[tuned_on] = Selection(held_out, "held-out")
                if not targets[tuned_on]:
                    del targets[tuned_on], selections[tuned_on]
            if not targets:
                raise OtbrunError("'choose_on' leaves no sequence to report on; make it smaller")
            pending_runs = [run for run in _runs_of(self._entries) if run.pending_directory.exists()]
            self._choose(tuned_on, tuning_targets, choice.by or tuned_on.benchmark.columns[0], hardware, force)
            if self.has_failures:
                return []
            # If this has completed a --force that was interrupted while tuning, the other sequences are still old.
            force = force or any(not run.pending_directory.exists() for run in pending_runs)

        self._track(self._entries, targets, hardware, force)
        if hardware.shard != (0, 1):
            say("Once every shard is done, run the command without --shard for the report.")
            return []
        if not self._reported and not any(_can_be_scored(dataset) for dataset in selections):
            say(f"{self.datasets[0].name}: {self.datasets[0].benchmark.why_unscored}")
            return []
        return evaluate(self._chosen_runs()._replace(baseline=self._baseline), selections, experiment.protocol)

    def _chosen_runs(self) -> ChosenRuns:
        return ChosenRuns([*_runs_of(self._entries), *self._imported], self._published, None, self._reported)

    def _read_reported(self) -> list[ReportedScore]:
        """Each entry is a CSV file, or else the name of a tracker whose scores are shipped."""
        entries = self.experiment.reported
        files = [entry for entry in entries if entry.lower().endswith(".csv")]
        names = [entry for entry in entries if entry not in files]
        shipped = read_reported(["shipped"], self.datasets) if names else []
        wanted = all_matching(names, {score.tracker for score in shipped}, "reported")
        return [*read_reported(files, self.datasets), *(score for score in shipped if score.tracker in wanted)]

    def _find_baseline(self) -> str | None:
        """Return the name of the baseline run. If the baseline has several seeds, use the first."""
        wanted = self.experiment.baseline
        names = {variant.name: next(iter(variant.runs.values())).name for each in self._entries for variant in each}
        names |= {name: name for name in self._chosen_runs()._replace(reported=()).names()}
        if wanted not in (None, *names, *self.experiment.imported):
            raise OtbrunError(
                f"the baseline '{wanted}' is not one of the experiment's runs; {did_you_mean(str(wanted), names)}"
            )
        return names.get(wanted or "")

    def _targets(self, dataset: Dataset) -> list[str]:
        """Return the targets to track.

        With several data sets, one without frames is not an error: its stored and published results are still scored.
        """
        if len(self.datasets) > 1 and not any(sequence.has_frames for sequence in dataset.sequences.values()):
            self.notes.append(f"{dataset.root}: has no frames, so nothing was tracked on {dataset.name}")
            return []
        return benchmark_targets(dataset, self.experiment.sequences, self.experiment.attributes)[0]

    def _track(
        self, entries: list[list[Variant]], targets: dict[Dataset, list[str]], hardware: Hardware, force: bool
    ) -> None:
        tasks = [
            Task(run.folder, variant.config, seed, name_option="'name' in the experiment file")
            for variants in entries
            for variant in variants
            for seed, run in variant.runs.items()
        ]
        stages = []
        for dataset, names in targets.items() if tasks else ():
            planned = tasks[0].on_benchmark(dataset, names, self.experiment.protocol)  # the jobs are the same for all
            stages.append([planned._replace(folder=task.folder, config=task.config, seed=task.seed) for task in tasks])
        self.has_failures |= any(task.failures for task in track_in_stages(stages, hardware, force))

    def _tuning_set(self, choice: Choice) -> tuple[Dataset, list[str]]:
        dataset, names = self.datasets[0], [choice.benchmark] if choice.benchmark else []
        if choice.data or names:
            found = open_datasets([Path(choice.data)] if choice.data else self._roots, names)
            dataset = next(each for each in found if all(each.benchmark is benchmark_named(name) for name in names))
            dataset = next(
                (each for each in self.datasets if each.root.samefile(dataset.root) and each.key == dataset.key),
                dataset,
            )
        return dataset, benchmark_targets(dataset, choice.sequences, choice.attributes)[0]

    def _choose(self, dataset: Dataset, targets: list[str], by: str, hardware: Hardware, force: bool) -> None:
        """Track each sweep on the tuning sequences, then keep only its best variant and the baseline."""
        measures, sweeps = dataset.benchmark.measures, [each for each in self._entries if len(each) > 1]
        if hardware.shard != (0, 1):
            raise OtbrunError(
                "'choose_on' needs the whole sweep, so one shard cannot choose; use --slurm or --jobs, not --shard"
            )
        if by not in measures:
            raise OtbrunError(f"{dataset.name} has no score '{by}'; {did_you_mean(by, measures)}")
        self._track(sweeps, {dataset: targets}, hardware, force)
        if self.has_failures or not sweeps:
            return
        selections = {dataset: Selection(tuple(targets), "tuning")}
        (self.tuning,) = evaluate(ChosenRuns(_runs_of(sweeps)), selections, self.experiment.protocol)[0].comparisons
        by_run = {run.name: run.score(self.tuning.names)[by] for run in self.tuning.runs}
        best_of = max if measures[by].best == "high" else min
        where = "other" if dataset in self.datasets else dataset.name
        for variants in sweeps:
            scores = {each.name: fmean(by_run[run.name] for run in each.runs.values()) for each in variants}
            best = best_of(scores, key=scores.__getitem__)
            listed = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
            self.notes.append(f"Chose {best} by {by} on {len(targets)} {where} sequences: {listed}")
            variants[:] = [
                each
                for each in variants
                if each.name == best or any(run.name == self._baseline for run in each.runs.values())
            ]


def _can_be_scored(dataset: Dataset) -> bool:
    return any(sequence.can_be_scored for sequence in dataset.sequences.values())


def _runs_of(entries: Iterable[list[Variant]]) -> list[Run]:
    """Return new `Run` objects, because tracking may have written manifests that the old objects have not read."""
    return [Run(run.folder) for variants in entries for variant in variants for run in variant.runs.values()]
