"""Drives aiokafka."""

import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import for_code

from driver import Driver, Records, report, settings


class AIOKafka(Driver):
    def __init__(self) -> None:
        super().__init__()
        self.producers: dict[str, AIOKafkaProducer] = {}
        # The loop runs between commands too, as an application's would.
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.loop.run_forever, daemon=True).start()

    def create(self, topic: str, partitions: int) -> None:
        self._wait(self._create(topic, partitions))

    def produce(self, topic: str, codec: str, records: Records) -> None:
        self._wait(self._produce(topic, codec, records))

    def consume(self, topic: str, group: str) -> None:
        self._wait(self._consume(topic, group))

    def close(self) -> None:
        for producer in self.producers.values():
            self._wait(producer.stop())

    def _wait(self, work: Coroutine[Any, Any, None]) -> None:
        asyncio.run_coroutine_threadsafe(work, self.loop).result()

    async def _create(self, topic: str, partitions: int) -> None:
        admin = AIOKafkaAdminClient(bootstrap_servers=self.address, **settings("admin"))
        await admin.start()
        reply = await admin.create_topics([NewTopic(topic, partitions, 1)])
        await admin.close()
        for _, code, *message in reply.topic_errors:
            if code != 0:
                raise for_code(code)(*message)

    async def _produce(self, topic: str, codec: str, records: Records) -> None:
        if codec not in self.producers:
            self.producers[codec] = AIOKafkaProducer(
                bootstrap_servers=self.address,
                compression_type=None if codec == "none" else codec,
                **settings("producer"),
            )
            await self.producers[codec].start()
        await asyncio.gather(*[await self.producers[codec].send(topic, value, key) for key, value in records])

    async def _consume(self, topic: str, group: str) -> None:
        async with AIOKafkaConsumer(
            topic, bootstrap_servers=self.address, group_id=group, auto_offset_reset="earliest", **settings("consumer")
        ) as consumer:
            while not self.closing.is_set():
                for records in (await consumer.getmany(timeout_ms=200)).values():
                    for record in records:
                        report(record.partition, record.offset, record.key, record.value)


if __name__ == "__main__":
    AIOKafka().run()
