"""Drives kafka-python."""

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer

from driver import Driver, Records, report, settings


class KafkaPython(Driver):
    def __init__(self) -> None:
        super().__init__()
        self.producers: dict[str, KafkaProducer] = {}

    def create(self, topic: str, partitions: int) -> None:
        admin = KafkaAdminClient(bootstrap_servers=self.address, **settings("admin"))
        admin.create_topics({topic: {"num_partitions": partitions, "replication_factor": 1}})
        admin.close()

    def produce(self, topic: str, codec: str, records: Records) -> None:
        if codec not in self.producers:
            self.producers[codec] = KafkaProducer(
                bootstrap_servers=self.address,
                compression_type=None if codec == "none" else codec,
                **settings("producer"),
            )
        acknowledgements = [self.producers[codec].send(topic, value, key) for key, value in records]
        for acknowledgement in acknowledgements:
            acknowledgement.get()

    def consume(self, topic: str, group: str) -> None:
        consumer = KafkaConsumer(
            topic, bootstrap_servers=self.address, group_id=group, auto_offset_reset="earliest", **settings("consumer")
        )
        # The first leader rejoins once it has the topic's metadata. If a poll times out in that
        # join, kafka-python 3.0 never completes it and stops its heartbeats, so this poll is long.
        timeout_ms = 60_000
        while not self.closing.is_set():
            for records in consumer.poll(timeout_ms=timeout_ms).values():
                for record in records:
                    report(record.partition, record.offset, record.key, record.value)
            timeout_ms = 200
        consumer.close()

    def close(self) -> None:
        for producer in self.producers.values():
            producer.close()


if __name__ == "__main__":
    KafkaPython().run()
