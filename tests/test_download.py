import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import groupby

import cv2
import numpy as np
import pytest

from otbrun.benchmarks.recognition import open_dataset
from otbrun.core.boxfile import write_boxes
from tests.support import steady

JPEG = cv2.imencode(".jpg", np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8))[1].tobytes()


def deer(frames=71, rows=71, extra=(), prefix="Deer/"):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as zipped:
        zipped.writestr(f"{prefix}groundtruth_rect.txt", "1,2,3,4\n" * rows)
        for name in [*(f"{prefix}img/{number:04d}.jpg" for number in range(1, frames + 1)), *extra]:
            zipped.writestr(name, JPEG)
    return out.getvalue()


class Mirror(BaseHTTPRequestHandler):
    """The first part of the path says how it behaves."""

    def do_GET(self):
        kind, requested = self.path.split("/")[1], self.headers.get("Range")
        self.server.requests.append((kind, requested))
        if kind == "gone" or (kind == "flaky" and len(self.server.requests) == 2):
            return self.send_error(404)
        body = {"short": deer(frames=70), "html": b"<html>moved</html>"}.get(kind, self.server.zip)
        start = int(requested[6:-1]) if requested and kind != "rangeless" else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body) - start))
        self.end_headers()
        cut = kind in ("cut", "flaky") or (kind == "rangeless" and not requested)
        return self.wfile.write(body[start : start + 40_000 if cut else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.zip = [], deer()
        server.mirrors = lambda *kinds: [f"--mirror=http://127.0.0.1:{server.server_port}/{kind}" for kind in kinds]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def installed(root):
    return len(list(open_dataset(root).sequence("Deer").frames)) == 71


def offsets(server):
    """The byte at which each request asked to start."""
    return [int(requested[6:-1]) if requested else 0 for _, requested in server.requests]


@pytest.mark.parametrize("kinds", [("gone", "short", "html", "good"), ("cut",), ("rangeless",)])
def test_mirrors_are_tried_in_turn_and_transfers_resumed(otbrun, server, tmp_path, kinds):
    otbrun("download", "deer", "--data", "otb", *server.mirrors(*kinds))
    assert installed(tmp_path / "otb")
    assert tuple(kind for kind, _ in groupby(kind for kind, _ in server.requests)) == kinds
    if len(kinds) == 1:  # each try gets up to 40,000 bytes, and the next asks for the rest
        steps = np.diff(offsets(server))
        assert 0 < steps.min() <= steps.max() <= 40_000
    else:  # a part of one mirror's zip is never continued from another's
        assert offsets(server)[-1] == 0
    server.requests.clear()
    assert "already here" in otbrun("download", "Deer", "--data", "otb", *server.mirrors("good")).stderr
    assert not server.requests


def test_a_later_command_resumes(otbrun, server, tmp_path):
    command = ("download", "Deer", "--data", "otb", *server.mirrors("flaky"))
    assert "HTTP 404" in otbrun.refuses(*command)
    assert not (tmp_path / "otb/Deer").exists()
    otbrun(*command)
    first, refused, resumed = offsets(server)[:3]
    assert first == 0 < refused == resumed  # the second command starts at the byte where the first was refused
    assert installed(tmp_path / "otb")


def test_an_incomplete_zip_installs_nothing(otbrun, server, tmp_path):
    assert "frame 71 is missing" in otbrun.refuses("download", "Deer", "--data", "otb", *server.mirrors("short"))
    assert not (tmp_path / "otb/Deer").exists()


def test_downloading_again_repairs_a_frame_and_keeps_the_users_files(otbrun, server, tmp_path):
    command = ("download", "Deer", "--data", "otb", *server.mirrors("good"))
    otbrun(*command)
    (tmp_path / "otb/Deer/img/0009.jpg").write_bytes(JPEG[:200])
    (tmp_path / "otb/Deer/notes.md").write_text("mine")
    otbrun(*command)
    assert installed(tmp_path / "otb")
    assert (tmp_path / "otb/Deer/img/0009.jpg").read_bytes() == JPEG
    assert (tmp_path / "otb/Deer/notes.md").read_text() == "mine"


@pytest.mark.parametrize("prefix", ["Deer/", "OTB100/Deer/", ""])
def test_a_local_zip_gives_only_frames_and_truth(otbrun, tmp_path, prefix):
    strays = ["../escape.jpg", "Deer/../../img/1.jpg", "__MACOSX/Deer/img/._0001.jpg", "Deer/img/Thumbs.db"]
    (tmp_path / "Deer.zip").write_bytes(deer(extra=strays, prefix=prefix))
    otbrun("download", "--from", "Deer.zip", "--data", "deep/otb")
    assert installed(tmp_path / "deep/otb")
    assert sum(path.is_file() for path in (tmp_path / "deep").rglob("*")) == 71 + 1  # the frames and the ground truth


def test_another_toolkits_ground_truth(otbrun, tmp_path):
    for name, rows in {"jogging_1": 307, "carDark": 393, "Human4": 667, "readme": 2}.items():
        write_boxes(tmp_path / "anno" / f"{name}.txt", steady(rows))
    otbrun("download", "--from", "anno", "--data", "otb")
    assert set(open_dataset(tmp_path / "otb").sequences) == {"Jogging-1", "CarDark", "Human4-2"}
    write_boxes(tmp_path / "anno" / "Deer.txt", steady(70))
    assert "Deer.txt: has 70 rows" in otbrun.refuses("download", "--from", "anno", "--data", "otb")


def test_ground_truth_from_a_zip_or_pysots_json_but_not_from_a_file_of_a_similar_name(otbrun, tmp_path):
    with zipfile.ZipFile("anno.zip", "w") as zipped:
        zipped.writestr("OTB100/anno/Car24.txt", "1,2,3,4\n" * 3059)
        zipped.writestr("OTB100/anno/car2_4.txt", "1,2,3,4\n" * 10)
    (tmp_path / "OTB100.json").write_text(json.dumps({"Deer": {"gt_rect": steady(71).tolist()}}))
    otbrun("download", "--from", "anno.zip", "--from", "OTB100.json", "--data", "otb")
    sequences = open_dataset(tmp_path / "otb").sequences
    assert {name: len(sequence.truth) for name, sequence in sequences.items()} == {"Car24": 3059, "Deer": 71}
