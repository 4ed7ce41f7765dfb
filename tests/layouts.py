"""Invented data in each public benchmark's layout, under the real names and lengths of its shortest sequences."""

import json
import os

import cv2
import numpy as np

from otbrun.benchmarks.recognition import benchmark_named
from otbrun.core.boxfile import write_boxes
from tests.support import steady

FORMS = {  # the benchmark, the path of its ground truth, and those of its frames
    "lasot": ("lasot", "{kind}/{name}/groundtruth.txt", "{kind}/{name}/img/{number:08d}.jpg"),
    "lasot-flat": ("lasot", "{name}/groundtruth.txt", "{name}/img/{number:08d}.jpg"),
    "lasot-pysot": ("lasot", "LaSOT.json", "{name}/img/{number:08d}.jpg"),
    "lasot-ext": ("lasot-ext", "{kind}/{name}/groundtruth.txt", "{kind}/{name}/img/{number:08d}.jpg"),
    "tnl2k": ("tnl2k", "{name}/groundtruth.txt", "{name}/imgs/v{number:05d}.jpg"),
    "nfs": ("nfs", "{name}/30/{name}.txt", "{name}/30/{name}/{number:05d}.jpg"),
    "nfs-pysot": ("nfs", "NFS30.json", "{name}/30/{name}/{number:05d}.jpg"),
    "nfs-pytracking": ("nfs", "anno/nfs_{name}.txt", "sequences/{name}/{number:05d}.jpg"),
    "uav123": ("uav123", "anno/UAV123/{name}.txt", "data_seq/UAV123/{folder}/{number:06d}.jpg"),
    "uav123-split": ("uav123", "anno/{name}.txt", "data_seq/{name}/{index:06d}.jpg"),
    "uav123-pysot": ("uav123", "UAV123.json", "{folder}/{number:06d}.jpg"),
    "uav123-10fps": ("uav123-10fps", "anno/UAV123_10fps/{name}.txt", "data_seq/UAV123_10fps/{folder}/{number:06d}.jpg"),
    "uav20l": ("uav20l", "anno/UAV20L/{name}.txt", "data_seq/UAV123/{folder}/{number:06d}.jpg"),
    "tc128": ("tc128", "{name}/{lower}_gt.txt", "{name}/img/{number:04d}.jpg"),
    "tc128-pytracking": ("tc128", "tpl_{under}/{name}_gt.txt", "tpl_{under}/img/{number:04d}.jpg"),
    "dtb70": ("dtb70", "{name}/groundtruth_rect.txt", "{name}/img/{number:05d}.jpg"),
    "got10k-val": ("got10k-val", "val/{name}/groundtruth.txt", "val/{name}/{number:08d}.jpg"),
    "got10k-test": ("got10k-test", "test/{name}/groundtruth.txt", "test/{name}/{number:08d}.jpg"),
}
NAMES = {
    "lasot": ["coin-3"],
    "lasot-ext": ["atv-1", "rhino-1"],
    "tnl2k": ["SuperMan_video_01-Done", "SuperMan_video_01_done"],
    "nfs": ["car", "drone"],
    "uav123": ["truck4_2", "uav2"],
    "uav123-10fps": ["truck4_2", "uav2"],
    "uav20l": ["car3"],
    "tc128": ["Deer", "Yo-yos_ce3"],
    "dtb70": ["Car2", "Sheep1"],
    "got10k-val": ["GOT-10k_Val_000001", "GOT-10k_Val_000002"],
    "got10k-test": ["GOT-10k_Test_000001", "GOT-10k_Test_000002"],
}


def build(root, form, frames=True):
    """The first tracked frame of each sequence is white, and all others are black."""
    key, truth_pattern, frame_pattern = FORMS[form]
    root.mkdir(parents=True, exist_ok=True)
    for shade in (0, 255):
        cv2.imwrite(str(root / f".{shade}.jpg"), np.full((120, 160, 3), shade, np.uint8))
    entries = {}
    for target in map(benchmark_named(key).names.one, NAMES[key]):
        name, numbers = target.name, target.numbers or range(1, 10 + 10 * len(entries))
        parts = {"name": name, "folder": target.folder, "kind": name.partition("-")[0]}
        parts |= {"lower": name.lower(), "under": name.replace("-", "_")}
        images = [frame_pattern.format(number=n, index=i, **parts) for i, n in enumerate(numbers, 1)]
        for image in images if frames else ():
            (root / image).parent.mkdir(parents=True, exist_ok=True)
            if not (root / image).exists():
                os.link(root / (".255.jpg" if image == images[0] else ".0.jpg"), root / image)
        truth, path = steady(1 if key == "got10k-test" else len(numbers)), root / truth_pattern.format(**parts)
        entries[name] = {"gt_rect": truth.tolist(), "img_names": images, "absent": [1] * (len(truth) - 1) + [0]}
        if path.suffix == ".json":
            path.write_text(json.dumps(entries))
            continue
        write_boxes(path, truth)
        if form == "nfs":  # with a row for each frame at 240 fps, and corners
            path.write_text('0 50 40 80 100 1 0 0 1 "thing"\n' * 8 * len(truth))
        if key.startswith("lasot"):
            path.with_name("full_occlusion.txt").write_text(",".join("0" * (len(truth) - 1) + "1"))
            path.with_name("out_of_view.txt").write_text(",".join("0" * len(truth)))
        if key == "got10k-val":
            for label in ("cover", "absence", "cut_by_image"):
                path.with_name(f"{label}.label").write_text("8\n" * (len(truth) - 1) + "0\n")
            path.with_name("meta_info.ini").write_text("[METAINFO]\nresolution: (160, 120)")
        if key.startswith("got10k"):
            (path.parents[1] / "list.txt").write_text("\n".join(NAMES[key]))
    return root
