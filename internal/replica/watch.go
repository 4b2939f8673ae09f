package replica

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/pace"
)

// watch has w raised whenever the term changes.
func (t *Term) watch(w pace.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.watchers = append(t.watchers, w)
}

func (t *Term) unwatch(w pace.Signal) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.Index(t.watchers, w); i >= 0 {
		t.watchers = slices.Delete(t.watchers, i, i+1)
	}
}

func (t *Term) wake() {
	for _, w := range t.watchers {
		w.Raise()
	}
}

// await returns once decide, which runs under the term's lock, says done, or the term or ctx ends.
func (t *Term) await(ctx context.Context, decide func() (done bool, err error)) error {
	check := func() (bool, error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		done, err := decide()
		if !done && t.ended {
			return true, kerr.NotLeaderForPartition
		}
		return done, err
	}
	if done, err := check(); done {
		return err
	}
	w := pace.NewSignal()
	t.watch(w)
	defer t.unwatch(w)
	for {
		if done, err := check(); done {
			return err
		}
		select {
		case <-w:
		case <-ctx.Done():
			return kerr.RequestTimedOut
		}
	}
}
