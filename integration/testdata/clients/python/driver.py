"""What the Python drivers share. The protocol is in integration/clients/program.go."""

import json
import logging
import os
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

Records = list[tuple[bytes, bytes]]

_output = threading.Lock()


def say(line: str) -> None:
    with _output:
        print(line, flush=True)


def report(partition: int | None, offset: int | None, key: bytes | None, value: bytes | None) -> None:
    say(f"record {partition} {offset} {(key or b'').decode()} {(value or b'').decode()}")


def parse_records(words: list[str]) -> Records:
    pairs = (word.encode().partition(b":") for word in words)
    return [(key, value) for key, _, value in pairs]


def settings(kind: str) -> dict[str, Any]:
    """Return the settings for one kind of client. A value is JSON, or else a string."""
    found: dict[str, Any] = {}
    for argument in sys.argv[2:]:
        scope, _, pair = argument.partition(":")
        key, _, value = pair.partition("=")
        if scope == kind:
            found[key] = value
            with suppress(json.JSONDecodeError):
                found[key] = json.loads(value)
    return found


class Driver(ABC):
    """Adapts one library to the commands."""

    def __init__(self) -> None:
        self.address = sys.argv[1]
        self.closing = threading.Event()

    @abstractmethod
    def create(self, topic: str, partitions: int) -> None:
        """Create a topic with one replica."""

    @abstractmethod
    def produce(self, topic: str, codec: str, records: Records) -> None:
        """Send records with the codec's producer, and wait for the acknowledgements."""

    @abstractmethod
    def consume(self, topic: str, group: str) -> None:
        """Report records until closing is set, then leave. This runs in a thread of its own."""

    @abstractmethod
    def close(self) -> None:
        """Close the producers."""

    def transact(self, command: list[str]) -> str:
        """Run one of the commands for transactions, and return its answer."""
        raise ValueError(f"unknown command: {command}")

    def run(self) -> None:
        logging.basicConfig(level=logging.WARNING)
        threading.excepthook = _exit_on_error
        members: list[threading.Thread] = []
        for line in sys.stdin:
            answer = "ok"
            match line.split():
                case ["create", topic, partitions]:
                    self.create(topic, int(partitions))
                case ["produce", topic, codec, *words]:
                    self.produce(topic, codec, parse_records(words))
                case ["consume", topic, group]:
                    members.append(threading.Thread(target=self.consume, args=(topic, group), daemon=True))
                    members[-1].start()
                case command:
                    answer = self.transact(command)
            say(answer)
        self.closing.set()
        for member in members:
            member.join()
        self.close()


def _exit_on_error(failure: threading.ExceptHookArgs) -> None:
    traceback.print_exception(failure.exc_value)
    os._exit(1)  # sys.exit would end this thread alone.
