"""Figures and tables, as a paper needs them."""

import os
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from otbrun.core.box import Box
from otbrun.report import fonts
from otbrun.report.appearance import Appearance
from otbrun.report.cropping import cut_out, view_of
from otbrun.report.figures import figure_of
from otbrun.report.panels import Line, Panel
from otbrun.report.styles import COLOURS, Style, deal_styles
from otbrun.report.table import Column, Table
from otbrun.report.terminal import as_text
from tests.support import lacking, pdf_inches, pdf_text, program, shifted_run

PLOT = "out/ope_clips_own_success.pdf"


@pytest.fixture
def runs(otbrun, clips):
    for shift, name in enumerate(["best", "mid_eta=0.1", "worst"]):
        shifted_run(clips, name, 9 * shift)


def drawn(curves, label="tracker"):
    xs = np.linspace(0, 1, len(curves[0]))
    lines = [Line(f"[0.500] {label}", Style("#000000", is_highlighted=True), xs, np.array(ys)) for ys in curves]
    figure = figure_of([Panel("Success", "x", "y", lines, (0, 1))])
    figure.draw_without_rendering()
    return figure.axes[0]


def legend_and_axes(count, label="tracker"):
    axes = drawn([[1, 0.99, 0.98, 0.97, 0]] * count, label)
    return axes.get_legend().get_window_extent(), axes.bbox, axes.figure.bbox


def lies_in(inner, outer):
    return outer.contains(*inner.min) and outer.contains(*inner.max)


@pytest.mark.parametrize("count", [1, 10, 14])
def test_the_legend_is_inside_the_axes(count):
    legend, axes, _ = legend_and_axes(count, "Struck-rerun (published)")
    assert lies_in(legend, axes)


@pytest.mark.parametrize(("count", "label"), [(28, "tracker"), (28, "x" * 30), (3, "x" * 150)])
def test_a_legend_that_would_hide_the_curves_goes_below_them(count, label):
    legend, axes, figure = legend_and_axes(count, label)
    assert legend.y1 < axes.y0
    assert lies_in(legend, figure)


@settings(max_examples=25)
@given(st.lists(st.lists(st.floats(0, 1), min_size=5, max_size=5), min_size=1, max_size=12), st.integers(1, 30))
def test_a_legend_never_covers_a_curve(curves, label_length):
    axes = drawn([sorted(ys, reverse=True) for ys in curves], "W" * label_length)
    legend = axes.get_legend().get_window_extent()
    assert lies_in(legend, axes.figure.bbox)
    assert len(axes.lines) == len(curves)
    assert not any(
        line.get_path().transformed(axes.transData).intersects_bbox(legend, filled=False) for line in axes.lines
    )


def test_labels_order_and_columns(otbrun, runs):
    labels = ["--label", "mid_eta=0.1=Ours, η=0.1 $x$ & 5%", "--order", "worst,mid*", "--highlight", "mid_eta=0.1"]
    printed = otbrun("eval", "--out", "out", "--columns", "success,AUC", *labels).stdout.splitlines()
    assert [line.split()[0] for line in printed[1:5]] == ["Tracker", "worst", "Ours,", "best"]
    assert pdf_inches(PLOT)[0] == pytest.approx(3.25)
    legend = [line.partition("] ")[2] for line in pdf_text(PLOT).splitlines() if line.startswith("[")]
    assert legend == ["worst", "Ours, η=0.1 $x$ & 5%", "best"]
    # Boxes 56 wide that are 0, 9 or 18 pixels off have an IoU of 1, 47/65 or 38/74, which is above n = 20, 15 or 11 of
    # the 21 thresholds. First frames, which are perfect, weigh 1/16 in these clips: AUC = (n + (20 - n) / 16) / 21.
    assert Path("out/ranking.tex").read_text().split("rule\n", 1)[1].split("\n\\bottomrule")[0].splitlines() == [
        r"Tracker & Success rate@0.5 & AUC \\",
        r"\midrule",
        r"worst & \textbf{1.000} & 0.551 \\",
        r"Ours, $\eta$=0.1 \$x\$ \& 5\% & \textbf{1.000} & \underline{0.729} \\",
        r"best & \textbf{1.000} & \textbf{0.952} \\",
    ]


