package coordinator

import (
	"context"
	"time"

	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/panics"
)

// Job is I/O that a machine wants done outside its turn. It returns the step that follows, or
// nil if ctx has ended, which means that the machine is gone and its successor must start over.
type Job func(ctx context.Context) func(*Step)

// Then has a job run once all that has been written so far is committed. The
// step that it returns is given again if its records are refused.
func (s *Step) Then(job Job) { s.Jobs = append(s.Jobs, job) }

func (s *shard[M]) start(live *instance[M], job Job) {
	end := live.end
	s.background.Go(func() {
		var next func(*Step)
		backoff := pace.Backoff{Max: time.Second}
		for s.log.AwaitCommit(live.ctx, end) != nil {
			if !backoff.Wait(live.ctx, nil) {
				return
			}
		}
		if err := panics.Catch(func() error { next = job(live.ctx); return nil }); err != nil {
			next = func(*Step) { panic(err) } // That reloads the shard, as a panic in a step does.
		}
		step := func() error {
			if s.live != live {
				return nil
			}
			return s.step(next)
		}
		for next != nil && s.enter(live.ctx, step) != nil && backoff.Wait(live.ctx, nil) {
			continue
		}
	})
}
