package replica

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Term is this broker's replica of a partition during one leader epoch. A request
// holds on to its term, so it cannot mistake a later leader's records for its own.
type Term struct {
	manager *Manager
	id      protocol.PartitionID
	epoch   int32
	leader  int32
	leading bool

	mu        sync.Mutex
	state     *metadata.Partition
	settings  *config.Topic
	ended     bool
	log       *log.Partition // nil until the term is first used
	committed int64          // the high watermark; it stands still once the term has ended
	watchers  []pace.Signal
	lead      leadership  // if it is leading, and its log is loaded
	lagTimer  *time.Timer // set only while a follower is behind
}

func (m *Manager) newTerm(id protocol.PartitionID, state *metadata.Partition, settings *config.Topic) *Term {
	return &Term{
		manager: m, id: id, epoch: state.LeaderEpoch, leader: state.Leader, leading: state.Leader == m.opts.NodeID,
		state: state, settings: settings,
	}
}

// ID returns the partition.
func (t *Term) ID() protocol.PartitionID { return t.id }

// Settings returns the settings of the partition's topic.
func (t *Term) Settings() *config.Topic {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.settings
}

func (t *Term) update(state *metadata.Partition, settings *config.Topic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.state, t.settings = state, settings
	if t.leading && t.log != nil && !t.ended {
		t.lead.setState(state, t.now())
		t.review() // A smaller ISR, or a lower minimum, may commit what was waiting.
		t.wake()
	}
}

func (t *Term) end() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ended = true
	if t.lagTimer != nil {
		t.lagTimer.Stop()
	}
	if t.log != nil {
		t.log.Fence(t.epoch + 1)
	}
	t.wake()
}

// view is a term at one moment.
type view struct {
	log       *log.Partition
	state     *metadata.Partition
	settings  *config.Topic
	committed int64

	// Only of a leader.
	epochStart, end int64
}

// readable returns the end of what a consumer may read: the high watermark, or the last stable offset.
func (v view) readable(committedOnly bool) int64 {
	if committedOnly {
		return min(v.committed, v.log.Stable())
	}
	return v.committed
}

// open returns the term as it stands, and loads its log on first use.
func (t *Term) open() (view, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return view{}, kerr.NotLeaderForPartition
	}
	if t.log == nil {
		partition, err := t.manager.opts.Store.Partition(t.id)
		if err != nil {
			return view{}, err
		}
		partition.Settle() // The last term's writes may still be on their way.
		t.log, t.committed = partition, partition.Committed()
		if t.leading {
			_, end := partition.Bounds()
			t.lead = leadership{self: t.leader, epochStart: end, end: end}
			t.lead.setState(t.state, t.now())
			t.review()
		}
	}
	return t.view(), nil
}

func (t *Term) view() view {
	return view{t.log, t.state, t.settings, t.committed, t.lead.epochStart, t.lead.end}
}
