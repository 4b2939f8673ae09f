package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// writeEach sends one small record to each partition.
func (t *trial) writeEach(topic string, partitions int) error {
	client := t.client()
	defer client.Close()
	records := make([]*kgo.Record, partitions)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: int32(i), Value: payload(i, smallBytes)}
	}
	return client.ProduceSync(t.ctx, records...).FirstErr()
}

func firstRecord(t *trial) error {
	noise()
	var first time.Duration
	began := time.Now()
	u, err := t.measure(func() error {
		if err := t.start(t.ctx); err != nil {
			return err
		}
		topic, err := t.createTopic(1)
		if err != nil {
			return err
		}
		return errors.Join(t.writeEach(topic, 1),
			t.consume(topic, 1, smallBytes, func(*kgo.Record) { first = time.Since(began) }, kgo.ConsumerGroup("first")))
	})
	t.report(figure{"Start, to a first record read by a group", "ms", lessIsBetter}, millis(first), u)
	if err != nil {
		return err
	}
	u, _ = t.measure(func() error { time.Sleep(time.Duration(t.scaled(int(3 * time.Second)))); return nil })
	t.report(figure{"Memory when idle", "MiB", lessIsBetter}, float64(t.memory("VmRSS"))/(1<<20), u)
	return nil
}

// manyPartitions makes ten topics, because Kafka refuses 10,000 partitions in one request.
func manyPartitions(t *trial) error {
	topics, partitions := make([]string, 10), t.scaled(1000)
	err := t.duration("Create 10,000 partitions and write to each", func() (err error) {
		for i := range topics {
			if topics[i], err = t.createTopic(partitions); err != nil {
				return err
			}
		}
		return together(len(topics), func(i int) error { return t.writeEach(topics[i], partitions) })
	})
	if err != nil {
		return err
	}
	return together(len(topics), func(i int) error { return t.consume(topics[i], partitions, smallBytes, nil) })
}

// recovery ends when every partition shows all its records again.
func recovery(t *trial) error {
	if err := t.start(t.ctx); err != nil {
		return err
	}
	records := t.scaled(10 * recordsPerGiB)
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	if err := t.fill(topic, usualWidth, records); err != nil {
		return err
	}
	t.kill()
	err = t.duration("Ready again after kill -9, 10 GiB stored", func() error {
		if err := t.start(t.ctx); err != nil {
			return err
		}
		stored, err := t.countStored(topic, usualWidth)
		if err == nil && stored != int64(records) {
			return fmt.Errorf("%d records are left of %d", stored, records)
		}
		return err
	})
	if err != nil {
		return err
	}
	return t.consume(topic, records, recordBytes, nil)
}