def test_a_chosen_colour_is_drawn(otbrun, runs):
    otbrun("eval", "--out", "out", "--colour", "worst=Magenta")
    assert (cv2.imread(PLOT.replace("pdf", "png")) == (255, 0, 255)).all(2).sum() > 500


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--label=bset=Ours", "did you mean 'best'"),
        ("--label=best", "RUN=VALUE"),
        ("--colour=best=reddish", "not a colour"),
        ("--columns=acu", "did you mean 'auc'"),
        ("--highlight=nobody", "not one of the runs"),
    ],
)
def test_a_mistyped_option_is_refused(otbrun, runs, option, message):
    assert message in otbrun.refuses("eval", option)


@given(st.integers(1, 48))
def test_the_runs_of_a_picture_differ_in_colour_first(count):
    styles = deal_styles(list(map(str, range(count)))).values()
    assert len({style.colour for style in styles}) == min(count, len(COLOURS))
    assert len({(style.colour, style.dashes) for style in styles}) == count


def test_colours_follow_from_the_runs_and_none_is_like_a_chosen_one():
    first, second = (Appearance().for_drawing(ranked).styles(ranked) for ranked in ("mza", "zam"))
    assert first == second
    styles = Appearance(colours={"z": "#ff3000"}).for_drawing("mza").styles("mza")
    assert COLOURS[0] not in {style.colour for style in styles.values()}  # which is vermilion


def test_a_report_has_every_figure_as_pdf_with_a_plot_of_each_sweep(otbrun, otb):
    Path("e.yaml").write_text(
        "trackers: [{tracker: 'plugins:Still', sweep: {shift: [15, -15, 0]}}]\nsequences: [Deer, Skiing]"
    )
    otbrun("run", "e.yaml", "--data", otb)
    figures = Path("results/reports/e/figures")
    assert {"success", "precision-FM", "speed-single", "sweep-Still"} <= {path.stem for path in figures.glob("*.pdf")}
    assert "-15 0 15" in " ".join(pdf_text(figures / "sweep-Still.pdf").split())
    assert pdf_inches(figures / "success-attributes.pdf")[0] == pytest.approx(7)
    assert all(f" {tag} sequences" in pdf_text(figures / "success-attributes.pdf") for tag in ("FM", "LR", "SV"))
    assert "Type 3" not in subprocess.check_output([program("pdffonts"), figures / "success.pdf"], text=True)


def test_chinese_is_drawn_with_an_installed_font(otbrun, runs):
    if len(fonts.fonts_for("本文")) == 1:
        lacking("needs a Chinese font")
    assert "font" not in otbrun("eval", "--out", "out", "--label", "best=本文算法").stderr
    embedded = subprocess.check_output([program("pdffonts"), PLOT], text=True, stderr=subprocess.DEVNULL)
    assert len(embedded.splitlines()) == 4  # two lines of heading, and two fonts
    assert "LastResort" not in embedded
    assert "本文算法" in pdf_text(PLOT)


def test_a_label_that_no_font_can_draw_gets_one_warning(otbrun, runs, monkeypatch):
    monkeypatch.setattr(fonts, "_installed", list)
    assert otbrun("eval", "--label", "best=跟踪").stderr.count("No installed font has 跟踪") == 1


