from pathlib import Path

import pytest

from otbrun.core.errors import OtbrunError
from otbrun.store.runs import run_name
from otbrun.trackers.registry import IMPLEMENTATIONS, load_config, shipped


@pytest.mark.parametrize("name", shipped())
def test_shipped_configs_load_and_are_listed(otbrun, name):
    assert load_config(name).tracker in IMPLEMENTATIONS
    assert name in [line.split()[0] for line in otbrun("list", "trackers").stdout.splitlines()]


def test_the_papers_constants():
    """From Chu et al. (2020), Ma et al. (2015) for HCF, and Qiu et al. (2018)."""
    block, hcf, paper, bof, bof_paper = map(
        load_config, ("block-hcf", "hcf", "block-hcf-paper", "sp-bof", "sp-bof-paper")
    )
    for config in (block, paper):
        assert (config.blocks, config.warmup, config.clear_rank, config.fused_blocks) == (True, 10, 4, 3)
        assert (config.theta1, config.theta2, config.regularisation) == (1.32, 0.78, 1e-4)
        assert (config.eta_warmup, config.eta_clear, config.eta_occluded) == (0.01, 0.03, 0.08)
    assert hcf == block.model_copy(update={"blocks": False, "eta_clear": 0.01})
    assert (paper.backbone, [layer.weight for layer in paper.used_layers.values()]) == ("vgg19", [1, 0.5, 0.02])
    assert (paper.input_size, paper.sigma, paper.search) == (224, 0.1, "hcf")
    for config in (bof, bof_paper):
        assert (config.region, config.superpixels, config.compactness, config.particles) == (1.5, 300, 10, 600)
        assert (config.lambda_sp, config.lambda_bof, config.training_frames) == (0.8, 0.8, 5)
        assert (config.sample_set, config.protected_samples, config.rebuild_every) == (12, 3, 12)
    assert bof_paper.bof_cell == 5


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("thetta1=2", "unknown setting 'thetta1'; did you mean 'theta1'"),
        ("eta_clear=3", "eta_clear is 3"),
        ("eta_clear=true", "eta_clear is True"),
        ("theta2=.nan", "theta2 is nan"),
        ("layers.conv3.channels=999", "layers.conv3.channels is 999"),
        ("search=big", "search is 'big'"),
        ("blocks", "KEY=VALUE"),
        pytest.param("weights=absent.pth", "absent.pth: no such weights file", marks=pytest.mark.torch),
    ],
)
def test_bad_settings_are_refused_before_any_work(otbrun, tmp_path, setting, message):
    assert message in otbrun.refuses("track", "--tracker", "block-hcf", "--set", setting)
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    "text",
    [
        "extends: hcf\nregularisation: 1e-3\nlayers: {conv3: {weight: 2}}\n",
        "\ufeff# mine\r\n\r\ntracker: hcf\r\nregularisation: '0.001'\r\nlayers.conv3.weight: 2\r\n",
    ],
)
def test_own_yaml_builds_on_a_shipped_one(tmp_path, text):
    (path := tmp_path / "mine.YML").write_bytes(text.encode())
    expected = load_config("hcf").model_dump() | {"regularisation": 0.001}
    expected["layers"]["conv3"]["weight"] = 2
    assert load_config(str(path)).model_dump() == expected
    assert load_config(str(path)) == load_config("hcf", {"regularisation": 0.001, "layers.conv3.weight": 2})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: hcf\ntheta1: 2\ntheta1: 3\n", "line 3: found duplicate key"),
        ("extends: hcf\n\ttheta1: 2\n", "line 2"),
        ("extends: mine.yaml\n", "extends itself"),
        ("theta1: 2\n", "names no tracker"),
        ("", "holds no settings"),
    ],
)
def test_bad_yaml_is_refused_with_its_file_and_cause(tmp_path, text, message):
    (path := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(OtbrunError, match=f"mine.yaml.*{message}"):
        load_config(str(path))


@pytest.mark.parametrize(
    ("tracker", "setting"),
    [
        ("block-hcf-plus", "theta1=2"),
        ("block-hcf-plus", "fused_blocks=1"),
        ("block-hcf", "momentum=0.5"),
        ("sp-bof-paper", "elite=3"),
    ],
)
def test_a_tracker_has_only_its_own_settings(otbrun, tracker, setting):
    key = setting.partition("=")[0]
    assert f"unknown setting '{key}'" in otbrun.refuses("track", "--tracker", tracker, "--set", setting)


def test_a_dotted_key_inside_a_plug_ins_params_is_not_split(tmp_path):
    (path := tmp_path / "t.yaml").write_text("tracker: a:B\nparams: {rates: {net.conv1: 0.1}}")
    assert load_config(str(path), {"rates.head": 1}).params == {"rates": {"net.conv1": 0.1, "head": 1}}


def test_recovery_without_a_layer_to_search_on_is_refused():
    with pytest.raises(OtbrunError, match="a lost target cannot be searched for"):
        load_config("block-hcf-plus", {f"layers.conv{number}.weight": 0 for number in (3, 4, 5)})


def test_derived_names_are_readable_and_safe():
    assert run_name("hcf", {"theta1": 1.4, "blocks": True}, 2) == "hcf_blocks=true_theta1=1.4_seed=2"
    first, second = (run_name("hcf", {"weights": path}, None) for path in ("/a/b.pth", "/a-b.pth"))
    assert first != second
    assert "/" not in first + second


@pytest.mark.parametrize("line", ["k{0}: &k{0} [{1}]", "k{0}: &k{0} {{<<: [{1}]}}", "k{0}: &k{0} [*k{0}, {1}]"])
def test_aliases_that_stand_for_gigabytes_are_refused(otbrun, line):
    nested = (line.format(level, ", ".join([f"*k{level - 1}"] * 9)) for level in range(1, 10))
    Path("bomb.yaml").write_text("\n".join(["extends: sp-bof", "k0: &k0 {a: 1}", *nested]))
    assert "bomb.yaml: its aliases make it larger" in otbrun.refuses("track", "--tracker", "bomb.yaml")


def test_an_ordinary_alias_is_read(tmp_path):
    (path := tmp_path / "mine.yaml").write_text("extends: sp-bof\nlambda_sp: &both 0.7\nlambda_bof: *both")
    assert load_config(str(path)).lambda_bof == 0.7
