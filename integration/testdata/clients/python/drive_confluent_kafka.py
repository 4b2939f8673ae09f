"""Drives confluent-kafka."""

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from driver import Driver, Records, report, settings


class ConfluentKafka(Driver):
    def __init__(self) -> None:
        super().__init__()
        self.bootstrap = {"bootstrap.servers": self.address}
        self.producers: dict[str, Producer] = {}

    def create(self, topic: str, partitions: int) -> None:
        admin = AdminClient(self.bootstrap | settings("admin"))
        admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()

    def produce(self, topic: str, codec: str, records: Records) -> None:
        if codec not in self.producers:
            self.producers[codec] = Producer(self.bootstrap | {"compression.type": codec} | settings("producer"))
        outcomes: list[KafkaError | None] = []
        for key, value in records:
            self.producers[codec].produce(topic, value, key, on_delivery=lambda error, _: outcomes.append(error))
        self.producers[codec].flush()
        for error in outcomes:
            if error is not None:
                raise KafkaException(error)

    def consume(self, topic: str, group: str) -> None:
        config = {"group.id": group, "auto.offset.reset": "earliest"}
        consumer = Consumer(self.bootstrap | config | settings("consumer"))
        consumer.subscribe([topic])
        while not self.closing.is_set():
            message = consumer.poll(0.2)
            if message is None:
                continue
            if message.error() is not None:
                raise KafkaException(message.error())
            report(message.partition(), message.offset(), message.key(), message.value())
        consumer.close()

    def close(self) -> None:
        for producer in self.producers.values():
            producer.close()


if __name__ == "__main__":
    ConfluentKafka().run()
