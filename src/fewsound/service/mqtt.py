"""Events on an MQTT broker, and each class as a binary sensor that Home Assistant discovers."""

import hashlib
import json
import logging
import re
import ssl
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import version
from typing import Any, Self

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode
from paho.mqtt.reasoncodes import ReasonCode

from fewsound.audio.address import Address
from fewsound.errors import FewsoundError
from fewsound.tables import json_line

_DISCOVERY_PREFIX = "homeassistant"
_PORTS = {"mqtt": 1883, "mqtts": 8883}
_KEEPALIVE_S, _LONGEST_WAIT_S, _ANSWER_S = 20, 30, 5.0
_HELD_MESSAGES = 10_000
_LEVEL_CHARACTERS = 40
_REFUSALS = ("Not authorized", "Bad user name or password")

log = logging.getLogger(__name__)


def topic_level(name: str) -> str:
    """Any name in the few characters that discovery allows. Names that differ stay apart."""
    kept = re.sub(r"[^a-z0-9_]+", "-", name.lower())[:_LEVEL_CHARACTERS].strip("-")
    if kept.replace("-", " ") == name:
        return kept
    return f"{kept}--{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:8]}".lstrip("-")


class Publisher:
    """Use it in a `with` block. Once that is entered, nothing waits for the broker.

    Events wait for a broker that is away. States do not, so that an old sound never sets a sensor off:
    each connection starts with the states as they are then.
    """

    def __init__(self, address: Address, name: str, labels: Sequence[str]) -> None:
        self._address, self._name, self._node = address, name, f"fewsound_{topic_level(name)}"
        self._root = f"fewsound/{topic_level(name)}"
        self._availability = f"{self._root}/availability"
        self._configs = f"{_DISCOVERY_PREFIX}/binary_sensor/{self._node}"
        self._lock, self._answered = threading.RLock(), threading.Event()
        self._states, self._is_hearing = dict.fromkeys(labels, "OFF"), False
        self._trouble, self._is_refused, self._is_full, self._is_closing = "", False, False, False
        # With a fixed id, the broker ends a dead connection, and sends its will, before it takes the next.
        client = self._client = Client(CallbackAPIVersion.VERSION2, self._node)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail, client.on_disconnect = self._on_connect_fail, self._on_disconnect
        client.will_set(self._availability, "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _LONGEST_WAIT_S)
        client.max_queued_messages_set(_HELD_MESSAGES)
        if address.user:
            client.username_pw_set(address.user, address.password or None)
        if address.scheme == "mqtts":
            client.tls_set_context(ssl.create_default_context())

    def __enter__(self) -> Self:
        """Raises if the broker's first answer is a refusal. One that is away is tried again."""
        address = self._address
        self._client.connect_async(address.host, address.port or _PORTS[address.scheme], _KEEPALIVE_S)
        self._client.loop_start()
        self._answered.wait(_ANSWER_S)
        if self._is_refused:
            self.__exit__()
            raise FewsoundError(f"{address}: {self._trouble}")
        self._answered.set()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_closing = True
        goodbye = self._client.publish(self._availability, "offline", qos=1, retain=True)
        with suppress(RuntimeError, ValueError):  # the broker is away
            goodbye.wait_for_publish(_ANSWER_S)  # it follows every event that is still waiting
        if self._trouble and not self._is_refused:
            log.warning("%s: still away, so the latest events were not published", self._address)
        self._client.disconnect()
        self._client.loop_stop()

    def set_classes(self, labels: Sequence[str]) -> None:
        with self._lock:
            if list(labels) != list(self._states):
                self._states = {label: self._states.get(label, "OFF") for label in labels}
                self._announce()

    def set_hearing(self, is_hearing: bool) -> None:
        """The sensors are available only while audio comes."""
        with self._lock:
            self._is_hearing = is_hearing
            self._retain(self._availability, "online" if is_hearing else "offline")

    def publish(self, record: Mapping[str, Any]) -> None:
        label, payload = record["label"], json_line(record)
        with self._lock:
            if label in self._states:  # a class can be removed while it sounds
                self._states[label] = "ON" if record["state"] == "started" else "OFF"
                self._retain(self._topic(label, "attributes"), payload)
                self._retain(self._topic(label, "state"), self._states[label])
        sent = self._client.publish(f"{self._root}/events", payload, qos=1)
        was_full, self._is_full = self._is_full, sent.rc == MQTTErrorCode.MQTT_ERR_QUEUE_SIZE
        if self._is_full and not was_full:
            log.warning("%s: %d messages are waiting, so later ones are lost", self._address, _HELD_MESSAGES)

    def _topic(self, label: str, leaf: str) -> str:
        return f"{self._root}/{topic_level(label)}/{leaf}"

    def _retain(self, topic: str, payload: str) -> None:
        if self._client.is_connected():
            self._client.publish(topic, payload, retain=True)

    def _announce(self) -> None:
        release = version("fewsound")
        device = {"identifiers": [self._node], "name": self._name, "model": "fewsound", "sw_version": release}
        with self._lock:
            for label, state in self._states.items():
                config = {
                    "name": label,
                    "unique_id": f"{self._root}/{topic_level(label)}",
                    "device_class": "sound",
                    "state_topic": self._topic(label, "state"),
                    "json_attributes_topic": self._topic(label, "attributes"),
                    "availability_topic": self._availability,
                    "device": device,
                    "origin": {"name": "fewsound", "sw_version": release},
                }
                self._retain(self._topic(label, "state"), state)
                self._retain(f"{self._configs}/{topic_level(label)}/config", json.dumps(config))
            self.set_hearing(self._is_hearing and not self._is_closing)
        if self._client.is_connected():
            self._client.subscribe(f"{self._configs}/+/config")  # the broker answers with all that it keeps

    def _on_message(self, _client: Client, _data: None, message: MQTTMessage) -> None:
        """Withdraw the sensor of a class that is gone, even one that went while nothing was listening."""
        level = message.topic.split("/")[-2]
        with self._lock:
            if message.payload and level not in map(topic_level, self._states):
                for topic in (
                    message.topic,
                    f"{self._root}/{level}/state",
                    f"{self._root}/{level}/attributes",
                ):
                    self._retain(topic, "")

    def _on_connect(self, _client: Client, _data: None, _flags: Any, reason: ReasonCode, _more: Any) -> None:
        if reason.is_failure:
            self._note(f"the broker refused the connection ({reason})", str(reason) in _REFUSALS)
            return
        log.info("Publishing to %s, under %s", self._address, self._root)
        self._trouble, self._is_refused = "", False
        self._announce()
        self._answered.set()

    def _on_connect_fail(self, *_: object) -> None:
        error = sys.exception()  # paho passes none, but calls this while it handles one
        if isinstance(error, ssl.SSLCertVerificationError):
            self._note(f"its certificate is not trusted ({error.verify_message})", is_refusal=True)
        else:
            self._note(getattr(error, "strerror", None) or "no answer")

    def _on_disconnect(self, *_: object) -> None:
        if not (self._trouble or self._is_closing):
            self._note("the connection was lost, as also happens if two listeners have one --name")

    def _note(self, trouble: str, is_refusal: bool = False) -> None:
        if trouble != self._trouble and (self._answered.is_set() or not is_refusal):
            log.warning("%s: %s; trying again", self._address, trouble)
        self._trouble, self._is_refused = trouble, is_refusal
        self._answered.set()
