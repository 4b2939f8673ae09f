// Package txn is the transaction coordinator. All that it stores is records in __transaction_state,
// and a broker coordinates the transactional ids in the partitions of that topic that it leads.
package txn

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/txn/state"
	"github.com/kiesel-mq/kiesel/protocol"
)

// How long a request waits for its record's replicas, or for another broker.
const requestTimeout = 5 * time.Second

// Options is what a [Coordinator] needs.
type Options struct {
	NodeID         int32
	Replicas       *replica.Manager
	Groups         Groups
	Metadata       *metadata.Current
	NextProducerID func(context.Context) (int64, error)
	Dialer         peer.Dialer
	Calendar       *clock.Calendar
	Logger         zerolog.Logger
}

// Groups takes the markers of __consumer_offsets, since they decide on offsets.
type Groups interface {
	WriteMarker(ctx context.Context, partition int32, marker protocol.Batch, raisesEpoch bool) error
}

// Coordinator is one broker's transaction coordinator. It is safe for concurrent use.
type Coordinator struct {
	opts      Options
	runtime   *coordinator.Runtime[*state.Machine]
	peers     *peer.Pool
	receiving sync.Map      // the producer ids whose delivery is being written
	applied   atomic.Uint64 // the index of the newest image

	stop       context.CancelFunc
	background sync.WaitGroup
}

// New returns a coordinator of no transactions. [Coordinator.Apply] gives it some.
func New(opts Options) *Coordinator {
	ctx, stop := context.WithCancel(context.Background())
	c := &Coordinator{opts: opts, peers: peer.NewPool(ctx, opts.Dialer), stop: stop}
	c.runtime = coordinator.New(coordinator.Options[*state.Machine]{
		NodeID:        opts.NodeID,
		Topic:         metadata.TransactionsTopic,
		Open:          func(id protocol.PartitionID, epoch int32) coordinator.Log { return opts.Replicas.Term(id, epoch) },
		NewMachine:    func() *state.Machine { return state.New(c.announce) },
		CommitTimeout: func() time.Duration { return requestTimeout },
		Calendar:      opts.Calendar,
		Logger:        opts.Logger,
	})
	last := opts.Calendar.Now()
	c.background.Go(func() {
		for opts.Calendar.Sleep(ctx, opts.Metadata.Settings().Transactions.ExpiryInterval-opts.Calendar.Now().Sub(last)) {
			last = opts.Calendar.Now()
			_ = c.Expire(ctx) // A failure is logged, and the next check tries again.
		}
	})
	return c
}

// Apply follows a change of the metadata, after the replicas have and before clients see it.
func (c *Coordinator) Apply(change metadata.Change) {
	c.applied.Store(change.New.Index)
	c.runtime.Apply(change)
}

// Close fails the requests that are waiting, and returns once nothing is being written.
func (c *Coordinator) Close() {
	c.stop()
	c.runtime.Close()
	c.background.Wait()
}

// Expire decides to abort what has timed out by the calendar, and forgets idle ids.
func (c *Coordinator) Expire(ctx context.Context) error {
	retention := c.opts.Metadata.Settings().Transactions.IDRetention
	return c.runtime.Each(ctx, func(m *state.Machine, step *coordinator.Step) { m.Expire(step, retention) })
}

// checkID refuses an id that a record's key cannot hold, or that would change on its way to another broker.
func checkID(id string) error {
	if id == "" || len(id) > math.MaxInt16 || !utf8.ValidString(id) {
		return protocol.Errorf(kerr.InvalidRequest, "a transactional id has 1 to %d bytes of UTF-8", math.MaxInt16)
	}
	return nil
}

// Init returns the producer id and epoch that hold a transactional id from now on.
func (c *Coordinator) Init(ctx context.Context, req state.Init) (protocol.Producer, error) {
	limit := c.opts.Metadata.Settings().Transactions.MaxTimeout
	if checkID(req.ID) == nil && (req.TimeoutMillis <= 0 || int64(req.TimeoutMillis) > limit.Milliseconds()) {
		return protocol.Producer{}, kerr.InvalidTransactionTimeout
	}
	return c.answer(ctx, req.ID, &req.SpareID, func(m *state.Machine, step *coordinator.Step, reply *state.Reply) { m.Init(step, req, reply) })
}

// End commits or aborts a transaction, and returns the producer of the next.
func (c *Coordinator) End(ctx context.Context, req state.End) (protocol.Producer, error) {
	return c.answer(ctx, req.ID, &req.SpareID, func(m *state.Machine, step *coordinator.Step, reply *state.Reply) { m.End(step, req, reply) })
}

// answer puts a request to the machine, and again with a spare producer id if it needs one.
func (c *Coordinator) answer(ctx context.Context, id string, spareID *int64, do func(*state.Machine, *coordinator.Step, *state.Reply),
) (protocol.Producer, error) {
	if err := checkID(id); err != nil {
		return protocol.Producer{}, err
	}
	*spareID = state.NoID
	answer, err := coordinator.Await(ctx, c.runtime, id, do)
	if errors.Is(answer.Err, state.ErrNeedsID) {
		reserving, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		if *spareID, err = c.opts.NextProducerID(reserving); err != nil {
			return protocol.Producer{}, kerr.CoordinatorLoadInProgress
		}
		answer, err = coordinator.Await(ctx, c.runtime, id, do)
	}
	return answer.Producer, cmp.Or(err, answer.Err)
}

// Enroll adds partitions to a transaction that this broker coordinates, and returns which are part of it.
func (c *Coordinator) Enroll(ctx context.Context, req state.Enroll) ([]bool, error) {
	if err := checkID(req.ID); err != nil {
		return nil, err
	}
	return coordinator.Ask(ctx, c.runtime, req.ID, func(m *state.Machine, step *coordinator.Step) ([]bool, error) { return m.Enroll(step, req) })
}

// Describe returns what is stored about a transactional id.
func (c *Coordinator) Describe(ctx context.Context, id string) (state.Transaction, error) {
	if err := checkID(id); err != nil {
		return state.Transaction{}, err
	}
	return coordinator.Ask(ctx, c.runtime, id, func(m *state.Machine, _ *coordinator.Step) (state.Transaction, error) {
		if t, known := m.Describe(id); known {
			return t, nil
		}
		return state.Transaction{}, kerr.TransactionalIDNotFound
	})
}

// List returns the transactions that this broker coordinates.
func (c *Coordinator) List(ctx context.Context) (all []state.Transaction, err error) {
	err = c.runtime.Each(ctx, func(m *state.Machine, _ *coordinator.Step) { all = append(all, m.List()...) })
	return all, err
}
