package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	smallBytes    = 100
	recordBytes   = 1 << 10
	recordsPerGiB = 1 << 20
	usualWidth    = 16 // partitions

	batchesRow = "1 KiB records in batches, 16 partitions"
)

func mebibytes(records int) float64 { return float64(records) * recordBytes / (1 << 20) }

func noOptions(int) []kgo.Opt { return nil }

func smallRecords(t *trial, producers, records int) error {
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	row := fmt.Sprintf("100 B records, one a request, from %d", producers)
	written, err := t.withClients(row, producers, t.scaled(records), noOptions, func(client *kgo.Client, i, turn int) error {
		return client.ProduceSync(t.ctx, &kgo.Record{Topic: topic, Partition: int32(i % usualWidth), Value: payload(turn*producers+i, smallBytes)}).FirstErr()
	})
	if err != nil {
		return err
	}
	return t.consume(topic, written, smallBytes, nil)
}

// write reports the rate at which a new topic is filled, and returns the function that reads it back.
func (t *trial) write(row string, partitions, records int) (readBack func() error, err error) {
	topic, err := t.readyTopic(partitions)
	if err == nil {
		err = t.rate(row, "MiB/s", mebibytes(records), func() error { return t.fill(topic, partitions, records) })
	}
	return func() error { return t.consume(topic, records, recordBytes, nil) }, err
}

func writeThenRead(t *trial) error {
	records := t.scaled(4 * recordsPerGiB)
	readBack, err := t.write(batchesRow, usualWidth, records)
	if err != nil {
		return err
	}
	return t.rate("Reading them from the start", "MiB/s", mebibytes(records), readBack)
}

func writeWide(t *trial) error {
	readBack, err := t.write("The same over 1,000 partitions", min(1000, t.scaled(10_000)), t.scaled(4*recordsPerGiB))
	if err != nil {
		return err
	}
	return readBack()
}

func replicated(t *trial) error {
	readBack, err := t.write("Three brokers, 3 replicas, acks=all", usualWidth, t.scaled(recordsPerGiB))
	if err != nil {
		return err
	}
	return readBack()
}

func tailReaders(t *trial) error {
	const readers = 8
	records := t.scaled(recordsPerGiB / 2)
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	return t.rate("8 consumers at the tail of one producer", "MiB/s", readers*mebibytes(records), func() error {
		return together(readers+1, func(i int) error {
			if i == readers {
				return t.fill(topic, usualWidth, records)
			}
			return t.consume(topic, records, recordBytes, nil)
		})
	})
}

const coordinatorClients = 8

func transactions(t *trial) error {
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	id := func(i int) []kgo.Opt { return []kgo.Opt{kgo.TransactionalID(fmt.Sprint(topic, "-", i))} }
	written, err := t.withClients("Transactions, from 8", coordinatorClients, t.scaled(8_000), id, func(client *kgo.Client, i, turn int) error {
		if err := client.BeginTransaction(); err != nil {
			return err
		}
		record := &kgo.Record{Topic: topic, Partition: int32(i), Value: payload(turn, smallBytes)}
		if err := client.ProduceSync(t.ctx, record).FirstErr(); err != nil {
			return err
		}
		return client.EndTransaction(t.ctx, kgo.TryCommit)
	})
	if err != nil {
		return err
	}
	return t.consume(topic, written, smallBytes, nil, kgo.FetchIsolationLevel(kgo.ReadCommitted()))
}

func commits(t *trial) error {
	topic, err := t.readyTopic(1)
	if err != nil {
		return err
	}
	group := func(i int) string { return fmt.Sprint(topic, "-", i) }
	done, err := t.withClients("Offset commits, from 8", coordinatorClients, t.scaled(40_000), noOptions, func(client *kgo.Client, i, turn int) error {
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, int64(turn+1), -1)
		return kadm.NewClient(client).CommitAllOffsets(t.ctx, group(i), offsets)
	})
	if err != nil {
		return err
	}
	return t.admin(func(admin *kadm.Client) error {
		return together(coordinatorClients, func(i int) error {
			offsets, err := admin.FetchOffsets(t.ctx, group(i))
			if got, want := offsets[topic][0].At, int64(done/coordinatorClients); err == nil && got != want {
				return fmt.Errorf("the committed offset is %d, and %d was written", got, want)
			}
			return err
		})
	})
}

// perfTest is the cross-check: Kafka's own load generator and client.
func perfTest(t *trial) error {
	topic, err := t.readyTopic(usualWidth)
	if err != nil {
		return err
	}
	records := t.scaled(recordsPerGiB)
	command := t.java("org.apache.kafka.tools.ProducerPerformance", "--bootstrap-server", t.addrs[0], "--topic", topic, "--throughput", "-1",
		"--num-records", strconv.Itoa(records), "--record-size", strconv.Itoa(recordBytes))
	var output []byte
	u, err := t.measure(func() (err error) {
		output, err = exec.CommandContext(t.ctx, command[0], command[1:]...).CombinedOutput()
		return err
	})
	summary := regexp.MustCompile(`\(([\d.]+) MB/sec\).*99th`).FindSubmatch(output)
	if err != nil || summary == nil {
		return fmt.Errorf("kafka-producer-perf-test failed (%w): %s", err, output)
	}
	rate, _ := strconv.ParseFloat(string(summary[1]), 64)
	t.report(figure{"kafka-producer-perf-test, 1 KiB records", "MiB/s", moreIsBetter}, rate, u)
	return t.consume(topic, records, recordBytes, nil)
}
