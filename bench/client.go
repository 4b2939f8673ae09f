package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// noise is where payloads come from. It is far larger than any compressor's window.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 64<<20)
	_, _ = rand.Read(data)
	return data
})

func payload(i, size int) []byte {
	at := i * size % (len(noise()) - size)
	return noise()[at : at+size]
}

// client returns an idempotent producer with acks=all, as by default, and with
// short pauses, so that it is the broker that is measured.
func (t *trial) client(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(t.addrs...), kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerLinger(0),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.UnknownTopicRetries(-1), kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration { return min(time.Duration(tries)*5*time.Millisecond, time.Second) }),
		kgo.RequestRetries(1000), kgo.RetryTimeout(10 * time.Minute), kgo.RequestTimeoutOverhead(5 * time.Minute),
	}, opts...)...)
	if err != nil {
		panic(err) // The options are fixed.
	}
	return client
}

func (t *trial) admin(do func(*kadm.Client) error) error {
	admin := kadm.NewClient(t.client())
	defer admin.Close()
	admin.SetTimeoutMillis(300_000)
	return do(admin)
}

// createTopic makes a topic with a replica on every broker.
func (t *trial) createTopic(partitions int) (string, error) {
	name := "bench-" + rand.Text()
	t.topics = append(t.topics, name)
	return name, t.admin(func(admin *kadm.Client) error {
		_, err := admin.CreateTopic(t.ctx, int32(partitions), int16(len(t.addrs)), nil, name)
		return err
	})
}

// readyTopic is [trial.createTopic] that waits until every partition answers.
func (t *trial) readyTopic(partitions int) (string, error) {
	topic, err := t.createTopic(partitions)
	if err != nil {
		return "", err
	}
	_, err = t.countStored(topic, partitions)
	return topic, err
}

// countStored returns the sum of a topic's end offsets, once it can be had.
func (t *trial) countStored(topic string, partitions int) (records int64, err error) {
	err = t.admin(func(admin *kadm.Client) error {
		return until(t.ctx, func() bool {
			ends, err := admin.ListEndOffsets(t.ctx, topic)
			records = 0
			ends.Each(func(end kadm.ListedOffset) { records += end.Offset })
			return err == nil && ends.Error() == nil && len(ends[topic]) == partitions
		})
	})
	return records, err
}

// deleteTopics returns once the broker has been quiet for a moment, so that no load pays for the last.
func (t *trial) deleteTopics() error {
	err := t.admin(func(admin *kadm.Client) error {
		_, err := admin.DeleteTopics(t.ctx, t.topics...)
		return err
	})
	const moment, quiet, patience = 300 * time.Millisecond, 30 * time.Millisecond, time.Minute
	for began, before := time.Now(), -time.Hour; t.cpu()-before > quiet && time.Since(began) < patience && t.ctx.Err() == nil; {
		before = t.cpu()
		time.Sleep(moment)
	}
	return err
}

// fill writes records of 1 KiB as fast as the broker takes them, a run of them to each partition in turn.
func (t *trial) fill(topic string, partitions, records int) error {
	client := t.client(kgo.ProducerLinger(5*time.Millisecond), kgo.MaxBufferedRecords(32<<10))
	defer client.Close()
	const run = 16
	var failure firstError
	done := func(_ *kgo.Record, err error) { failure.note(err) }
	for i := 0; i < records && t.ctx.Err() == nil; i++ {
		client.Produce(t.ctx, &kgo.Record{Topic: topic, Partition: int32(i / run % partitions), Value: payload(i, recordBytes)}, done)
	}
	return errors.Join(client.Flush(t.ctx), failure.err)
}

// consume reads a topic from its start, and fails unless it holds that many records of that size.
func (t *trial) consume(topic string, records, size int, each func(*kgo.Record), opts ...kgo.Opt) error {
	client := t.client(append(opts, kgo.ConsumeTopics(topic))...)
	defer client.Close()
	read, bytes := 0, 0
	for read < records {
		waiting, cancel := context.WithTimeout(t.ctx, 2*time.Minute)
		fetches := client.PollFetches(waiting)
		cancel()
		if err := fetches.Err(); err != nil {
			return fmt.Errorf("after %d of %d records: %w", read, records, err)
		}
		fetches.EachRecord(func(r *kgo.Record) {
			if read, bytes = read+1, bytes+len(r.Value); each != nil {
				each(r)
			}
		})
	}
	if read != records || bytes != records*size {
		return fmt.Errorf("read %d records of %d bytes in all, and %d of %d bytes each were written", read, bytes, records, size)
	}
	return nil
}

// withClients gives each of n goroutines a client that has done its first piece of work,
// and reports the rate at which they get through count more between them.
func (t *trial) withClients(row string, n, count int, options func(i int) []kgo.Opt, work func(client *kgo.Client, i, turn int) error) (done int, err error) {
	clients := make([]*kgo.Client, n)
	for i := range clients {
		clients[i] = t.client(options(i)...)
		defer clients[i].Close()
	}
	turns := max(1, count/n)
	each := func(from, to int) error {
		return together(n, func(i int) (err error) {
			for turn := from; turn < to && err == nil; turn++ {
				err = work(clients[i], i, turn)
			}
			return err
		})
	}
	if err := each(0, 1); err != nil {
		return 0, err
	}
	return n * (1 + turns), t.rate(row, "/s", float64(n*turns), func() error { return each(1, 1+turns) })
}

func together(n int, work func(i int) error) error {
	errs := make([]error, n)
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { errs[i] = work(i) })
	}
	running.Wait()
	return errors.Join(slices.Compact(errs)...)
}

type firstError struct {
	once sync.Once
	err  error
}

func (f *firstError) note(err error) {
	if err != nil {
		f.once.Do(func() { f.err = err })
	}
}
