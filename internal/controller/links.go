package controller

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/peer"
)

const (
	maxQueuedMessages = 256
	ackTimeout        = time.Second
)

// links carries raft's messages between members, and knows who has been silent for how long.
//
// Each node speaks to every other at least once a heartbeat, whatever raft does. So a
// new leader knows at once who is gone, and a node whose disk is slow does not seem dead.
type links struct {
	ctx      context.Context
	self     metadata.Member
	settings config.Cluster
	dialer   peer.Dialer
	inbox    chan []byte
	running  sync.WaitGroup

	// Raft tells nothing to a member that it has removed, so the other nodes do.
	image    atomic.Pointer[metadata.Image]
	joinedAt atomic.Uint64 // the index at which this run was a member, or 0 while it joins
	expelled func()

	mu sync.Mutex
	to map[uint64]*link // by raft id
}

type link struct {
	outbox chan []byte
	close  context.CancelFunc

	// Guarded by links.mu.
	member    metadata.Member
	isMember  bool          // in the image, rather than only heard from
	silence   time.Duration // counted in ticks, so that a pause of this node is not held against others
	deafness  time.Duration // the same, since it last acknowledged a message
	reachable bool
}

// greeting opens a link. Raft ids are random, so To also keeps other clusters out.
type greeting struct {
	From metadata.Member
	To   uint64
}

// learn notes where a node is. The caller holds the lock.
func (ls *links) learn(member metadata.Member) *link {
	l := ls.to[member.RaftID]
	if l == nil {
		ctx, cancel := context.WithCancel(ls.ctx)
		l = &link{outbox: make(chan []byte, maxQueuedMessages), close: cancel}
		ls.to[member.RaftID] = l
		if ctx.Err() == nil {
			ls.running.Go(func() { ls.deliver(ctx, l) })
		}
	}
	member.Address = cmp.Or(ls.settings.AddressOf(member.NodeID), member.Address)
	l.member = member
	return l
}

// follow opens and closes links as members come and go.
func (ls *links) follow(before, after *metadata.Image) {
	ls.image.Store(after)
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, member := range after.Members() {
		if member.RaftID != ls.self.RaftID && member != before.Member(member.NodeID) {
			ls.learn(*member).isMember = true
		}
	}
	for id, l := range ls.to {
		if member := after.Member(l.member.NodeID); l.isMember && (member == nil || member.RaftID != id) {
			l.close()
			delete(ls.to, id)
		}
	}
}

// look returns a copy of the link to a node. It is the zero value for an unknown one.
func (ls *links) look(id uint64) link {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.to[id]; l != nil {
		return *l
	}
	return link{}
}

func (ls *links) each(edit func(*link)) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	for _, l := range ls.to {
		edit(l)
	}
}

func (ls *links) change(id uint64, edit func(*link)) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if l := ls.to[id]; l != nil {
		edit(l)
	}
}

func (ls *links) heard(id uint64) { ls.change(id, func(l *link) { l.silence = 0 }) }

func (ls *links) isSilent(id uint64) bool { return ls.look(id).silence >= ls.settings.SessionTimeout }

// isDeaf reports whether a node has long been out of reach, even if it still speaks. It would miss what it is to lead.
func (ls *links) isDeaf(id uint64) bool { return ls.look(id).deafness >= 2*ls.settings.SessionTimeout }

func (ls *links) send(to uint64, message []byte) {
	select {
	case ls.look(to).outbox <- message:
	default:
	}
}

// deliver keeps a link's connection open and its queue moving.
func (ls *links) deliver(ctx context.Context, l *link) {
	backoff := pace.Backoff{Max: ls.settings.Heartbeat / 2}
	for ctx.Err() == nil {
		ls.mu.Lock()
		to := l.member
		ls.mu.Unlock()
		_ = ls.converse(ctx, l, to, &backoff) // A node that is down is reported as missing.
		ls.change(to.RaftID, func(l *link) { l.reachable = false })
		backoff.Wait(ctx, nil)
	}
}

func (ls *links) converse(ctx context.Context, l *link, to metadata.Member, backoff *pace.Backoff) error {
	conn, err := ls.dialer.Dial(ctx, to.Address, raftService)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SendJSON(greeting{From: ls.self, To: to.RaftID}); err != nil {
		return err
	}
	idle := time.NewTimer(0)
	defer idle.Stop()
	for {
		var messages []byte
		select {
		case <-ctx.Done():
			return nil
		case <-idle.C:
		case message := <-l.outbox:
			messages = kbin.AppendBytes(messages, message)
		}
		for range len(l.outbox) {
			messages = kbin.AppendBytes(messages, <-l.outbox)
		}
		if err := conn.Send(messages); err != nil {
			return err
		}
		ack, err := conn.Receive(nil, ackTimeout)
		if err != nil {
			return err
		}
		if joinedAt := ls.joinedAt.Load(); joinedAt > 0 && len(ack) == 8 && binary.BigEndian.Uint64(ack) > joinedAt {
			ls.expelled()
		}
		backoff.Reset()
		ls.change(to.RaftID, func(l *link) { l.reachable, l.deafness = true, 0 })
		idle.Reset(ls.settings.Heartbeat)
	}
}

// serve is the other end of [links.converse].
func (ls *links) serve(_ context.Context, conn *peer.Conn) error {
	var hello greeting
	if err := conn.ReceiveJSON(&hello, peer.FirstMessageWait); err != nil {
		return err
	}
	if hello.To != ls.self.RaftID {
		return fmt.Errorf("node %d meant an earlier data folder of this node", hello.From.NodeID)
	}
	ls.mu.Lock()
	ls.learn(hello.From)
	ls.mu.Unlock()
	for {
		messages, err := conn.Receive(nil, max(peer.FirstMessageWait, 2*ls.settings.SessionTimeout))
		if err != nil {
			return err
		}
		ls.heard(hello.From.RaftID)
		for r := (kbin.Reader{Src: messages}); len(r.Src) > 0 && r.Ok(); {
			select {
			case ls.inbox <- r.Bytes():
			default:
			}
		}
		if err := conn.Send(ls.ack(hello.From)); err != nil {
			return err
		}
	}
}

// ack is empty for a member. Any other node gets the index of the metadata that lacks it.
func (ls *links) ack(to metadata.Member) []byte {
	image := ls.image.Load()
	if member := image.Member(to.NodeID); member != nil && member.RaftID == to.RaftID {
		return nil
	}
	return binary.BigEndian.AppendUint64(nil, image.Index)
}

// wait returns once the links' context has ended and their goroutines with it.
func (ls *links) wait() {
	ls.each(func(*link) {}) // Whoever was about to start one has done so, or sees the context.
	ls.running.Wait()
}
