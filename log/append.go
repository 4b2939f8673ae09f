package log

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Origin says where a write comes from, which decides how it is checked.
type Origin uint8

const (
	// FromClient is a producer's write. Its epoch and sequences are checked.
	FromClient Origin = iota

	// FromCoordinator is the broker's own write. It has no sequences, and may use the
	// free-space reserve, so that consumers can go on draining a full disk.
	FromCoordinator

	// FromLeader is a follower's copy. It keeps its offsets and leader epochs, and may leave gaps.
	FromLeader
)

// Write is one partition's share of an append, and its outcome.
type Write struct {
	Partition *Partition

	// Batches are stored all or none. Unless they are FromLeader, they are given their
	// offsets and leader epoch in place. The store keeps no reference to them.
	Batches []protocol.Batch

	Origin      Origin
	LeaderEpoch int32 // checked against [Partition.Fence]
	Fsync       bool  // wait for the disk itself, whatever the folder's setting

	Guard       Guard // for a transactional batch
	RaisesEpoch bool  // for a marker: it has a higher epoch than the transaction that it ends

	// For a producer's retry these are the first try's. After an error they are -1.
	BaseOffset, LastOffset int64
	MaxTimestamp           int64
	Err                    error

	inFlight bool // it counts in Partition.inFlight
}

// Append stores the writes in one commit, and returns when they are durable and can
// be read. Each succeeds or fails on its own. Concurrent calls share a write to the disk.
//
// A full disk gives KAFKA_STORAGE_ERROR. If it filled up under this very commit,
// the writes may still land once there is room, and a retry is then recognised.
func (s *Store) Append(writes []Write) {
	var err error
	if s.admit(writes) {
		err = s.fly(writes)
	}
	for i := range writes {
		w := &writes[i]
		if w.Err == nil {
			w.Err = err
		}
		if w.Err != nil {
			w.BaseOffset, w.LastOffset, w.MaxTimestamp = -1, -1, protocol.NoTimestamp
		}
	}
}

// admit refuses the writes that the disk has no room for, and reports whether any are left.
func (s *Store) admit(writes []Write) (some bool) {
	noRoom := storageError(s.db.Room())
	for i := range writes {
		w := &writes[i]
		if w.Err = noRoom; noRoom != nil && w.Origin == FromCoordinator && !isClosed(s.db.Blocked()) {
			w.Err = nil
		}
		some = some || w.Err == nil
	}
	return some
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

// flight is an append on its way to the disk. Unless there is ample room it has a goroutine of its own, because
//
// Pebble cannot take a commit back, and the caller must not wait for room with it.
type flight struct {
	writes    []Write
	sizeBytes int
	err       error
	landed    chan struct{}

	mu        sync.Mutex // held while the caller's batches are in use
	abandoned bool
}

func (s *Store) fly(writes []Write) error {
	if err := s.enter(); err != nil {
		return err
	}
	f := &flight{writes: writes, sizeBytes: commitBytes(writes), landed: make(chan struct{})}
	if s.db.Ample() {
		f.run(s) // Two switches of goroutine would cost a small append a third of its time.
		return f.err
	}
	f.writes = slices.Clone(writes)
	go f.run(s)
	select {
	case <-f.landed:
		copy(writes, f.writes)
		return f.err
	case <-s.db.Blocked():
		f.mu.Lock()
		defer f.mu.Unlock()
		f.abandoned = true
		return storageError(errors.New("the disk is full; the write is waiting for room"))
	}
}

// commitBytes returns the most that the writes add to a commit.
func commitBytes(writes []Write) (size int) {
	const keysPerBatch = 5 * (maxKeyBytes + maxRowBytes)
	for i := range writes {
		for _, batch := range writes[i].Batches {
			size += len(batch) + keysPerBatch
		}
	}
	return size
}

func (f *flight) run(s *Store) {
	defer func() {
		if cause := recover(); cause != nil {
			f.err = s.fail(fmt.Errorf("panic: %v", cause))
			s.logger.Error().Interface("panic", cause).Bytes("stack", debug.Stack()).Msg("an append panicked")
		}
		for i := range f.writes {
			if w := &f.writes[i]; w.inFlight {
				w.Partition.land(w, f.err == nil)
			}
		}
		s.leave()
		close(f.landed)
	}()
	f.err = f.commit(s)
}

func (f *flight) commit(s *Store) error {
	partitions := make(lockSet, 0, 16)
	for i := range f.writes {
		if w := &f.writes[i]; w.Err == nil {
			partitions = append(partitions, w.Partition)
		}
	}
	now, fsync := s.now(), false
	err := s.updateSized(f.sizeBytes, partitions, func(c *commit) {
		f.mu.Lock()
		defer f.mu.Unlock()
		for i := range f.writes {
			if w := &f.writes[i]; w.Err == nil && !f.abandoned {
				w.Err = w.Partition.append(c, w, now)
				fsync = fsync || w.Fsync && w.Err == nil
			}
		}
	})
	if err == nil && fsync {
		err = storageError(s.db.Sync())
	}
	return err
}

// land ends the flight of a write. Commits become durable in order, so
// whichever lands first may show readers the earlier ones too.
func (p *Partition) land(w *Write, durable bool) {
	if durable {
		p.change(func(v *view) { v.end = max(v.end, w.LastOffset+1) })
	}
	w.inFlight = false
	p.inFlight.Done()
}
