package server

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// Each folder in testdata/stored was written by the broker of its day. Add one when the
// format changes, and never change or remove one: users have data like it.
var newStored = flag.String("write-stored", "", "write a data folder of this `name` into testdata/stored")

// Large enough for a blob file.
var largeValue = strings.Repeat("large", 200)

func serveFolder(t *testing.T, dir string) (*Server, func(...kgo.Opt) *kgo.Client) {
	t.Helper()
	s, err := Start(t.Context(), Config{Listen: "127.0.0.1:0", DataDir: dir, Settings: map[string]string{
		"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1",
		// The stored records are older with every day.
		"log.retention.ms": "-1", "offsets.retention.minutes": "2000000000",
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s, func(opts ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(s.Addr()), kgo.DefaultProduceTopic("t"))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return client
	}
}

func writeStored(t *testing.T, dir string) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, _ := serveFolder(t, dir)
	c := wiretest.Dial(t, s.Addr())
	wiretest.Do[kmsg.Response](c, 7, wiretest.CreateTopic("t", 1, "max.message.bytes", "5000"))
	wiretest.Do[kmsg.Response](c, 9, wiretest.Produce("t", wiretest.Idempotent(7000, 0, 0, "deleted", largeValue)))
	wiretest.Do[kmsg.Response](c, 2, wiretest.DeleteRecords("t", 1))
	must(s.Close())

	// The second run moves the first one's records from the write-ahead log to tables.
	s, connect := serveFolder(t, dir)
	producer := connect(kgo.TransactionalID("x"))
	for _, value := range []string{"aborted", "committed"} {
		must(producer.BeginTransaction())
		must(producer.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		must(producer.EndTransaction(t.Context(), value == "committed"))
	}
	member := connect(kgo.ConsumerGroup("g"), kgo.ConsumeTopics("t"), kgo.DisableAutoCommit())
	must(member.CommitRecords(t.Context(), member.PollRecords(t.Context(), 1).Records()...))
	member.Close()
	must(s.Close())
}

func TestStoredFoldersOpenWhole(t *testing.T) {
	const stored = "testdata/stored"
	if *newStored != "" {
		writeStored(t, filepath.Join(stored, *newStored))
	}
	folders, err := os.ReadDir(stored)
	if err != nil || len(folders) == 0 {
		t.Fatalf("no stored folders: %v", err)
	}
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(filepath.Join(stored, folder.Name()))); err != nil {
				t.Fatal(err)
			}
			expectStored(t, dir)
		})
	}
}

func expectStored(t *testing.T, dir string) {
	s, connect := serveFolder(t, dir)
	consumer := connect(kgo.ConsumeTopics("t"), kgo.FetchIsolationLevel(kgo.ReadCommitted()))
	var values []string
	for !slices.Contains(values, "committed") {
		consumer.PollFetches(t.Context()).EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	c := wiretest.Dial(t, s.Addr())
	offsets := wiretest.Do[*kmsg.OffsetFetchResponse](c, 7, &kmsg.OffsetFetchRequest{Group: "g"})
	described := wiretest.Do[*kmsg.DescribeTransactionsResponse](c, 0, &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"x"}})
	retry := wiretest.Do[*kmsg.ProduceResponse](c, 9, wiretest.Produce("t", wiretest.Idempotent(7000, 0, 0, "deleted", largeValue)))
	got := map[string]any{
		"values":              values,
		"config":              s.parts.Metadata.Image().Topic("t").Config,
		"committed offset":    offsets.Topics[0].Partitions[0].Offset,
		"transaction":         described.TransactionStates[0].State,
		"offset of the retry": retry.Topics[0].Partitions[0].BaseOffset,
	}
	want := map[string]any{
		"values":              []string{largeValue, "committed"},
		"config":              map[string]string{"max.message.bytes": "5000"},
		"committed offset":    int64(2),
		"transaction":         "CompleteCommit",
		"offset of the retry": int64(0),
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
