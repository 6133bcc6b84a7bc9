"""What docs/home-assistant.md has users paste."""

import re
import shlex
from pathlib import Path

from fewsound.cli.main import build_parser
from fewsound.service.mqtt import topic_level

PAGE = (Path(__file__).parents[2] / "docs" / "home-assistant.md").read_text("utf-8")


def test_the_unit_s_command_makes_the_sensor_that_the_automation_waits_for():
    (line,) = re.findall(r"ExecStart=\S+/fewsound (.*)", PAGE.replace("\\\n", " "))
    arguments = build_parser().parse_args(shlex.split(line))
    assert arguments.mqtt and f"entity_id: binary_sensor.{arguments.name}_doorbell\n" in PAGE


def test_the_example_of_a_topic_is_right():
    assert f"`Front door` is `{topic_level('Front door')}`" in PAGE
