package coordinator

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Await gives a request to the machine that holds key, and waits for the answer, which
// a later step may send. An error is the runtime's own, and has the code for the client.
func Await[M Machine, T any](ctx context.Context, r *Runtime[M], key string, do func(M, *Step, *Reply[T])) (T, error) {
	s := r.shardFor(key)
	if s == nil {
		var none T
		return none, kerr.NotCoordinator
	}
	return await(ctx, s, do)
}

// Ask is [Await] for a request that its own step answers, perhaps with an error.
func Ask[M Machine, T any](ctx context.Context, r *Runtime[M], key string, do func(M, *Step) (T, error)) (T, error) {
	var refusal error
	value, err := Await(ctx, r, key, func(machine M, step *Step, reply *Reply[T]) {
		var value T
		value, refusal = do(machine, step)
		reply.Send(step, value)
	})
	return value, cmp.Or(err, refusal)
}

// Do is [Ask] for a request whose only answer is whether it succeeded.
func Do[M Machine](ctx context.Context, r *Runtime[M], key string, do func(M, *Step) error) error {
	_, err := Ask(ctx, r, key, func(machine M, step *Step) (struct{}, error) {
		return struct{}{}, do(machine, step)
	})
	return err
}

// Each gives every machine a step, one after another, and returns the first error.
// A partition that has gone to another broker meanwhile is no error.
func (r *Runtime[M]) Each(ctx context.Context, do func(M, *Step)) (first error) {
	for _, s := range r.allShards() {
		_, err := await(ctx, s, func(machine M, step *Step, reply *Reply[struct{}]) {
			do(machine, step)
			reply.Send(step, struct{}{})
		})
		if !s.isDropped() {
			first = cmp.Or(first, err)
		}
	}
	return first
}

func await[M Machine, T any](ctx context.Context, s *shard[M], do func(M, *Step, *Reply[T])) (T, error) {
	reply := &Reply[T]{ticket: ticket{released: make(chan struct{})}}
	var discarded <-chan struct{}
	err := s.enter(ctx, func() error {
		discarded = s.live.ctx.Done()
		return s.step(func(step *Step) { do(s.live.machine, step, reply) })
	})
	if err == nil {
		err = s.redeem(ctx, &reply.ticket, discarded)
	}
	if err != nil {
		var none T
		return none, forClient(err)
	}
	return reply.value, nil
}

// redeem waits until a request is answered and the records behind the answer are committed.
func (s *shard[M]) redeem(ctx context.Context, t *ticket, discarded <-chan struct{}) error {
	select {
	case <-t.released:
	case <-discarded:
		if !isClosed(t.released) {
			return kerr.NotCoordinator
		}
	case <-ctx.Done():
		return kerr.RequestTimedOut
	}
	if t.err != nil {
		return t.err
	}
	ctx, cancel := context.WithTimeout(ctx, s.opts.CommitTimeout())
	defer cancel()
	return s.log.AwaitCommit(ctx, t.end)
}

// forClient turns a partition's error into one that a coordinator's clients know how to handle.
func forClient(err error) error {
	switch code, _ := errors.AsType[*kerr.Error](err); code {
	case kerr.NotCoordinator, kerr.NotLeaderForPartition, kerr.FencedLeaderEpoch, kerr.KafkaStorageError:
		return kerr.NotCoordinator
	case kerr.NotEnoughReplicas, kerr.NotEnoughReplicasAfterAppend, kerr.RequestTimedOut, kerr.UnknownTopicOrPartition:
		return kerr.CoordinatorNotAvailable
	default:
		if breaksTransaction(code) {
			return err
		}
	}
	return protocol.Errorf(kerr.UnknownServerError, "the coordinator failed: %v", err)
}
