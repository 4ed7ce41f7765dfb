import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from otbrun.core.boxfile import read_boxes, write_boxes
from otbrun.core.errors import OtbrunError
from otbrun.core.numeric_table import LIMIT_MB

BOXES = [[10, 20.5, 30, 40], [11, 21, 31, 41]]


@pytest.mark.parametrize(
    "text",
    [
        "10,20.5,30,40\n11,21,31,41",
        "10\t20.5\t30\t40\r\n11 21  31 41\r\n",
        "10,20.5,30,40\r11,21,31,41\r",
        "\ufeff10, 20.5, 30, 40,\n\n\n11, 21, 31, 41,\n,,,\n",
        "10;20.5;30;40\n11;21;31;41\n",
        "10;20,5;30;40\n11;21;31;41\n",
        "10\t20,5\t30\t40\n11\t21\t31\t41\n",
        '"10","20.5","30","40"\n"11","21","31","41"\n',
        '10,"20,5",30,40\n11,21,31,41\n',
        '"10,20.5,30,40"\n"11,21,31,41"\n',
        "label;x;y;w;h;note\ngull;10;20,5;30;40;first one\ngull;11;21;31;41;\n",
        "My boxes,,,\n,,,\n10,20.5,30,40\n11,21,31,41\n",
        "X,Y,Width,Height\n10,20.5,30,40\n11,21,31,41\n",
        "Boxes of my run 2\n# a note\nx y w h\n1e1 20.5 30 40\n11 21 31 41\n",
        "w,h,x,y\n30,40,10,20.5\n31,41,11,21\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    assert read_boxes(path).tolist() == BOXES


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"1,2,3,4\n1,2,3\n", "line 2: has 3 values"),
        (b"1,2,3,4\n\n1,2,x,4\n", "line 3: 'x' is not"),
        (b"1,2,3,4\nx,y,w,h\n", "line 2: 'x' is not"),
        (b"l0,2,3,4\n1,2,3,4\n", "line 1: 'l0' is not"),
        (b"1,2,inf,4\n", "line 1: 'inf' is not a finite"),
        (b"1,2,1e999,4\n", "line 1: '1e999' is not a finite"),
        (b"1,234;2;3;4\n", "decimals or thousands"),
        (b"1;2,5;3;4\n1.200;2;3;4\n", "line 2: numbers hold both points and commas"),
        (b"999;2;3;4\n1.200;2;3;4\n", "line 2: the point in '1.200' could mark decimals or thousands"),
        (b"999\t2\t3\t4\n1.200\t2\t3\t4\n", "line 2: the point in '1.200' could mark"),
        (b"1,,2,3,4\n1,,2,3,4\n", "line 1: has 5 values"),
        (b"1,2,3,4\n#N/A,2,3,4\n", "line 2: '#N/A' is not"),
        (b"x1,y1,x2,y2\n1,2,3,4\n", "line 1: the columns are"),
        (b"frame,x,y,w,h\n9,1,2,3,4\n", "line 1: a box file has no frame or id column"),
        (b"cx,cy,w,h\n1,2,3,4\n", "line 1: the columns are"),
        (b"\n", "holds no boxes"),
        (b"caf\xe9\n1,2,3,4", "save it as UTF-8"),
        (b"1,2,3,4\n1,-,3,4\n", "line 2: '-' is not"),
        (b"1,2,3,4\n1,2-2,3,4\n", "line 2: '2-2' is not"),
        (b"1,2,3,4\n1,,3,4\n", "line 2: '' is not"),
        (b"1,2,3,4,5\n1,2,3\n", "line 1: has 5 values"),
        (b"m10,20,5,5,1,2\n", "line 1: holds one of VOT's masks"),
    ],
)
def test_ambiguous_files_are_refused_by_line(tmp_path, data, message):
    (path := tmp_path / "a.txt").write_bytes(data)
    with pytest.raises(OtbrunError, match=f"a.txt.*{message}"):
        read_boxes(path)


@pytest.mark.parametrize(
    ("frame_count", "expected_lefts"),
    [(None, [np.nan, 1, np.nan, 2]), (5, [np.nan, 1, np.nan, 2, np.nan]), (2, [1, 2])],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_an_empty_row_is_a_frame_unless_the_frame_count_says_otherwise(
    tmp_path, separator, frame_count, expected_lefts
):
    (path := tmp_path / "a.txt").write_text(",,,\n1,1,9,9\n,,,\n\n2,1,9,9\n,,,\n,,,\n".replace(",", separator))
    np.testing.assert_array_equal(read_boxes(path, count_frames=lambda: frame_count)[:, 0], expected_lefts)


def test_quoted_decimal_commas_are_not_a_polygon(tmp_path):
    (path := tmp_path / "a.txt").write_text('"10,5","20,5","30,5","40,5"\n')
    assert read_boxes(path, polygons=True).tolist() == [[10.5, 20.5, 30.5, 40.5]]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (path := tmp_path / "a.txt").open("wb") as file:
        file.truncate((LIMIT_MB << 20) + 1)
    with pytest.raises(OtbrunError, match=f"a.txt.*limit.* {LIMIT_MB} MB"):
        read_boxes(path)


@given(arrays(float, st.tuples(st.integers(1, 5), st.just(4)), elements=st.floats(allow_infinity=False)))
def test_written_boxes_read_back_exactly(tmp_path_factory, boxes):
    write_boxes(path := tmp_path_factory.getbasetemp() / "round-trip.txt", boxes)
    np.testing.assert_array_equal(read_boxes(path), boxes)


@given(
    arrays(int, st.tuples(st.integers(1, 5), st.just(4))),
    st.sampled_from(",\t "),
    st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_whole_numbers_are_read_with_any_separator_and_line_ending(tmp_path_factory, boxes, separator, ending):
    path = tmp_path_factory.getbasetemp() / "whole.txt"
    path.write_bytes(ending.join(separator.join(map(str, row)) for row in boxes.tolist()).encode())
    np.testing.assert_array_equal(read_boxes(path), boxes.astype(float))


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_as_powershell_and_excel_save_it(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_bytes("10\t20.5\t30\t40\r\n11\t21\t31\t41\r\n".encode(encoding))
    assert read_boxes(path).tolist() == BOXES


def test_polygons_are_read_as_their_extents_but_only_in_ground_truth(tmp_path):
    (path := tmp_path / "a.txt").write_text("20,20.5,40,30,30,60.5,10,50\n11,21,31,41\nnan,nan,nan,nan\n")
    np.testing.assert_array_equal(read_boxes(path, polygons=True), [*BOXES, [np.nan] * 4])
    with pytest.raises(OtbrunError, match="has 8 values"):
        read_boxes(path)
    path.write_text("10,5 20,5 30,5 40,5\n")
    with pytest.raises(OtbrunError, match="has 8 values"):
        read_boxes(path, polygons=True)
