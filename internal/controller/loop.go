package controller

import (
	"cmp"
	"context"
	"math/rand/v2"
	"time"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/controller/quorum"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// loop is the state that only the controller's goroutine touches.
type loop struct {
	*Controller
	log      *quorum.Log
	machine  machine
	proposed *submission // decided, and waiting for its entry
	watch    watch
}

// submission is a request on its way through the leader.
type submission struct {
	request command.Request
	outcome command.Outcome
	term    uint64
	verdict verdict
	done    chan struct{}
}

// verdict is the leader's answer. It travels between nodes as JSON.
type verdict struct {
	Results []command.Result
	Index   uint64 // of the first image in which the results hold

	NotLeader bool // nothing was done
	Unknown   bool // the leader was replaced, and the next may or may not commit the entry
}

func (s *submission) answer(v verdict) {
	s.verdict = v
	close(s.done)
}

func (l *loop) open(stored [][]byte) (err error) {
	l.log, err = quorum.Open(quorum.Options{
		ID: l.opts.Self.RaftID, Journal: l.opts.Journal, Stored: stored,
		Machine: &l.machine, Send: l.links.send, Logger: l.opts.Logger,
	})
	if err == nil {
		l.publish()
	}
	return err
}

// found begins a cluster with this node as its only member. The others join it as any later node does.
func (l *loop) found() error {
	if l.machine.image.Index > 0 {
		return nil
	}
	id := cmp.Or(l.opts.ClusterID, protocol.NewID().String())
	state := metadata.Encode([]metadata.Record{{ClusterID: id}, {Member: &l.opts.Self}})
	stored, err := quorum.Found(l.opts.Journal, []uint64{l.opts.Self.RaftID}, state)
	if err != nil {
		return err
	}
	return l.open(stored)
}

// run decides one request at a time, each against the image that the last one left.
func (l *loop) run(ctx context.Context) (err error) {
	tick := l.opts.Cluster.ElectionTimeout / quorum.ElectionTicks
	var ticker *time.Ticker // A node that is alone has no use for time, and sleeps.
	var ticks <-chan time.Time
	for err == nil {
		if err := l.log.Advance(); err != nil {
			return err
		}
		l.settle()
		l.publish()
		if ticker == nil && len(l.machine.image.Members()) > 1 {
			// Nodes that start together would tick together, and split the vote in one election of six.
			ticker = time.NewTicker(1 + rand.N(tick))
			ticks = ticker.C
		}
		leader, _ := l.log.Leader()
		submissions := l.submissions
		if l.proposed != nil || leader == l.opts.Self.RaftID && !l.log.Leading() {
			submissions = nil
		} else if chores := l.chores(); len(chores) > 0 {
			l.decide(&submission{request: command.Request{Commands: chores}, done: make(chan struct{})})
			if l.proposed != nil {
				continue
			}
		}
		select {
		case s := <-submissions:
			l.decide(s)
		case message := <-l.links.inbox:
			l.log.Receive(message)
		case <-ticks:
			ticker.Reset(tick)
			l.log.Tick()
			l.pass(tick)
		case errand := <-l.errands:
			err = errand(l)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (l *loop) decide(s *submission) {
	if !l.log.Leading() {
		s.answer(verdict{NotLeader: true})
		return
	}
	image := l.machine.image
	for _, c := range s.request.Commands {
		if c.Heartbeat != nil && image.Broker(c.Heartbeat.Broker) != nil {
			l.links.heard(image.Broker(c.Heartbeat.Broker).Disk)
		}
	}
	s.outcome = command.Decide(command.Context{
		NodeID: l.opts.Self.NodeID, Static: l.opts.Static, NewID: protocol.NewID, IsSilent: l.links.isSilent,
		HasLog: func(id uint64) bool { return l.log.Matched()[id] > 0 },
	}, image, s.request)
	s.verdict = verdict{Results: s.outcome.Results, Index: image.Index}
	if len(s.outcome.Records) == 0 {
		close(s.done)
		return
	}
	if err := l.propose(s.outcome); err != nil {
		s.answer(verdict{NotLeader: true}) // It is handing over.
		return
	}
	s.verdict.Index++
	_, s.term = l.log.Leader()
	l.proposed = s
}

func (l *loop) propose(outcome command.Outcome) error {
	data := metadata.Encode(outcome.Records)
	if change := outcome.Quorum; change != nil {
		return l.log.ProposeMember(data, change.RaftID, change.Voter, change.Remove)
	}
	return l.log.Propose(data)
}

// settle answers the proposed request once its fate is known. While the term
// lasts nobody else writes entries, so the one at its index is its own.
func (l *loop) settle() {
	s := l.proposed
	switch _, term := l.log.Leader(); {
	case s == nil:
		return
	case term != s.term || !l.log.Leading():
		s.answer(verdict{Unknown: true})
	case l.machine.image.Index >= s.verdict.Index:
		for _, warning := range s.outcome.Warnings {
			l.opts.Logger.Warn().Msg(warning)
		}
		close(s.done)
	default:
		return
	}
	l.proposed = nil
}

// publish shows other goroutines who leads.
func (l *loop) publish() {
	last, next := l.standing.Load(), standing{clusterID: l.machine.image.ClusterID}
	next.leader, next.term = l.log.Leader()
	if next.clusterID == last.clusterID && next.leader == last.leader && next.term == last.term {
		return
	}
	if next.leader == l.opts.Self.RaftID && last.leader != next.leader {
		l.takeOffice()
	}
	next.replaced = make(chan struct{})
	l.standing.Store(&next)
	close(last.replaced)
}
