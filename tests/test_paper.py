"""The tables that a paper prints: several benchmarks, reported scores, ablations, and the whole results section."""

import csv
import json
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from otbrun.core.boxfile import read_boxes
from otbrun.report.latex import escape
from tests import layouts
from tests.plain_scores import still_auc
from tests.support import doc_examples, pdf_inches, pdf_text, program

BOTH = ("--data", "day", "--data", "night")
STILL = ("track", "--tracker", "plugins:Still")


@pytest.fixture
def two_sets(otbrun, clips):
    """`whole` has both data sets, and `short` has all of the first but only part of the second."""
    for name, members in (("day", ["west"]), ("night", ["north", "east"])):
        for member in members:
            shutil.copytree(clips / member, f"{name}/{member}")
        otbrun(*STILL, "--data", name, "--name", "whole")
        otbrun(*STILL, "--data", name, "--name", "short", "--seq", members[0])


def rows_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return {row["Tracker"]: row for row in csv.DictReader(file)}


def compiled(folder, document):
    """The text of the PDF, once it is known to have no line that is too wide."""
    (folder / "main.tex").write_text(document)
    command = [program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "main.tex"]
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert result.returncode == 0, result.stdout
    assert not re.search("Overfull|Float too large", result.stdout), result.stdout
    return pdf_text(folder / "main.pdf")


def test_every_greek_letter_compiles(tmp_path):
    letters = "".join(map(chr, range(ord("\N{GREEK SMALL LETTER ALPHA}"), ord("ω") + 1)))
    body = escape(f"{letters} {letters.upper()}")
    text = compiled(tmp_path, rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    assert set("θλΘΛΨ") <= set(text)


def test_each_benchmark_has_its_columns_and_a_partial_run_a_dash(otbrun, two_sets):
    printed = otbrun("eval", *BOTH, "--out", "out", "--no-plots").stdout
    rows, alone = rows_of("out/overall.csv"), {data: otbrun.scores("--data", data) for data in ("day", "night")}
    assert [float(rows["whole"][f"{data} AUC"]) for data in alone] == [each["whole"]["auc"] for each in alone.values()]
    expected = [still_auc("west"), (still_auc("north") + still_auc("east")) / 2]
    assert [float(rows["whole"][f"{data} AUC"]) for data in alone] == pytest.approx(expected)
    assert (rows["short"]["day Precision"], rows["short"]["night AUC"]) == (rows["whole"]["day Precision"], "")
    assert re.search(r"^short .* - +-\nshort has only 1 of 2", printed, re.MULTILINE)
    assert re.search(r"^short .* & -- & -- ", Path("out/overall.tex").read_text(), re.MULTILINE)
    assert "| night AUC |" in Path("out/overall.md").read_text()
    assert Path("out/night/ranking-2.tex").exists()
    found = json.loads(otbrun("eval", *BOTH, "--json").stdout)["benchmarks"]
    assert {name: each["trackers"] for name, each in found.items()} == alone


def test_a_column_that_covers_part_of_a_benchmark_says_so(otbrun, two_sets):
    otbrun("eval", *BOTH, "--common", "--out", "out", "--no-plots")
    found = {name: float(row["night (1 of 2) AUC"]) for name, row in rows_of("out/overall.csv").items()}
    assert found == pytest.approx(dict.fromkeys(["whole", "short"], still_auc("north")))  # the clip that both have


@pytest.mark.parametrize(
    "text",
    [
        'tracker,benchmark,score,value,source\nwhole,got10k-test,ao,0.615,"server, 2027"\nX,day,auc,0.5,paper\n',
        "\ufeffMy scores, 2027\r\nValue;Tracker;Benchmark;Score;Source\r\n\r\n61,5;whole;GOT-10k test;AO;server, 2027"
        "\r\n50%;X;day;AUC;paper",
        "whole\tgot10k-test\tao\t61.5\tserver, 2027\nX\tday\tauc\t.5\tpaper\nwhole\tday\tauc\t0.9\tserver, 2027",
    ],
)
def test_reported_scores_fill_gaps_and_are_marked_with_their_source(otbrun, two_sets, text):
    Path("scores.csv").write_text(text, encoding="utf-8", newline="")
    printed = otbrun("eval", "--data", "day", "--reported", "scores.csv", "--out", "out", "--no-plots").stdout
    whole, other = map(rows_of("out/overall.csv").get, ("whole", "X"))
    assert (whole["GOT-10k test AO"], whole["Reported"]) == ("0.615", "GOT-10k test AO")
    assert float(whole["day AUC"]) == otbrun.scores("--data", "day")["whole"]["auc"]
    assert (other["day AUC"], other["Source of reported scores"]) == ("0.5", "paper")
    assert re.search(r"0\.615† .* server, 2027", printed)
    assert r"0.615\rlap{$^\dagger$}" in Path("out/overall.tex").read_text()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("X,lasto,auc,0.5,p", "did you mean 'lasot'"),
        ("X,plugins.py:Still,auc,0.5,p", "no benchmark is named"),
        ("X,lasot,ao,0.5,p", "LaSOT has no score 'ao'"),
        ("X,lasot,auc,691,p", "cannot be a value"),
        ("X,lasot,auc,0,5,p", "too many values"),
        ("X,lasot,auc,0.5", "has no source"),
        ("A,lasot,auc,0.6,p", "another auc"),
    ],
)
def test_a_bad_reported_score_is_refused_by_its_line(otbrun, row, message):
    Path("scores.csv").write_text(f"A,lasot,auc,0.5,p\n{row}\n")
    assert re.search(f"scores.csv, line 2: .*{message}", otbrun.refuses("eval", "--reported", "scores.csv"))


