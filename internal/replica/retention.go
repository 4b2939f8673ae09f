package replica

import (
	"context"
	"time"
)

// As in Kafka the first check comes early, or a broker that is often restarted would never delete.
const firstRetentionCheck = 30 * time.Second

func (m *Manager) runRetention(ctx context.Context) {
	interval := func() time.Duration { return m.opts.Metadata.Settings().RetentionCheckInterval }
	for wait := min(interval(), firstRetentionCheck); m.opts.Calendar.Sleep(ctx, wait); wait = interval() {
		m.eachStored(ctx, "retention", m.retain)
		_ = m.opts.Store.Checkpoint() // A failed write stops the broker anyway.
	}
}

func (m *Manager) retain(v view) error {
	if v.settings.Delete {
		if err := v.log.Retain(v.settings.RetentionMillis, v.settings.RetentionBytes); err != nil {
			return err
		}
	}
	return v.log.ExpireProducers(m.opts.Metadata.Settings().ProducerExpiry)
}

// eachStored does a job for each replica that has been written to, and logs its failures.
func (m *Manager) eachStored(ctx context.Context, job string, do func(view) error) {
	stored, err := m.opts.Store.Stored()
	if err != nil {
		m.opts.Logger.Error().Err(err).Msg(job + " cannot list the partitions")
	}
	for _, id := range stored {
		term := m.current(id)
		if term == nil || ctx.Err() != nil {
			continue
		}
		v, err := term.open()
		if err == nil {
			err = do(v)
		}
		if err != nil && !isOver(err) && ctx.Err() == nil {
			m.opts.Logger.Error().Err(err).Stringer("partition", id).Msg(job + " failed")
		}
	}
}
