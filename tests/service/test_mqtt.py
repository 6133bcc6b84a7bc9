"""Against a real Mosquitto."""

import json
import re

import pytest
from rigs import PASSWORD, PASSWORD_IN_URL, USER, Command, pcm, until
from scenes import scene

from fewsound.audio.address import Address
from fewsound.service import mqtt
from fewsound.service.mqtt import Publisher, topic_level

AVAILABILITY, EVENTS = "fewsound/porch/availability", "fewsound/porch/events"
DISCOVERY_TOPIC = r"homeassistant/binary_sensor/[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"
ODD_NAMES = ["front door", "front_door", "front-door", "Front door", "a/b", "a+b", "#", "门铃", "敲门"]
ODD_NAMES += ["events", "{{ 1 }}", "x" * 300, "x" * 301, " a", "a  b"]


def on(topic, messages):
    return [text for where, text in messages if where == topic]


def sensors(messages):
    """What Home Assistant would make of the messages: each sensor's settings, by name."""
    latest = {topic: text for topic, text in messages if re.fullmatch(DISCOVERY_TOPIC, topic)}
    return {config["name"]: config for config in map(json.loads, filter(None, latest.values()))}


def publisher(broker, labels):
    return Publisher(Address("mqtt", "127.0.0.1", broker.port, "", USER, PASSWORD), "porch", labels)


def test_a_sound_turns_its_sensor_on_and_off_and_a_kill_makes_it_unavailable(mosquitto, model):
    with mosquitto() as broker, broker.subscriber() as messages:
        options = ["--mqtt", f"mqtt://{USER}@127.0.0.1:{broker.port}", "--name", "porch"]
        with Command("listen", model, "-", *options, FEWSOUND_MQTT_PASSWORD=PASSWORD) as listener:
            listener.process.stdin.write(pcm(scene([("doorbell", 1)], 5)))
            until(lambda: on(AVAILABILITY, messages) == ["offline", "online", "offline"])  # it has stalled
            listener.process.stdin.write(pcm(scene([], 0.5)))
            until(lambda: on(AVAILABILITY, messages)[3:4] == ["online"])
        until(lambda: on(AVAILABILITY, messages)[4:5] == ["offline"])
    found = sensors(messages)
    assert sorted(found) == ["alarm", "bird", "doorbell", "knock"]
    bell = found["doorbell"]
    assert bell["availability_topic"] == AVAILABILITY and bell["device"]["name"] == "porch"
    assert on(bell["state_topic"], messages) == ["OFF", "ON", "OFF"]
    assert on(found["alarm"]["state_topic"], messages) == ["OFF"]
    started, ended = map(json.loads, on(EVENTS, messages))
    assert (started["label"], started["state"], ended["state"]) == ("doorbell", "started", "ended")
    assert json.loads(on(bell["json_attributes_topic"], messages)[0]) == started and started["time"]
    assert not listener.said("s3cret")


def test_a_broker_that_comes_late_or_forgets_is_told_everything_again(mosquitto, caplog):
    broker = mosquitto()
    with publisher(broker, ["alarm"]) as publishing:
        assert "Connection refused; trying again" in caplog.text
        publishing.set_hearing(True)
        publishing.publish({"label": "alarm", "state": "started"})
        for _ in range(2):
            with broker, broker.subscriber() as messages:
                until(lambda: on(AVAILABILITY, messages) == ["online"] and sensors(messages))
                assert until(lambda: on(sensors(messages)["alarm"]["state_topic"], messages)) == ["ON"]


def test_events_wait_for_the_broker_but_an_old_one_sets_no_sensor_off(mosquitto, tmp_path, caplog):
    records = [
        {"label": "a", "state": state, "start": n} for n in range(30) for state in ("started", "ended")
    ]
    with (
        mosquitto("persistence true", f"persistence_location {tmp_path}/") as broker,
        broker.subscriber() as messages,
        publisher(broker, ["a"]) as publishing,
    ):
        broker.stop()
        until(lambda: "the connection was lost" in caplog.text)
        for record in records:
            publishing.publish(record)
        broker.start()
        until(lambda: len(on(EVENTS, messages)) >= len(records))
    assert list(map(json.loads, on(EVENTS, messages))) == records
    assert "ON" not in on("fewsound/porch/a/state", messages)


def test_waiting_events_are_limited_and_their_loss_is_reported(mosquitto, monkeypatch, caplog):
    monkeypatch.setattr(mqtt, "_HELD_MESSAGES", 3)
    with publisher(mosquitto(), ["a"]) as publishing:
        for _ in range(9):
            publishing.publish({"label": "a", "state": "started"})
    assert caplog.text.count("later ones are lost") == 1 and "were not published" in caplog.text


def test_sensors_follow_the_classes_whatever_their_names(mosquitto):
    with mosquitto() as broker, broker.subscriber() as messages:
        with publisher(broker, ["old", "gone while stopped"]):
            until(lambda: len(sensors(messages)) == 2)
        with publisher(broker, ["old"]) as publishing:
            until(lambda: list(sensors(messages)) == ["old"])
            publishing.set_classes(ODD_NAMES)
            until(lambda: sorted(sensors(messages)) == sorted(ODD_NAMES))
    for key in ("unique_id", "state_topic"):
        assert len({config[key] for config in sensors(messages).values()}) == len(ODD_NAMES)
    assert topic_level("front door") == "front-door" and on(AVAILABILITY, messages)[-1] == "offline"


def test_a_wrong_password_is_an_error_that_does_not_show_it(mosquitto, listen):
    with mosquitto() as broker:
        status, _, err = listen("-", "--mqtt", f"mqtt://{USER}:s3cret@127.0.0.1:{broker.port}")
    assert status == 1 and "refused the connection (Not authorized)" in err and "s3cret" not in err


@pytest.mark.parametrize("is_trusted", [False, True])
def test_mqtts_needs_a_trusted_certificate(is_trusted, mosquitto, listen, certificate, monkeypatch):
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with mosquitto(f"certfile {certificate[0]}", f"keyfile {certificate[1]}") as broker:
        url = f"mqtts://{USER}:{PASSWORD_IN_URL}@127.0.0.1:{broker.port}"
        status, _, err = listen("-", "--mqtt", url, data=pcm(scene([], 1)))
    assert status == 1 - is_trusted and ("Publishing to" if is_trusted else "is not trusted") in err
