package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
)

const (
	// A leader speaks at least this often, so that a follower can tell a dead stream from an idle one.
	keepAlive = 500 * time.Millisecond

	maxChunkBytes   = 1 << 20
	maxMessageBytes = 4 << 20
)

// outStream is a leader's end of the stream to one follower.
type outStream struct {
	hello
	manager *Manager
	conn    *peer.Conn
	due     *pending[*cursor]
	ended   chan struct{}

	// early holds the seeks that are ahead of this broker's metadata, or behind it and soon closed.
	early map[*cursor]bool
	retry atomic.Bool
}

// cursor is a follower's place in one partition.
type cursor struct {
	stream *outStream
	seek   note
	term   atomic.Pointer[Term] // set once the logs are known to match
	closed atomic.Bool

	// What has been sent. Only the sending goroutine touches these.
	next, start, committed int64
}

func (c *cursor) queue(urgent bool) {
	if urgent {
		c.stream.due.add(c)
	} else {
		c.stream.due.addQuietly(c)
	}
}

// ServeFollower sends a follower what it lacks, until the connection ends.
func (m *Manager) ServeFollower(ctx context.Context, conn *peer.Conn) error {
	s := &outStream{manager: m, conn: conn, due: newPending[*cursor](), ended: make(chan struct{}), early: map[*cursor]bool{}}
	defer close(s.ended)
	if err := conn.ReceiveJSON(&s.hello, peer.FirstMessageWait); err != nil {
		return err
	}
	if err := m.admit(s); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var sending sync.WaitGroup
	var sendErr error
	sending.Go(func() {
		defer conn.Close()
		sendErr = panics.Catch(func() error { return s.send(ctx) })
	})
	err := panics.Catch(s.receive)
	cancel()
	conn.Close()
	sending.Wait()
	return errors.Join(err, sendErr)
}

// admit makes s the only stream to its follower, so that an old one cannot report after it.
func (m *Manager) admit(s *outStream) error {
	if image := m.image.Load(); s.Cluster != image.ClusterID || s.Leader != m.opts.NodeID {
		return fmt.Errorf("broker %d meant to reach broker %d of the cluster %s", s.Broker, s.Leader, s.Cluster)
	}
	m.mu.Lock()
	last := m.streams[s.Broker]
	if last != nil && last.Epoch > s.Epoch {
		m.mu.Unlock()
		return fmt.Errorf("broker %d has restarted since its epoch %d", s.Broker, s.Epoch)
	}
	m.streams[s.Broker] = s
	m.mu.Unlock()
	if last != nil {
		last.conn.Close()
		<-last.ended
	}
	return nil
}

// receive never waits for the sender, or two full sockets could hold each other up.
func (s *outStream) receive() (err error) {
	cursors := map[int64]*cursor{}
	for data := []byte(nil); ; {
		if data, err = s.conn.Receive(data, 0); err != nil {
			return err
		}
		notes, err := readAll(data, readNote)
		if err != nil {
			return err
		}
		for _, n := range notes {
			switch c := cursors[n.cursor]; {
			case n.kind == noteSeek:
				cursors[n.cursor] = &cursor{stream: s, seek: n}
				s.due.add(cursors[n.cursor])
			case c == nil:
			case n.kind == noteClose:
				c.closed.Store(true)
				delete(cursors, n.cursor)
			case c.term.Load() != nil:
				c.term.Load().acknowledge(c, n.start, n.end)
			}
		}
	}
}

func (s *outStream) send(ctx context.Context) error {
	idle := time.NewTimer(keepAlive)
	defer idle.Stop()
	for {
		mustSpeak := false
		select {
		case <-s.due.ready:
		case <-idle.C:
			mustSpeak = true
		case <-ctx.Done():
			return nil
		}
		m, err := s.nextMessage()
		if err != nil {
			return err
		}
		if pieces := append(m.pieces, m.tail); mustSpeak || len(pieces[0]) > 0 {
			if err := s.conn.Send(pieces...); err != nil {
				return err
			}
			idle.Reset(keepAlive)
		}
	}
}

// metadataChanged has the early seeks tried again.
func (s *outStream) metadataChanged() {
	s.retry.Store(true)
	s.due.ready.Raise()
}

func (s *outStream) nextMessage() (m message, err error) {
	if s.retry.Swap(false) {
		for c := range s.early {
			s.due.addQuietly(c)
		}
		clear(s.early)
	}
	var unfinished []*cursor
	due := s.due.take()
	for ; len(due) > 0 && m.bytes < maxMessageBytes; due = due[1:] {
		more, err := s.serve(due[0], &m)
		if err != nil && !isOver(err) {
			return m, err
		}
		if more {
			unfinished = append(unfinished, due[0])
		}
	}
	if left := append(due, unfinished...); len(left) > 0 {
		s.due.add(left...) // Those that had no turn come first.
	}
	return m, nil
}

// serve adds a cursor's next chunk, if there is news, and reports whether it has more.
func (s *outStream) serve(c *cursor, m *message) (more bool, err error) {
	if c.closed.Load() {
		return false, nil
	}
	if c.term.Load() == nil {
		term, err := s.manager.Leader(c.seek.partition, c.seek.leaderEpoch)
		if err != nil || !term.hasReplica(s.Broker) {
			s.early[c] = true
			return false, nil
		}
		order, err := term.attach(c)
		if order != nil {
			m.add(*order)
		}
		if order != nil || err != nil {
			return false, err
		}
	}
	next, more, err := c.term.Load().nextChunk(c)
	if next != nil {
		m.add(*next)
	}
	return more, err
}
