// Package group is the group coordinator: it runs the rebalances of consumer groups and
// keeps their offsets. All that it stores is records in __consumer_offsets.
//
// A broker coordinates the groups in the partitions of that topic that it leads. For
// any other group, every method returns NOT_COORDINATOR.
package group

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/group/internal/state"
	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Options is what a [Coordinator] needs.
type Options struct {
	NodeID   int32
	Replicas *replica.Manager
	Settings func() *config.Groups
	Calendar *clock.Calendar
	Logger   zerolog.Logger
}

// Coordinator is one broker's group coordinator. It is safe for concurrent use.
type Coordinator struct {
	opts    Options
	image   atomic.Pointer[metadata.Image]
	runtime *coordinator.Runtime[*state.Machine]

	stop       context.CancelFunc
	background sync.WaitGroup
}

// New returns a coordinator of no groups. [Coordinator.Apply] gives it some.
func New(opts Options) *Coordinator {
	ctx, stop := context.WithCancel(context.Background())
	c := &Coordinator{opts: opts, stop: stop}
	c.runtime = coordinator.New(coordinator.Options[*state.Machine]{
		NodeID:        opts.NodeID,
		Topic:         metadata.OffsetsTopic,
		Open:          func(id protocol.PartitionID, epoch int32) coordinator.Log { return opts.Replicas.Term(id, epoch) },
		NewMachine:    func() *state.Machine { return state.New(opts.Settings, c.image.Load) },
		CommitTimeout: func() time.Duration { return opts.Settings().CommitTimeout },
		Calendar:      opts.Calendar,
		Logger:        opts.Logger,
	})
	started := opts.Calendar.Now()
	c.background.Go(func() { c.runExpiry(ctx, started) })
	return c
}

// Apply follows a change of the metadata, after the replicas have and before clients
// see it. Only one goroutine calls it. It does not wait for I/O.
func (c *Coordinator) Apply(change metadata.Change) {
	c.image.Store(change.New)
	c.runtime.Apply(change)

	deleted := map[string]bool{}
	for before, after := range change.Topics() {
		if after == nil {
			deleted[before.Name] = true
		}
	}
	if len(deleted) > 0 {
		// This precedes every later request, so a new topic of the same name starts with no offsets.
		c.runtime.Broadcast(func(m *state.Machine, step *coordinator.Step) {
			m.ForgetTopics(step, func(topic string) bool { return deleted[topic] })
		})
	}
}

// Close fails the requests that are waiting, and returns once nothing is being written.
func (c *Coordinator) Close() {
	c.stop()
	c.runtime.Close()
	c.background.Wait()
}

// runExpiry counts each interval from the start of the last check, so that an advance
// of the calendar during a check is not missed.
func (c *Coordinator) runExpiry(ctx context.Context, last time.Time) {
	calendar := c.opts.Calendar
	for calendar.Sleep(ctx, c.opts.Settings().OffsetsCheckInterval-calendar.Now().Sub(last)) {
		last = calendar.Now()
		_ = c.runtime.Each(ctx, (*state.Machine).Expire) // A failure is logged, and the next check tries again.
	}
}
