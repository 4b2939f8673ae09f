package replica

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Kafka allows a backoff of 0, which would spin.
const minCleanerBackoff = 10 * time.Millisecond

// runCompaction looks after followers as well as leaders: each replica compacts its own copy.
func (m *Manager) runCompaction(ctx context.Context) {
	calendar := m.opts.Calendar
	// The wait counts from the start of a round, so the calendar is not advanced in vain during one.
	for began := calendar.Now(); ctx.Err() == nil; {
		altered := m.opts.Metadata.Altered()
		backoff := max(m.opts.Metadata.Settings().CleanerBackoff, minCleanerBackoff)
		if !calendar.SleepUnless(ctx, backoff-calendar.Now().Sub(began), altered) {
			continue
		}
		began = calendar.Now()
		if m.opts.Metadata.Settings().CleanerEnabled {
			m.compactDue(ctx)
		}
	}
}

func (m *Manager) compactDue(ctx context.Context) {
	for _, term := range m.compacted() {
		v, err := term.open()
		if err == nil && v.settings.Compact {
			err = v.log.CompactIfDue(ctx, m.compaction(v))
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil && !isOver(err) {
			m.opts.Logger.Error().Err(err).Stringer("partition", term.id).Msg("compaction failed")
		}
	}
}

// compacted returns the replicas of compacted topics, without asking the store.
func (m *Manager) compacted() []*Term {
	return slices.DeleteFunc(m.all(), func(t *Term) bool { return !t.Settings().Compact })
}

// Compact compacts all that is committed in this broker's replica of a partition now,
// whatever the segments, the lags, the dirty ratio and log.cleaner.enable say.
func (m *Manager) Compact(ctx context.Context, id protocol.PartitionID) error {
	term, err := m.Replica(id)
	if err != nil {
		return err
	}
	v, err := term.open()
	if err != nil {
		return err
	}
	if !v.settings.Compact {
		return protocol.Errorf(kerr.PolicyViolation, "the topic's cleanup.policy does not include compact")
	}
	return v.log.Compact(ctx, m.compaction(v))
}

func (m *Manager) compaction(v view) log.Compaction {
	topic := v.settings
	return log.Compaction{
		BufferBytes: m.opts.Metadata.Settings().CleanerBufferBytes, DeleteRetentionMillis: topic.DeleteRetentionMillis,
		SegmentBytes: topic.SegmentBytes, SegmentMillis: topic.SegmentMillis,
		MinLagMillis: topic.MinCompactionLagMillis, MaxLagMillis: topic.MaxCompactionLagMillis,
		MinDirtyRatio: topic.MinCleanableRatio,
	}
}
