package harness

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Context ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// Client returns a franz-go client that retries quickly and closes with the test.
func Client(t testing.TB, addr string, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(addr),
		kgo.MetadataMinAge(10 * time.Millisecond),
		kgo.RetryBackoffFn(func(tries int) time.Duration {
			return min(time.Duration(tries)*10*time.Millisecond, 250*time.Millisecond)
		}),
	}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return client
}

// Admin returns an admin client that closes with the test.
func Admin(t testing.TB, addr string) *kadm.Client {
	t.Helper()
	return kadm.NewClient(Client(t, addr))
}

// CreateTopic creates a topic with the default number of replicas.
func CreateTopic(t testing.TB, addr, topic string, partitions int32) {
	t.Helper()
	if _, err := Admin(t, addr).CreateTopic(Context(t), partitions, -1, nil, topic); err != nil {
		t.Fatalf("creating %s: %v", topic, err)
	}
}

// Produce appends values to a partition and waits for the acknowledgements.
func Produce(t testing.TB, addr, topic string, partition int32, values ...string) {
	t.Helper()
	var records []*kgo.Record
	for _, value := range values {
		records = append(records, &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)})
	}
	client := Client(t, addr, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err := client.ProduceSync(Context(t), records...).FirstErr(); err != nil {
		t.Fatalf("producing to %s: %v", topic, err)
	}
}

// ReadTopic returns the records that a topic holds now, by partition.
func ReadTopic(t testing.TB, addr, topic string) map[int32][]*kgo.Record {
	t.Helper()
	ctx := Context(t)
	admin := Admin(t, addr)
	var ends kadm.ListedOffsets
	// A broker that has just started may not lead its partitions yet.
	Eventually(t, func() (err error) {
		ends, err = admin.ListEndOffsets(ctx, topic)
		return errors.Join(err, ends.Error())
	})
	unread := map[int32]int64{}
	ends.Each(func(end kadm.ListedOffset) {
		if end.Offset > 0 {
			unread[end.Partition] = end.Offset
		}
	})

	records := map[int32][]*kgo.Record{}
	consumer := Client(t, addr, kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))
	for len(unread) > 0 {
		fetches := consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("reading %s up to the offsets %v: %v", topic, unread, err)
		}
		for record := range fetches.RecordsAll() {
			records[record.Partition] = append(records[record.Partition], record)
			if record.Offset+1 >= unread[record.Partition] {
				delete(unread, record.Partition)
			}
		}
	}
	return records
}

// Values returns the values of records, in order.
func Values(records []*kgo.Record) []string {
	var values []string
	for _, record := range records {
		values = append(values, string(record.Value))
	}
	return values
}

// Committed returns a group's committed offsets in a topic, by partition.
func Committed(t testing.TB, addr, group, topic string) map[int32]int64 {
	t.Helper()
	ctx := Context(t)
	admin := Admin(t, addr)
	var commits kadm.OffsetResponses
	// The coordinator may still be loading.
	Eventually(t, func() (err error) {
		commits, err = admin.FetchOffsets(ctx, group)
		return errors.Join(err, commits.Error())
	})
	offsets := map[int32]int64{}
	for partition, commit := range commits[topic] {
		offsets[partition] = commit.At
	}
	return offsets
}
