package integration

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const (
	loadTopic      = "ledger"
	loadPartitions = 6
	loadGroup      = "auditors"
)

// load keeps a broker busy through its restarts, and notes what it acknowledged.
// Its clients live through every kill, so that they retry what was in flight.
type load struct {
	t         *testing.T
	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	producers []*kgo.Client

	mu sync.Mutex
	// records holds, for each producer, where its record number n was stored.
	records  []map[int]position
	consumed map[position]recordID
	// memberOffsets is the highest commit of the member of loadGroup, by partition.
	memberOffsets map[int32]int64
	memberCommits int
	// soloCommits is the offset of each group that committed once and never again.
	soloCommits map[string]int64
}

type position struct {
	partition int32
	offset    int64
}

type recordID struct{ producer, n int }

func (id recordID) key() []byte { return fmt.Appendf(nil, "%d/%d", id.producer, id.n) }

// value follows from the id, so that damage shows. Some are large, which the store keeps apart.
func (id recordID) value() []byte {
	repeats := 8
	if id.n%100 == 0 {
		repeats = 2000
	}
	return []byte(strings.Repeat(string(id.key()), repeats))
}

func idOf(t *testing.T, record *kgo.Record) (id recordID) {
	if _, err := fmt.Sscanf(string(record.Key), "%d/%d", &id.producer, &id.n); err != nil {
		t.Errorf("offset %d of partition %d has the key %q, which nobody produced", record.Offset, record.Partition, record.Key)
	}
	return id
}

func startLoad(t *testing.T, addr string) *load {
	l := &load{t: t, consumed: map[position]recordID{}, memberOffsets: map[int32]int64{}, soloCommits: map[string]int64{}}
	l.ctx, l.cancel = context.WithCancel(t.Context())
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.SnappyCompression(), kgo.ZstdCompression()} {
		l.records = append(l.records, map[int]position{})
		l.producers = append(l.producers, harness.Client(t, addr,
			kgo.ProducerBatchCompression(codec),
			kgo.ProducerLinger(0),
			kgo.MaxBufferedRecords(64),
			// By default the client hides a broker's amnesia by starting a new sequence.
			kgo.StopProducerOnDataLossDetected()))
	}
	member := harness.Client(t, addr,
		kgo.ConsumerGroup(loadGroup), kgo.ConsumeTopics(loadTopic), kgo.DisableAutoCommit(),
		// A kill during a join leaves a member id behind, which the group waits out.
		kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(time.Second), kgo.HeartbeatInterval(500*time.Millisecond))
	// A commit is not idempotent, so only one that is sent once must be stored once.
	solo := kadm.NewClient(harness.Client(t, addr, kgo.RequestRetries(0)))

	for producer := range l.producers {
		l.workers.Go(func() { l.produce(producer) })
	}
	l.workers.Go(func() { l.consumeAndCommit(member) })
	l.workers.Go(func() { l.commitSolo(solo) })
	t.Cleanup(func() {
		// A failed test may leave no broker, and only closing frees a producer that waits for one.
		l.cancel()
		for _, producer := range l.producers {
			producer.Close()
		}
		l.workers.Wait()
	})
	return l
}

// finish stops the load once every record has been acknowledged.
func (l *load) finish() {
	l.cancel()
	done := make(chan struct{})
	go func() {
		l.workers.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(harness.Patience):
		l.t.Fatal("the clients are stuck")
	}
}

func (l *load) produce(producer int) {
	var inFlight sync.WaitGroup
	defer inFlight.Wait()
	for n := 0; l.ctx.Err() == nil; n++ {
		id := recordID{producer, n}
		inFlight.Add(1)
		// Not l.ctx: a record that is given up on may or may not have been stored.
		l.producers[producer].Produce(context.Background(), &kgo.Record{Topic: loadTopic, Key: id.key(), Value: id.value()},
			func(record *kgo.Record, err error) {
				defer inFlight.Done()
				l.mu.Lock()
				defer l.mu.Unlock()
				if err == nil {
					l.records[producer][n] = position{record.Partition, record.Offset}
				} else if !l.t.Failed() {
					l.t.Errorf("record %s failed for good: %v", id.key(), err)
				}
			})
	}
}

// consumeAndCommit is an ordinary member of a group. Errors are expected while the broker is down.
func (l *load) consumeAndCommit(member *kgo.Client) {
	for l.ctx.Err() == nil {
		records := member.PollFetches(l.ctx).Records()
		offsets := map[int32]int64{}
		l.mu.Lock()
		for _, record := range records {
			at, id := position{record.Partition, record.Offset}, idOf(l.t, record)
			if earlier, ok := l.consumed[at]; ok && earlier != id {
				l.t.Errorf("%+v was consumed as record %s and later as %s", at, earlier.key(), id.key())
			}
			l.consumed[at] = id
			offsets[record.Partition] = record.Offset + 1
		}
		l.mu.Unlock()
		if len(records) == 0 || member.CommitRecords(l.ctx, records...) != nil {
			continue
		}
		l.mu.Lock()
		for partition, offset := range offsets {
			l.memberOffsets[partition] = max(l.memberOffsets[partition], offset)
		}
		l.memberCommits++
		l.mu.Unlock()
	}
}

// commitSolo commits for a new group each time, so that no later commit can cover up a lost one.
func (l *load) commitSolo(admin *kadm.Client) {
	pace := time.NewTicker(2 * time.Millisecond)
	defer pace.Stop()
	for n := int64(1); ; n++ {
		select {
		case <-pace.C:
		case <-l.ctx.Done():
			return
		}
		group := fmt.Sprintf("solo-%d", n)
		var offsets kadm.Offsets
		offsets.AddOffset(loadTopic, 0, n, -1)
		if admin.CommitAllOffsets(l.ctx, group, offsets) == nil {
			l.mu.Lock()
			l.soloCommits[group] = n
			l.mu.Unlock()
		}
	}
}

// awaitProgress waits until each client has had so many more acknowledgements.
func (l *load) awaitProgress(records, commits int) {
	l.t.Helper()
	start := l.acknowledgements()
	harness.Eventually(l.t, func() error {
		if l.t.Failed() {
			l.t.FailNow()
		}
		for client, count := range l.acknowledgements() {
			want := commits
			if strings.HasPrefix(client, "producer") {
				want = records
			}
			if got := count - start[client]; got < want {
				return fmt.Errorf("%s has had %d of %d acknowledgements", client, got, want)
			}
		}
		return nil
	})
}

func (l *load) acknowledgements() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	counts := map[string]int{"group member": l.memberCommits, "solo committer": len(l.soloCommits)}
	for producer, records := range l.records {
		counts[fmt.Sprint("producer ", producer)] = len(records)
	}
	return counts
}

func (l *load) memberOffsetsSoFar() map[int32]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.memberOffsets)
}
