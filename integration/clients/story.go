package clients

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const (
	topic      = "story"
	group      = "readers"
	partitions = 4
	// Enough keys that every library's partitioner reaches every partition.
	recordsPerCodec = 16
)

type story struct {
	t       *testing.T
	client  Client
	broker  *harness.Broker
	admin   *kadm.Client
	members []Driver // The first also produces.

	sent map[string]string // Codecs by key.
	ends map[int32]int64   // Of the partitions, once everything sent is stored.
}

func newStory(t *testing.T, client Client) *story {
	broker := harness.StartBroker(t)
	return &story{
		t: t, client: client, broker: broker, admin: harness.Admin(t, broker.Addr),
		members: []Driver{client.Start(t, broker.Addr), client.Start(t, broker.Addr)}, sent: map[string]string{},
	}
}

func tell(t *testing.T, client Client) {
	s := newStory(t, client)
	broker, first, second := s.broker, s.members[0], s.members[1]

	if client.NoCreate {
		harness.CreateTopic(t, broker.Addr, topic, partitions)
	} else {
		s.must("creating the topic", first.Create(topic, partitions))
	}
	s.must("starting the first member", first.Consume(topic, group))
	s.must("starting the second member", second.Consume(topic, group))
	s.awaitMembers(2)
	early := s.produce("early")
	s.awaitConsumed(early)
	s.expectShared()
	s.awaitOffsets(s.ends)

	broker.Stop()
	broker.Restart()
	s.awaitMembers(2)
	s.awaitConsumed(s.produce("restarted"))
	s.awaitOffsets(s.ends)

	s.must("closing the second member", second.Close())
	s.awaitMembers(1)
	s.awaitConsumed(s.produce("alone"))
	s.awaitOffsets(s.ends)
	s.must("closing the first member", first.Close())

	// A library may rejoin after the restart and repeat what it had not yet
	// committed. The early records were committed before anything happened.
	s.expectOnce(early)
}

// produce sends a round of records with every codec, checks how the broker
// stored them, and returns all that the topic holds.
func (s *story) produce(round string) []Record {
	s.t.Helper()
	for _, codec := range s.client.Codecs {
		records := make([]Record, recordsPerCodec)
		for i := range records {
			key := fmt.Sprintf("%s-%s-%d", round, codec, i)
			records[i] = Record{Key: key, Value: valueOf(key)}
			s.sent[key] = codec
		}
		s.must("producing with "+codec, s.members[0].Produce(topic, codec, records))
	}
	s.awaitStored()

	var stored []Record
	codecs := map[string]string{}
	for _, records := range harness.ReadTopic(s.t, s.broker.Addr, topic) {
		for _, r := range records {
			key := string(r.Key)
			s.expect("value of "+key, string(r.Value), valueOf(key))
			codecs[key] = Codecs[r.Attrs.CompressionType()]
			stored = append(stored, Record{r.Partition, r.Offset, key, string(r.Value)})
		}
	}
	s.expect("stored codecs by key", codecs, s.sent)
	if !s.client.Resends {
		s.expect("number of stored records", len(stored), len(s.sent))
	}
	return stored
}

// valueOf compresses well, because some libraries send a batch plain unless it shrinks.
func valueOf(key string) string { return key + strings.Repeat(".", 200) }

// awaitStored is for kcat, which does not report acknowledgements while it runs.
func (s *story) awaitStored() {
	s.t.Helper()
	ctx := harness.Context(s.t)
	harness.Eventually(s.t, func() error {
		ends, err := s.admin.ListEndOffsets(ctx, topic)
		if err := errors.Join(err, ends.Error()); err != nil {
			return err
		}
		s.ends = map[int32]int64{}
		var total int64
		ends.Each(func(end kadm.ListedOffset) {
			s.ends[end.Partition] = end.Offset
			total += end.Offset
		})
		if total < int64(len(s.sent)) {
			return fmt.Errorf("the topic holds %d of %d records", total, len(s.sent))
		}
		return nil
	})
	s.expect("number of partitions", len(s.ends), partitions)
}

// awaitConsumed waits until the members between them have received the stored records, and no others.
func (s *story) awaitConsumed(stored []Record) {
	s.t.Helper()
	harness.Eventually(s.t, func() error {
		deliveries := s.deliveries()
		for _, r := range stored {
			if deliveries[r] == 0 {
				return fmt.Errorf("no member received %s at offset %d of partition %d", r.Key, r.Offset, r.Partition)
			}
		}
		s.expect("number of distinct records received", len(deliveries), len(stored))
		return nil
	})
}

// awaitOffsets waits until the group has committed exactly these offsets.
func (s *story) awaitOffsets(want map[int32]int64) {
	s.t.Helper()
	ctx := harness.Context(s.t)
	harness.Eventually(s.t, func() error {
		commits, err := s.admin.FetchOffsets(ctx, group)
		if err := errors.Join(err, commits.Error()); err != nil {
			return err
		}
		committed := map[int32]int64{}
		commits.Each(func(commit kadm.OffsetResponse) { committed[commit.Partition] = commit.At })
		if !maps.Equal(committed, want) {
			return fmt.Errorf("committed offsets = %v, want %v", committed, want)
		}
		return nil
	})
}

// expectShared checks that each member read half of the partitions, in order from the start.
func (s *story) expectShared() {
	s.t.Helper()
	for _, member := range s.members {
		next := map[int32]int64{}
		for _, r := range member.Consumed() {
			s.expect("offset of "+r.Key, r.Offset, next[r.Partition])
			next[r.Partition]++
		}
		if len(next) != partitions/2 {
			s.t.Fatalf("a member read the partitions %v, want half of %d", slices.Sorted(maps.Keys(next)), partitions)
		}
	}
}

func (s *story) expectOnce(records []Record) {
	s.t.Helper()
	deliveries := s.deliveries()
	for _, r := range records {
		s.expect("deliveries of "+r.Key, deliveries[r], 1)
	}
}

func (s *story) deliveries() map[Record]int {
	counts := map[Record]int{}
	for _, member := range s.members {
		for _, r := range member.Consumed() {
			counts[r]++
		}
	}
	return counts
}

func (s *story) must(doing string, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", doing, err)
	}
}

func (s *story) expect(what string, got, want any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
