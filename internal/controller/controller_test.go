package controller

import (
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

type memoryJournal struct {
	entries  [][]byte
	rewrites int
	err      error
}

func (j *memoryJournal) Append(entries ...[]byte) error {
	j.entries = slices.Concat(j.entries, entries)
	return j.err
}

func (j *memoryJournal) Replace(entries ...[]byte) error {
	j.entries = entries
	j.rewrites++
	return j.err
}

// showDelay is how long a test's broker takes to act on a change.
const showDelay = time.Second

// broker is a controller with a registered broker that follows it. It needs a synctest bubble.
type broker struct {
	*Controller
	shown   *metadata.Current
	failure error
}

func start(t *testing.T, journal *memoryJournal, clusterID string) *broker {
	b, feed := &broker{shown: metadata.NewCurrent(1, nil)}, metadata.NewFeed()
	var err error
	b.Controller, err = Start(Options{
		Self: metadata.Member{NodeID: 1, RaftID: 7, Voter: true}, Cluster: b.shown.Settings().Cluster,
		ClusterID: clusterID, Journal: journal, Stored: journal.entries,
		Feed: feed, Shown: b.shown, Fail: func(err error) { b.failure = err }, Logger: zerolog.Nop(),
	})
	check(t, err)
	t.Cleanup(b.Close)
	check(t, b.Join(t.Context()))
	epoch, err := b.Register(t.Context(), command.Register{Broker: metadata.Broker{ID: 1, Incarnation: protocol.NewID()}})
	check(t, err)
	var follower sync.WaitGroup
	t.Cleanup(follower.Wait)
	follower.Go(func() {
		for {
			change, ok := feed.Next(t.Context(), uint64(epoch))
			if !ok {
				return
			}
			time.Sleep(showDelay)
			b.shown.Show(change)
		}
	})
	check(t, b.One(t.Context(), command.Command{Heartbeat: &command.Heartbeat{Broker: 1, Epoch: epoch, Index: uint64(epoch)}}).Err())
	return b
}

func create(name string, partitions int32) command.Command {
	return command.Command{CreateTopic: &command.CreateTopic{Name: name, Partitions: partitions, Replicas: 1}}
}

func TestOneOfManyCreatorsWinsAndAllSeeTheTopic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, new(memoryJournal), "c")
		codes, seen := make([]int16, 3), make([]bool, 3)
		var creators sync.WaitGroup
		for i := range codes {
			creators.Go(func() {
				codes[i] = b.One(t.Context(), create("t", 1)).Code
				seen[i] = b.shown.Image().Topic("t") != nil
			})
		}
		creators.Wait()
		slices.Sort(codes)
		expect(t, "codes", codes, []int16{0, kerr.TopicAlreadyExists.Code, kerr.TopicAlreadyExists.Code})
		expect(t, "seen", seen, []bool{true, true, true})
	})
}

func TestRequestThatTimesOutMayStillTakeEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := start(t, new(memoryJournal), "c")
		ctx, cancel := context.WithTimeout(t.Context(), showDelay/2)
		defer cancel()
		expectError(t, b.One(ctx, create("t", 1)).Err(), kerr.RequestTimedOut)
		expectError(t, b.One(t.Context(), create("t", 1)).Err(), kerr.TopicAlreadyExists)
	})
}

func TestMetadataOutlastsRestartsAndSnapshots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal, want := new(memoryJournal), map[string]protocol.ID{}
		for run, partitions := range []int32{1, 1000, 1} {
			name := strconv.Itoa(run)
			b := start(t, journal, "cluster "+name)
			want[name] = b.One(t.Context(), create(name, partitions)).TopicID
			b.Close()
			got := map[string]protocol.ID{}
			for topic := range b.shown.Image().Topics() {
				got[topic.Name] = topic.ID
			}
			expect(t, "topics", got, want)
			expect(t, "cluster id", b.shown.Image().ClusterID, "cluster 0")
		}
		expect(t, "a snapshot followed the founding", journal.rewrites > 1, true)
		expect(t, "partitions", start(t, journal, "").shown.Image().PartitionCount(), 1002)
	})
}

func TestProducerIDsAreNeverReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal, last := new(memoryJournal), int64(-1)
		for _, count := range []int{1, command.ProducerIDBlock + 1, 0, 1} {
			b := start(t, journal, "c")
			for range count {
				id, err := b.NextProducerID(t.Context())
				check(t, err)
				if id <= last {
					t.Fatalf("got the id %d after %d", id, last)
				}
				last = id
			}
			b.Close()
		}
	})
}

func TestFailingJournalStopsTheController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		journal := new(memoryJournal)
		b := start(t, journal, "c")
		journal.err = io.ErrShortWrite
		expectError(t, b.One(t.Context(), create("t", 1)).Err(), kerr.RequestTimedOut)
		expectError(t, b.failure, io.ErrShortWrite)
		_, err := b.NextProducerID(t.Context())
		expectError(t, err, kerr.RequestTimedOut)
	})
}
