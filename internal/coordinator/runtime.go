// Package coordinator runs state machines whose state is an internal topic: one for
// each partition that this broker leads. It loads them, gives them requests and the
// time, appends and replays their records, and answers once those are committed.
//
// A request does that work on its own goroutine, so an idle partition has none.
package coordinator

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Log is a partition during one term of leadership, as a replica.Term provides it.
type Log interface {
	Bounds() (start, end int64, err error)
	Read(offset int64, maxBytes int) ([]protocol.Batch, error)
	Append(protocol.Batch) (end int64, err error)
	AppendInTransaction(batch protocol.Batch, guard log.Guard, raisesEpoch bool) (end int64, err error)
	AwaitCommit(ctx context.Context, end int64) error
}

// Options is what a [Runtime] needs.
type Options[M Machine] struct {
	NodeID        int32
	Topic         string
	Open          func(id protocol.PartitionID, leaderEpoch int32) Log // must not block
	NewMachine    func() M
	CommitTimeout func() time.Duration
	Calendar      *clock.Calendar
	Logger        zerolog.Logger
}

// Runtime holds a shard for each partition of one topic that this broker leads.
type Runtime[M Machine] struct {
	opts       Options[M]
	background sync.WaitGroup

	mu         sync.RWMutex
	partitions int
	shards     map[int32]*shard[M]
	closed     bool
}

// New returns a runtime that leads nothing. [Runtime.Apply] changes that.
func New[M Machine](opts Options[M]) *Runtime[M] {
	return &Runtime[M]{opts: opts, shards: map[int32]*shard[M]{}}
}

// Apply takes up and drops partitions as the metadata says. It does not wait for I/O.
func (r *Runtime[M]) Apply(change metadata.Change) {
	before, topic := change.Old.Topic(r.opts.Topic), change.New.Topic(r.opts.Topic)
	r.mu.Lock()
	defer r.mu.Unlock()
	if before == topic || r.closed {
		return
	}
	for index, s := range r.shards {
		if state := topic.Partition(index); state == nil || topic.ID != s.id.Topic ||
			state.Leader != r.opts.NodeID || state.LeaderEpoch != s.epoch {
			r.drop(s)
		}
	}
	if topic == nil {
		r.partitions = 0
		return
	}
	r.partitions = len(topic.Partitions)
	var added []*shard[M]
	for i, state := range topic.Partitions {
		if index := int32(i); state.Leader == r.opts.NodeID && r.shards[index] == nil {
			r.shards[index] = newShard(&r.opts, &r.background, topic.PartitionID(index), state.LeaderEpoch)
			added = append(added, r.shards[index])
		}
	}
	// Stored state has timers that must run even if nobody asks. A topic that was
	// created just now has none, so each of its shards waits for a request.
	if created := before == nil && change.Old.Index > 0; !created {
		r.visit(added)
	}
}

// Broadcast gives every machine a step that comes before any later request. It does not
// wait. A shard that cannot store the step's records tries again, and serves nothing until then.
func (r *Runtime[M]) Broadcast(do func(M, *Step)) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, s := range r.shards {
		s.chores.push(do)
	}
	r.visit(slices.Collect(maps.Values(r.shards)))
}

// visit brings shards up to date in the background, unless a request gets there first.
func (r *Runtime[M]) visit(shards []*shard[M]) {
	if len(shards) == 0 {
		return
	}
	r.background.Go(func() {
		for _, s := range shards {
			_ = s.enter(context.Background(), func() error { return nil }) // The shard logs its failures.
		}
	})
}

func (r *Runtime[M]) drop(s *shard[M]) {
	delete(r.shards, s.id.Index)
	close(s.dropped)
	r.background.Go(s.retire)
}

// Close drops every shard, which releases the requests that wait, and waits for steps in progress.
func (r *Runtime[M]) Close() {
	r.mu.Lock()
	r.closed = true
	for _, s := range r.shards {
		r.drop(s)
	}
	r.mu.Unlock()
	r.background.Wait()
}

// shardFor returns the shard that holds key, or nil if this broker does not lead it.
func (r *Runtime[M]) shardFor(key string) *shard[M] {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.partitions == 0 {
		return nil
	}
	return r.shards[PartitionFor(key, r.partitions)]
}

func (r *Runtime[M]) allShards() []*shard[M] {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.Collect(maps.Values(r.shards))
}
