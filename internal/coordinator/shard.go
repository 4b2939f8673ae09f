package coordinator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// shard is one partition during one term of leadership.
type shard[M Machine] struct {
	opts       *Options[M]
	background *sync.WaitGroup
	id         protocol.PartitionID
	epoch      int32
	log        Log
	dropped    chan struct{} // closed when the term ends
	chores     chores[M]

	// turn is a lock that a request can give up waiting for. It guards live.
	turn   chan struct{}
	live   *instance[M] // nil while the shard is not loaded
	reload alarm        // set after a failure, because timers and jobs must go on even if nobody asks
}

// instance is a machine from its load until it is discarded.
type instance[M Machine] struct {
	machine M
	started bool  // Loaded has run, and its records are stored
	end     int64 // of the records that it has replayed
	timers  Timers
	alarm   alarm
	ctx     context.Context // ends when it is discarded
	cancel  context.CancelFunc
}

func newShard[M Machine](opts *Options[M], background *sync.WaitGroup, id protocol.PartitionID, epoch int32) *shard[M] {
	return &shard[M]{
		opts: opts, background: background, id: id, epoch: epoch, log: opts.Open(id, epoch),
		dropped: make(chan struct{}), turn: make(chan struct{}, 1),
	}
}

// enter waits for the shard's turn, brings the machine up to date, and runs work.
func (s *shard[M]) enter(ctx context.Context, work func() error) (err error) {
	select {
	case s.turn <- struct{}{}:
	case <-s.dropped:
		return kerr.NotCoordinator
	case <-ctx.Done():
		return kerr.RequestTimedOut
	}
	defer func() { <-s.turn }()
	defer s.planReload()
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			s.event(zerolog.ErrorLevel).Err(err).Bytes("stack", debug.Stack()).Msg("the coordinator will reload a partition")
			s.discard()
		}
	}()
	if s.isDropped() {
		return kerr.NotCoordinator
	}
	if err := s.catchUp(); err != nil {
		s.setAlarm(alarmRetry)
		return err
	}
	err = work()
	s.setAlarm(0)
	return err
}

// catchUp does what has to precede a request: the load, and the broadcasts so far.
func (s *shard[M]) catchUp() error {
	if s.live == nil {
		if err := s.load(); err != nil {
			s.report(err, "the coordinator cannot load a partition")
			return err
		}
	}
	if !s.live.started {
		if err := s.step(s.live.machine.Loaded); err != nil {
			return err
		}
		s.live.started = true
	}
	for chore := s.chores.first(); chore != nil; chore = s.chores.first() {
		if err := s.step(func(step *Step) { chore(s.live.machine, step) }); err != nil {
			return err
		}
		s.chores.pop()
	}
	return nil
}

// step gives the machine one turn, stores its records and releases its answers.
func (s *shard[M]) step(do func(*Step)) error {
	live, now := s.live, time.Now()
	step := &Step{Now: now, Calendar: now.Add(s.opts.Calendar.Skew()), Epoch: s.epoch, Timers: &live.timers}
	do(step)
	before := live.end
	err := s.store(step)
	for _, t := range step.answered {
		t.end, t.err = live.end, err
		close(t.released)
	}
	if err != nil {
		// A refused batch leaves no trace. After any other failure only the log knows what it holds.
		code, _ := errors.AsType[*kerr.Error](err)
		refused := code == kerr.NotEnoughReplicas || code == kerr.MessageTooLarge || breaksTransaction(code)
		if !breaksTransaction(code) {
			s.report(err, "the coordinator cannot write to a partition")
		}
		if lostJobs := len(step.Jobs) > 0 && live.end > before; step.ahead || !refused || lostJobs {
			s.discard()
		}
		return err
	}
	for _, job := range step.Jobs {
		s.start(live, job)
	}
	for _, note := range step.Notes {
		s.opts.Logger.Info().Msg(note)
	}
	return nil
}

// discard throws the machine away, and with it the requests that wait for its answer.
func (s *shard[M]) discard() {
	if s.live == nil {
		return
	}
	s.live.alarm.stop()
	s.live.cancel()
	s.live = nil
}

// retire discards a dropped shard's machine, once the step in progress has ended.
func (s *shard[M]) retire() {
	s.turn <- struct{}{}
	s.discard()
	s.reload.stop()
	<-s.turn
}

func (s *shard[M]) isDropped() bool { return isClosed(s.dropped) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// report logs a failure, unless it only means that the term has ended.
func (s *shard[M]) report(err error, message string) {
	if !s.isDropped() && !errors.Is(err, kerr.NotLeaderForPartition) {
		s.event(zerolog.WarnLevel).Err(err).Msg(message)
	}
}

func (s *shard[M]) event(level zerolog.Level) *zerolog.Event {
	return s.opts.Logger.WithLevel(level).Str("topic", s.opts.Topic).Int32("partition", s.id.Index)
}
