"""Drives confluent-kafka."""

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from driver import Driver, Records, parse_records, report, settings

TRANSACTIONAL = "transactional"  # Its producer's key, beside the codecs.


def send(producer: Producer, topic: str, records: Records) -> None:
    outcomes: list[KafkaError | None] = []
    for key, value in records:
        producer.produce(topic, value, key, on_delivery=lambda error, _: outcomes.append(error))
    producer.flush()
    for error in outcomes:
        if error is not None:
            raise KafkaException(error)


class ConfluentKafka(Driver):
    def __init__(self) -> None:
        super().__init__()
        self.bootstrap = {"bootstrap.servers": self.address}
        self.producers: dict[str, Producer] = {}
        # The member's thread keeps it current, because a call from another thread waits behind its polls.
        self.membership: object = None

    def create(self, topic: str, partitions: int) -> None:
        admin = AdminClient(self.bootstrap | settings("admin"))
        admin.create_topics([NewTopic(topic, partitions, 1)])[topic].result()

    def produce(self, topic: str, codec: str, records: Records) -> None:
        if codec not in self.producers:
            self.producers[codec] = Producer(self.bootstrap | {"compression.type": codec} | settings("producer"))
        send(self.producers[codec], topic, records)

    def consume(self, topic: str, group: str) -> None:
        config = {"group.id": group, "auto.offset.reset": "earliest"}
        consumer = Consumer(self.bootstrap | config | settings("consumer"))
        consumer.subscribe([topic])
        while not self.closing.is_set():
            message = consumer.poll(0.2)
            self.membership = consumer.consumer_group_metadata()
            if message is None:
                continue
            if message.error() is not None:
                raise KafkaException(message.error())
            report(message.partition(), message.offset(), message.key(), message.value())
        consumer.close()

    def transact(self, command: list[str]) -> str:
        match command:
            case ["init", name]:
                self.producers[TRANSACTIONAL] = Producer(
                    self.bootstrap | {"transactional.id": name} | settings("producer")
                )
                self.producers[TRANSACTIONAL].init_transactions()
            case ["begin", topic, *words]:
                self.producers[TRANSACTIONAL].begin_transaction()
                send(self.producers[TRANSACTIONAL], topic, parse_records(words))
            case ["offsets", topic, _, *words]:
                pairs = (word.split(":") for word in words)
                offsets = [TopicPartition(topic, int(partition), int(offset)) for partition, offset in pairs]
                self.producers[TRANSACTIONAL].send_offsets_to_transaction(offsets, self.membership)
            case ["commit"]:
                return self.commit()
            case ["abort"]:
                self.producers[TRANSACTIONAL].abort_transaction()
            case _:
                return super().transact(command)
        return "ok"

    def commit(self) -> str:
        try:
            self.producers[TRANSACTIONAL].commit_transaction()
        except KafkaException as failure:
            if failure.args[0].code() != KafkaError._FENCED:
                raise
            del self.producers[TRANSACTIONAL]  # After a fatal error, close would raise it again.
            return "fenced"
        return "ok"

    def close(self) -> None:
        for producer in self.producers.values():
            producer.close()


if __name__ == "__main__":
    ConfluentKafka().run()
