"""Writes the shipped scores: python scripts/make_published_scores.py OTB REFERENCE BENCHMARKS otbrun/published

OTB is the folder with OTB's ground truth. REFERENCE and BENCHMARKS hold the files below, whose origins are listed in
otbrun/published/trackers.csv:

    REFERENCE/results/<OPE, TRE or SRE>/<tracker>/   boxes on OTB, as they were published
    REFERENCE/otb2013_curves.csv                     tracker, sequence, frames, and then the counts of frames at each
                                                     of the 21 overlaps (iou>...) and the 51 distances (error<=...)
    BENCHMARKS/                                      the archives of ground truth and boxes that ARCHIVES names
"""

import csv
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.digests import numbers_digest
from otbrun.evaluation.scoring import score_runs
from otbrun.exchange.finding import find_trackers
from otbrun.exchange.importing import import_tracker
from otbrun.exchange.unpacking import files_in

# For each benchmark: the archive of its ground truth, followed by the archives of trackers' boxes.
ARCHIVES = {
    "otb2015": (None, "baselines/otb2015.tar.xz"),
    "lasot": ("lasot/data.tar.xz", "lasot/results.tar.xz", "baselines/lasot.tar.xz"),
    "tnl2k": ("tnl2k/annos.tar.gz", "tnl2k/results.tar.xz"),
    "nfs": ("nfs/data.tar.xz", "baselines/nfs.tar.xz"),
    "uav123": ("uav123/data.tar.xz", "uav123/results.tar.xz", "baselines/uav123.tar.xz"),
    "uav123-10fps": ("uav123/data.tar.xz", "uav123/results.tar.xz"),
    "tc128": ("tc128/data.tar.xz", "tc128/results.tar.xz"),
    "dtb70": ("dtb70/data.tar.xz", "baselines/dtb70.tar.xz"),
}
NAMES = {
    ("tnl2k", "JointNLT-99-of-700"): "JointNLT-rerun",
    ("tc128", "Struck"): "Struck-HSV",
    ("tc128", "IVT"): "IVT-opponent",
}


def unpacked(archive, scratch):
    with tarfile.open(archive) as file:
        file.extractall(folder := scratch / archive.parent.name / archive.name, filter="data")
    return folder


def rows_from_boxes(folder, dataset, protocol):
    with files_in(folder) as files:
        for tracker in find_trackers(folder, files, dataset):
            with TemporaryDirectory() as results:
                done = import_tracker(tracker, folder, Path(results), protocol, force=False)
                (scores,) = score_runs([done.run], dataset, dataset.select().names, protocol)
            name = NAMES.get((dataset.key, tracker.name), tracker.name)
            for sequence, score in scores.sequences.items():
                trials, truth = (
                    dataset.benchmark.trials(dataset.sequence(sequence), protocol),
                    dataset.sequence(sequence).truth,
                )
                frames = done.repeats[sequence] * sum(len(truth) - trial.start for trial in trials)
                yield {"tracker": name, "protocol": protocol, "sequence": sequence, "frames": frames} | counts(
                    score, frames
                )


def counts(score, frames):
    row = {}
    for metric, (values, weight) in zip(score.metrics, score.tallies, strict=True):
        if metric.plot:
            row[metric.name] = " ".join(str(round(share * frames)) for share in values)
        elif weight:
            row[metric.name] = f"{values[0]:.4f}"
    return row


def rows_from_curves(path, dataset):
    with path.open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield {
                "tracker": row["tracker"],
                "protocol": "ope",
                "sequence": dataset.sequence(row["sequence"]).name,
                "frames": row["frames"],
                "success": " ".join(count for heading, count in row.items() if heading.startswith("iou>")),
                "precision": " ".join(count for heading, count in row.items() if heading.startswith("error<=")),
            }


def write(path, headings, rows):
    with path.open("w", encoding="utf-8") as file:
        writer = csv.DictWriter(file, headings, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def rows_on_otb(reference, dataset):
    for folder in sorted(reference.glob("results/*/*")):
        yield from rows_from_boxes(folder, dataset, folder.parent.name.lower())
    yield from rows_from_curves(reference / "otb2013_curves.csv", dataset)


def main(otb, reference, benchmarks, out):
    for key, (truth, *boxes) in ARCHIVES.items():
        with TemporaryDirectory() as scratch:
            dataset = open_dataset(unpacked(benchmarks / truth, Path(scratch)) if truth else otb, key)
            rows = [] if truth else list(rows_on_otb(reference, dataset))
            for archive in boxes:
                rows += rows_from_boxes(unpacked(benchmarks / archive, Path(scratch)), dataset, "ope")
            metrics = [metric.name for metric in dataset.benchmark.metrics]
            write(out / f"{key}.csv", ["tracker", "protocol", "sequence", "frames", *metrics], rows)
            digests = (
                {"sequence": name, "digest": numbers_digest(each.truth)} for name, each in dataset.sequences.items()
            )
            write(out / f"{key}-truth.csv", ["sequence", "digest"], digests)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