def test_shipped_reported_scores_never_share_a_column_with_scores_on_part_of_a_benchmark(otbrun):
    layouts.build(Path("data"), "lasot")
    otbrun(*STILL, "--data", "data")
    otbrun("eval", "--data", "data", "--reported", "--tracker", "Still", "--tracker", "OSTrack-2*", "--out", "out")
    found = {
        name: [row["LaSOT (1 of 280) AUC"][:4], row["LaSOT AUC"]] for name, row in rows_of("out/overall.csv").items()
    }
    # Still is perfect here, which gives 20 / 21 less one absent frame. OSTrack's authors report 69.1.
    assert found == {"Still": ["0.95", ""], "OSTrack-256": ["", "0.691"]}
    assert "so they are left out" in otbrun("eval", "--data", "data", "--reported", "--seq", "coin-3", "--json").stderr


def test_an_ablation_has_a_column_for_each_setting_and_its_runs_short_names(otbrun):
    Path("pt.py").write_text(
        "from plugins import Still\n"
        "def PT(checkpoint, use_scale, layers): return Still(shift=5 * use_scale + len(checkpoint))"
    )
    Path("e.yaml").write_text(
        "trackers:\n- tracker: pt:PT\n  set: {layers: 4}\n"
        "  sweep: {checkpoint: [ckpt/ep5.npz, ckpt/ep40.npz], use_scale: [true, false]}\n"
    )
    assert "✓" in otbrun("run", "e.yaml").stdout
    folder = Path("results/reports/e")
    table = (folder / "ablation.tex").read_text()
    assert r"Tracker & checkpoint & use\_scale & AUC & Precision" in table
    assert set(re.findall(r"^PT & (\w+) & (\S*) &", table, re.MULTILINE)) == {
        (epoch, tick) for epoch in ("ep5", "ep40") for tick in ("", r"\checkmark{}")
    }
    legend = {line.partition("] ")[2] for line in pdf_text(folder / "figures/success.pdf").splitlines() if "] " in line}
    assert legend == {"PT (ep5)", "PT (ep40)", "PT (ep5, no use_scale)", "PT (ep40, no use_scale)"}
    assert pdf_inches(folder / "figures/success.pdf")[1] < 3.5
    assert "ep40" in compiled(folder, doc_examples("docs/paper.md", "latex")[0].replace("results/reports/paper", "."))


def test_a_label_is_latex_only_on_request_and_a_table_has_one_minus_sign(otbrun, otb):
    names = [f"--tracker={name}" for name in ("HCF", "KCF", "MEEM")]
    labels = ["--latex-label", "HCF=Ours$_{256}$", "--latex-label", r"KCF=KCF~\cite{kcf}", "--label", "MEEM=M$_1$"]
    otbrun("eval", "--data", otb, "--published", *names, *labels, "--baseline", "HCF", "--out", "out")
    table = Path("out/ranking.tex").read_text()
    assert all(f"\n{name} & " in table for name in ("Ours$_{256}$", r"KCF~\cite{kcf}", r"M\$\_1\$"))
    legend = pdf_text("out/ope_OTB2015_success.pdf")
    assert ("Ours" in legend, "Ours$" in legend, "KCF (published)" in legend, "M$_1$" in legend) == (
        True,
        False,
        True,
        True,
    )
    differences = Path("out/differences.tex").read_text()
    assert "{[}$-$0." in differences
    assert not re.search(r"-\d", differences)


@pytest.mark.slow
@pytest.mark.torch
def test_the_shipped_paper_compiles_in_two_columns(otbrun, otb, other_benchmarks):
    """Only Deer has frames, so the other benchmarks show the baselines alone."""
    for key in ("lasot", "uav123", "nfs"):
        with tarfile.open(other_benchmarks / key / "data.tar.xz") as archive:
            archive.extractall(key, filter="data")
    shutil.copytree(otb / "Deer", "otb/Deer")
    otbrun("run", "paper", *(f"--data={name}" for name in ("otb", "lasot", "uav123/UAV123", "nfs")))
    assert len(read_boxes(Path("results/fixed-size/Deer.txt"))) == 71
    text = compiled(Path.cwd(), doc_examples("docs/paper.md", "latex")[0])
    assert all(each in text for each in ("OTB2015 (1 of 100)", "NfS", "0.691", "Ablation of", "FOC: full occlusion"))


def test_the_users_reported_score_replaces_the_built_in_one(otbrun):
    layouts.build(Path("uav"), "uav123", frames=False)
    Path("mine.csv").write_text("ATOM,uav123,auc,0.7,My re-run\n")
    otbrun("eval", "--data", "uav", "--reported", "--reported", "mine.csv", "--columns", "auc", "--out", "out")
    row = rows_of("out/overall.csv")["ATOM"]
    assert (float(row["UAV123 AUC"]), row["Source of reported scores"]) == (0.7, "My re-run")


def test_a_reported_score_that_gives_way_to_a_computed_one_is_named(otbrun):
    otbrun(*STILL)
    Path("mine.csv").write_text("Still,clips,auc,0.9,My notes\n")
    assert "Still: its reported scores are not shown" in otbrun("eval", "--reported", "mine.csv", "--no-plots").stderr


def test_published_scores_are_shown_when_the_stored_runs_are_of_another_benchmark(otbrun):
    otbrun(*STILL)
    command = ("eval", "--data", layouts.build(Path("lasot"), "lasot", frames=False), "--published", "--reported")
    assert "DiMP50" in otbrun(*command, "--no-plots").stdout
    assert "Still: no OPE results" in otbrun.refuses(*command, "--tracker", "Still")
