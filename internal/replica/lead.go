package replica

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
)

// appended tells a leader that its log has grown.
func (t *Term) appended() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return
	}
	_, end := t.log.Bounds()
	t.lead.grow(end, t.now())
	t.tellFollowers(true)
	t.review()
}

// now spares a lone replica the clock, since only followers are timed.
func (t *Term) now() (now time.Time) {
	if len(t.state.Replicas) > 1 {
		now = time.Now()
	}
	return now
}

// review draws the leader's conclusions from any change. The caller holds the lock.
func (t *Term) review() {
	if len(t.lead.followers) > 0 {
		t.reviewISR()
	}
	// Below min.insync.replicas the watermark stands still, or the eligible replicas would not be complete.
	if end := t.lead.replicated(t.state, t.manager.isRunning); end > t.committed && !t.view().underMinISR() {
		t.committed = end
		t.log.Commit(end)
		t.tellFollowers(t.manager.cluster().ReadFromNearest)
		t.wake()
	}
}

func (t *Term) reviewISR() {
	m := t.manager
	change, recheckIn := t.lead.nextISR(t.state, t.committed, m.cluster().MaxFollowerLag, m.isRunning, time.Now())
	if change != nil && t.lead.proposed == nil {
		change.Partition, t.lead.proposed = t.id, change
		m.proposals.add(t)
	}
	if recheckIn < math.MaxInt64 && t.lagTimer == nil {
		t.lagTimer = time.AfterFunc(recheckIn, func() {
			t.mu.Lock()
			defer t.mu.Unlock()
			if t.lagTimer = nil; !t.ended {
				t.review()
			}
		})
	}
}

// tellFollowers has their streams look at the term: at once, or with the next message.
func (t *Term) tellFollowers(urgent bool) {
	for _, f := range t.lead.followers {
		if f.cursor != nil {
			f.cursor.queue(urgent)
		}
	}
}

// reconsider is for a change in which brokers run.
func (t *Term) reconsider() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.leading && t.log != nil && !t.ended {
		t.review()
		t.wake()
	}
}

func (t *Term) proposal() *metadata.ISRChange {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil
	}
	return t.lead.proposed
}

// proposeISRs takes the leaders' proposals to the controller, again and again until the metadata settles each.
func (m *Manager) proposeISRs(ctx context.Context) {
	for backoff := (pace.Backoff{Max: time.Second}); m.proposals.ready.Wait(ctx); {
		terms := m.proposals.take()
		var changes []metadata.ISRChange
		for _, term := range terms {
			if change := term.proposal(); change != nil {
				changes = append(changes, *change)
			}
		}
		m.opts.Controller.ChangeISRs(ctx, changes)
		terms = slices.DeleteFunc(terms, func(t *Term) bool { return t.proposal() == nil })
		if len(terms) == 0 {
			backoff.Reset()
		} else if backoff.Wait(ctx, nil) {
			m.proposals.add(terms...)
		}
	}
}

// NearestReplica returns an in-sync follower in a consumer's rack that can serve offset, unless the leader is there itself.
func (t *Term) NearestReplica(rack string, offset int64) (broker int32, found bool) {
	image := t.manager.image.Load()
	inRack := func(id int32) bool { return image.IsLive(id) && image.Broker(id).Rack == rack }
	if _, err := t.open(); err != nil || !t.leading || inRack(t.manager.opts.NodeID) {
		return 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.lead.followers {
		if inRack(f.broker) && slices.Contains(t.state.ISR, f.broker) && f.start <= offset && offset <= f.end {
			return f.broker, true
		}
	}
	return 0, false
}
