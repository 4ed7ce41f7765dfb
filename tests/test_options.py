import click
import pytest

from otbrun.cli.main import main


def single_valued(group, *path):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from single_valued(command, name)
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                yield (*path, name), option.opts[0]


def test_every_option_that_takes_one_value_refuses_two(otbrun):
    found = list(single_valued(main))
    assert {(("track",), "--video"), (("track",), "--data"), (("runs", "delete"), "--results")} < set(found)
    for command, option in found:
        assert f"{option} takes one value, but is given 2" in otbrun.refuses(*command, option, "1", f"{option}=2")


@pytest.mark.parametrize("flag", ["-h", "--help"])
def test_help_is_still_shown(otbrun, flag):
    assert "--video" in otbrun("track", flag).stdout
