package main

import (
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Without a run of Kafka to go by.
const assumedTopMiBPerSecond = 100

// latency writes at half the top rate of Kafka's first turn. Each record is timed from when it
// was due, not from when it was sent, so that a stall counts against all the records that it holds up.
func latency(t *trial) error {
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	perSecond := t.firstOr(batchesRow, kafka, assumedTopMiBPerSecond) / 2 * (1 << 20) / recordBytes
	records := t.scaled(int(10 * perSecond))
	producer := t.client(kgo.MaxBufferedRecords(32 << 10))
	defer producer.Close()
	if err := producer.ProduceSync(t.ctx, &kgo.Record{Topic: topic, Value: payload(0, recordBytes)}).FirstErr(); err != nil {
		return err
	}

	var began time.Time
	connected, delays := make(chan struct{}), make([]time.Duration, 0, records)
	note := func(r *kgo.Record) {
		if r.Key == nil {
			began = time.Now()
			close(connected)
		} else {
			delays = append(delays, time.Since(began)-time.Duration(binary.BigEndian.Uint64(r.Key)))
		}
	}
	u, err := t.measure(func() error {
		return together(2, func(i int) error {
			if i == 0 {
				return t.consume(topic, 1+records, recordBytes, note)
			}
			select {
			case <-connected:
				return t.pace(producer, topic, records, perSecond, began)
			case <-t.ctx.Done():
				return t.ctx.Err()
			}
		})
	})
	if err != nil {
		return err
	}
	slices.Sort(delays)
	t.report(figure{"Produce to consume, p99", "ms", lessIsBetter}, millis(delays[len(delays)*99/100]), u)
	t.report(figure{"Produce to consume, p99.9", "ms", lessIsBetter}, millis(delays[len(delays)*999/1000]), u)
	return nil
}

// pace writes records at a steady rate. The key of each is when it was due.
func (t *trial) pace(producer *kgo.Client, topic string, records int, perSecond float64, began time.Time) error {
	const run = 16
	var failure firstError
	done := func(_ *kgo.Record, err error) { failure.note(err) }
	for i := 0; i < records && t.ctx.Err() == nil; i++ {
		due := time.Duration(float64(i) / perSecond * float64(time.Second))
		time.Sleep(due - time.Since(began))
		producer.Produce(t.ctx, &kgo.Record{
			Topic: topic, Partition: int32(i / run % usualWidth), Key: binary.BigEndian.AppendUint64(nil, uint64(due)), Value: payload(i, recordBytes),
		}, done)
	}
	return errors.Join(producer.Flush(t.ctx), failure.err)
}
