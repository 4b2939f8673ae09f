package replica

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kiesel-mq/kiesel/internal/pace"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/log"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	leaderSilence     = 6 * keepAlive
	maxReconnectPause = 250 * time.Millisecond
	complaintInterval = 30 * time.Second
)

// source is a leader from which this broker copies.
type source struct {
	manager *Manager
	leader  int32
	changed *pending[protocol.PartitionID] // partitions whose cursor must be opened anew, or closed
}

// inStream is a follower's end of one connection to a source.
type inStream struct {
	*source
	conn *peer.Conn

	mu      sync.Mutex
	last    int64
	cursors map[protocol.PartitionID]int64
	terms   map[int64]*Term
}

// run keeps a stream open while there is anything to copy. After any failure it starts
// over, since a seek finds its place from the logs alone.
func (s *source) run(ctx context.Context) {
	var complainAt time.Time
	for backoff := (pace.Backoff{Max: maxReconnectPause}); ctx.Err() == nil; {
		followed := s.manager.followed(s.leader)
		if len(followed) == 0 {
			s.changed.ready.Wait(ctx)
			backoff.Reset()
			continue
		}
		s.changed.addQuietly(followed...)
		began, err := time.Now(), s.copy(ctx)
		if time.Since(began) > leaderSilence {
			backoff.Reset()
		}
		if backoff.Wait(ctx, nil) && backoff.AtMax() && time.Now().After(complainAt) {
			complainAt = time.Now().Add(complaintInterval)
			s.manager.opts.Logger.Warn().Err(err).Int32("leader", s.leader).Msg("cannot copy records from a leader")
		}
	}
}

func (s *source) copy(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	opts, image := &s.manager.opts, s.manager.image.Load()
	conn, err := opts.Dialer.Dial(ctx, image.BrokerAddress(s.leader), CopyService)
	if err != nil {
		return err
	}
	if err := conn.SendJSON(hello{opts.NodeID, opts.BrokerEpoch, image.ClusterID, s.leader}); err != nil {
		return err
	}
	in := &inStream{source: s, conn: conn, cursors: map[protocol.PartitionID]int64{}, terms: map[int64]*Term{}}
	var seeking sync.WaitGroup
	var seekErr error
	seeking.Go(func() {
		defer cancel()
		seekErr = panics.Catch(func() error { return in.seek(ctx) })
	})
	err = panics.Catch(in.receive)
	cancel()
	seeking.Wait()
	return errors.Join(seekErr, err)
}

// seek tells the leader of each partition that begins or ends to be followed.
func (in *inStream) seek(ctx context.Context) error {
	for ok := true; ok; ok = in.changed.ready.Wait(ctx) {
		var notes []byte
		for _, id := range in.changed.take() {
			term := in.manager.current(id)
			if term != nil && term.leader != in.leader {
				term = nil
			}
			closed, opened := in.replace(id, term)
			if closed != 0 {
				notes = note{kind: noteClose, cursor: closed}.appendTo(notes)
			}
			if term == nil {
				continue
			}
			if v, err := term.open(); err == nil {
				n := note{kind: noteSeek, cursor: opened, partition: id, leaderEpoch: term.epoch, lastEpoch: v.log.LastEpoch()}
				n.start, n.end = v.log.Bounds()
				notes = n.appendTo(notes)
			} else if !isOver(err) {
				return err
			}
		}
		if err := in.conn.Send(notes); err != nil {
			return err
		}
	}
	return nil
}

// replace gives a partition a new cursor, or none for a nil term. It waits for the chunks being stored.
func (in *inStream) replace(id protocol.PartitionID, term *Term) (closed, opened int64) {
	in.mu.Lock()
	defer in.mu.Unlock()
	closed = in.cursors[id]
	delete(in.terms, closed)
	delete(in.cursors, id)
	if term != nil {
		in.last++
		in.cursors[id], in.terms[in.last] = in.last, term
	}
	return closed, in.last
}

func (in *inStream) receive() (err error) {
	for data := []byte(nil); ; {
		if data, err = in.conn.Receive(data, leaderSilence); err != nil {
			return err
		}
		chunks, err := readAll(data, readChunk)
		if err != nil {
			return err
		}
		acks, err := in.store(chunks)
		if err == nil && len(acks) > 0 {
			err = in.conn.Send(acks)
		}
		if err != nil {
			return err
		}
	}
}

// store writes the records of a message in one commit, and returns the acknowledgements.
func (in *inStream) store(chunks []chunk) (acks []byte, err error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	var writes []log.Write
	for _, c := range chunks {
		term := in.terms[c.cursor]
		if term == nil {
			continue
		}
		write, err := term.prepare(c)
		if err != nil && !isOver(err) {
			return nil, err
		}
		if c.kind != chunkRecords {
			in.changed.add(term.id)
		} else if len(write.Batches) > 0 {
			writes = append(writes, write)
		}
	}
	in.manager.opts.Store.Append(writes)
	for _, w := range writes {
		if w.Err != nil && !isOver(w.Err) {
			return nil, fmt.Errorf("storing the copy: %w", w.Err)
		}
	}
	for _, c := range chunks {
		if term := in.terms[c.cursor]; term != nil && c.kind == chunkRecords {
			ack, moved, err := term.followed(c)
			if err != nil && !isOver(err) {
				return nil, err
			}
			if moved {
				acks = ack.appendTo(acks)
			}
		}
	}
	return acks, nil
}