@given(
    limit=st.integers(40, 200),
    names=st.lists(st.text("abc-_ 跟踪", min_size=1, max_size=90), min_size=1, max_size=4),
    count=st.integers(1, 30),
)
def test_a_table_fits_the_terminal_and_loses_no_number(limit, names, count):
    columns = [Column("Tracker"), *(Column(f"{names[0]}x {index}", ".3f") for index in range(count))]
    rows = [[name, *(index + row / 8 for index in range(count))] for row, name in enumerate(names)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(os.environ, "COLUMNS", str(limit))
        text = as_text(Table("ranking", "A title " * 20, columns, rows))
    assert max(len(line) + sum(map(line.count, "跟踪")) for line in text.splitlines()) <= limit
    assert {f"{value:.3f}" for row in rows for value in row[1:]} <= set(text.split())


def test_a_grid_of_frames(otbrun, runs):
    otbrun("render", "--seq", "east", "--seq", "west", "--frames", "1,6,12", "--out", "grid.png")
    assert cv2.imread("grid.png").shape[1] == 7 * 300  # 7 inches at 300 dpi
    assert "already exists" in otbrun.refuses("render", "--seq", "east", "--out", "grid.png")
    assert "west has no frame 13; choose from 1 to 12" in otbrun.refuses("render", "--seq", "west", "--frames", 13)


def test_each_sequence_of_a_grid_has_its_own_frames(otbrun, runs):
    otbrun("render", "--seq", "east", "--frames", "20,24", "--seq", "west", "--frames", "3", "--zoom", "--out", "g.pdf")
    assert [line for line in pdf_text("g.pdf").splitlines() if "#" in line] == ["east #20 east #24", "west #3"]
    assert "once for each --seq" in otbrun.refuses("render", "--seq", "east", "--frames", 1, "--frames", 2)


def test_the_ground_truth_shows_under_a_box_that_is_right(otbrun, runs):
    otbrun(
        "render",
        "--seq",
        "east",
        "--tracker",
        "best",
        "--colour",
        "best=lime",
        "--frames",
        1,
        "--zoom",
        "--out",
        "g.png",
    )
    picture = cv2.imread("g.png")[:1500]
    rows, columns = np.nonzero((picture == (0, 255, 0)).all(2))
    top_edge = picture[rows.min() + 2, columns.min() : columns.max()]
    assert 0.3 < (top_edge > 240).all(1).mean() < 0.8  # the ground truth's white dashes cover only part of the edge


@given(
    box=st.tuples(st.floats(0, 0.9), st.floats(0, 0.9), st.floats(0.01, 1), st.floats(0.01, 1)),
    frame=st.tuples(st.integers(50, 2000), st.integers(50, 2000)),
    aspect=st.floats(0.5, 2.5),
    zoom_to=st.none() | st.floats(1, 10),
)
def test_a_view_has_the_cells_shape_and_holds_the_target(box, frame, aspect, zoom_to):
    (left, top, wide, high), (height, width) = box, frame
    target = Box(left * width, top * height, wide * (1 - left) * width, high * (1 - top) * height)
    view = view_of(target, frame, aspect, zoom_to)
    assert view.w / view.h == pytest.approx(aspect)
    assert (np.abs(np.subtract(target.centre, view.centre)) <= np.subtract(view[2:], target[2:]) / 2 + 1e-6).all()


@pytest.mark.parametrize("pixels", [40, 100, 400])
def test_a_cut_out_keeps_things_where_their_boxes_are(pixels):
    frame = np.zeros((300, 300, 3), np.uint8)
    frame[100:140, 60:100] = 255
    picture = cut_out(frame, Box(40, 60, 100, 100), (pixels, pixels))[..., 0].astype(float)
    places = (np.arange(pixels) + 0.5) / pixels
    # The square's centre, (80, 120), is 40 and 60 pixels into a view of 100.
    assert [np.average(places, weights=picture.sum(axis)) for axis in (0, 1)] == pytest.approx([0.4, 0.6], abs=0.002)


def test_the_first_column_ranks_the_runs(otbrun):
    """By AUC, SiamRPN++ is ahead."""
    chosen = ("--published", "--tracker", "SiamRPN++", "--tracker", "MDNet")
    printed = otbrun("eval", *chosen, "--data", "nothing", "--no-plots", "--columns", "precision,auc").stdout
    assert [line.split()[0] for line in printed.splitlines()[2:4]] == ["MDNet", "SiamRPN++"]


def test_a_run_has_one_colour_in_all_pictures_of_a_report():
    appearance = Appearance(highlight="h").for_drawing([*"abcdefgh", "i_seed=0", "i_seed=1"])
    whole = appearance.styles("abcdefghi")
    assert appearance.styles("gh") == {name: whole[name] for name in "gh"}
    assert appearance.styles(["i_seed=0"])["i_seed=0"] == whole["i"]
    assert len({style.colour for style in appearance.styles(["i_seed=0", "i_seed=1"]).values()}) == 2


def test_seeds_are_averaged_whatever_their_names(otbrun):
    for options in (("--seed", 0), ("--seed", 1)):
        otbrun("track", "--tracker", "plugins:Wander", "--seq", "west", *options)
    otbrun("eval", "--out", "out", "--no-plots")
    mean = np.mean([run["auc"] for run in otbrun.scores().values()])
    assert f"Wander (mean of 2) & {mean:.3f} &" in Path("out/ranking.tex").read_text()
    otbrun("runs", "rename", "Wander_seed=1", "other")
    otbrun("eval", "--out", "out", "--no-plots")
    assert f"Wander (mean of 2) & {mean:.3f} &" in Path("out/ranking.tex").read_text()
