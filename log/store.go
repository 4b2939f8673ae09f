// Package log stores the partitions of one broker in one Pebble database.
//
// Whatever follows from a batch (its place in the time index, its leader epoch, its
// producer's sequence) is written in the same commit as the batch. So after any crash
// a partition is a prefix of what was appended, and opening it reads no records.
//
// Errors wrap the Kafka code that a client should get. docs/storage.md describes the format.
package log

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Options is what a [Store] needs.
type Options struct {
	Folder   *disk.Folder
	Calendar *clock.Calendar // nil for the real time
	Logger   zerolog.Logger
}

// Store holds every partition of a broker. It is safe for concurrent use.
type Store struct {
	folder    *disk.Folder
	db        *disk.Records
	calendar  *clock.Calendar
	logger    zerolog.Logger
	cache     cache
	reclaimer *reclaimer

	compacting chan struct{} // admits one compaction at a time, so that one buffer bounds them all
	chunkBytes int

	// Pebble panics if it is used after Close, so Close waits for the calls in progress.
	gate   sync.Mutex
	closed bool
	calls  sync.WaitGroup

	mu         sync.Mutex // taken before any lock of a partition
	partitions map[protocol.PartitionID]*Partition
	loaded     int // how many partitions were ever loaded
}

// Open opens the records of a data folder, or creates them.
func Open(opts Options) (*Store, error) {
	db, err := opts.Folder.OpenRecords()
	if err != nil {
		return nil, err
	}
	s := &Store{
		folder: opts.Folder, db: db, calendar: opts.Calendar, logger: opts.Logger,
		cache:      cache{maxBytes: cacheBytes},
		compacting: make(chan struct{}, 1), chunkBytes: chunkBytes,
		partitions: map[protocol.PartitionID]*Partition{},
	}
	if s.calendar == nil {
		s.calendar = new(clock.Calendar)
	}
	if err = s.checkFormat(); err == nil {
		s.reclaimer, err = startReclaimer(s)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func (s *Store) checkFormat() error {
	var version int64
	found, err := s.getRow(kindVersion.only(), &version)
	switch {
	case err != nil:
		return err
	case !found:
		return s.update(func(c *commit) { c.set(kindVersion.only(), appendRow(nil, formatVersion)) })
	case version > formatVersion:
		return fmt.Errorf("the records are in format %d and this Kiesel reads up to %d: upgrade it, or use another data folder",
			version, formatVersion)
	}
	return nil
}

// Close saves the high watermarks, waits for the calls in progress and closes the
// database. Writes stop waiting for room, and later calls get KAFKA_STORAGE_ERROR.
func (s *Store) Close() error {
	s.gate.Lock()
	closed := s.closed
	s.closed = true
	s.gate.Unlock()
	if closed {
		return nil
	}
	s.folder.Stopping()
	s.reclaimer.stop()
	s.calls.Wait()
	var err error
	if s.folder.Err() == nil {
		err = s.checkpoint()
	}
	return errors.Join(err, s.db.Close())
}

// enter admits a call that uses the database. Unless it fails, leave must follow.
func (s *Store) enter() error {
	if err := s.folder.Err(); err != nil {
		return storageError(err)
	}
	s.gate.Lock()
	defer s.gate.Unlock()
	if s.closed {
		return storageError(errors.New("the log is closed"))
	}
	s.calls.Add(1)
	return nil
}

func (s *Store) leave() { s.calls.Done() }

// Partition returns the log of a partition, which is empty if nothing was ever stored in it.
func (s *Store) Partition(id protocol.PartitionID) (*Partition, error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.partition(id)
}

func (s *Store) partition(id protocol.PartitionID) (*Partition, error) {
	if p := s.partitions[id]; p != nil {
		return p, nil
	}
	s.loaded++
	p := &Partition{store: s, id: id, rank: s.loaded}
	if err := p.load(); err != nil {
		return nil, fmt.Errorf("loading partition %s: %w", id, err)
	}
	s.partitions[id] = p
	return p, nil
}

// Stored returns the partitions that have been written to.
func (s *Store) Stored() (ids []protocol.PartitionID, err error) {
	if err := s.enter(); err != nil {
		return nil, err
	}
	defer s.leave()
	err = s.scan(kindState.only(), (kindState + 1).only(), func(key, _ []byte) error {
		ids = append(ids, partitionOf(key))
		return nil
	})
	return ids, err
}

// Delete removes partitions in one commit. A [Partition] that was obtained
// before answers NOT_LEADER_OR_FOLLOWER from then on.
func (s *Store) Delete(ids ...protocol.PartitionID) error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	s.mu.Lock()
	defer s.mu.Unlock()
	doomed := make([]*Partition, len(ids))
	for i, id := range ids {
		var err error
		if doomed[i], err = s.partition(id); err != nil {
			return err
		}
	}
	return s.update(func(c *commit) {
		for _, p := range doomed {
			p.delete(c)
			delete(s.partitions, p.id)
		}
	})
}

// Checkpoint saves the high watermarks. Without it, a partition reopens with
// the one that it had when it was last written to.
func (s *Store) Checkpoint() error {
	if err := s.enter(); err != nil {
		return err
	}
	defer s.leave()
	return s.checkpoint()
}

func (s *Store) checkpoint() error {
	var behind lockSet
	s.mu.Lock()
	for _, p := range s.partitions {
		if v := p.view(); v.committed > v.savedCommitted {
			behind = append(behind, p)
		}
	}
	s.mu.Unlock()
	return s.updateLocking(behind, func(c *commit) {
		for _, p := range behind {
			if !p.view().deleted {
				p.saveState(c)
			}
		}
	})
}

// getRow reads the row under a key, if there is one.
func (s *Store) getRow(key []byte, fields ...*int64) (found bool, err error) {
	row, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	}
	if err != nil {
		return false, storageError(err)
	}
	defer closer.Close()
	return true, storageError(parseRow(row, fields...))
}

// iterate lends use an iterator over the keys from lower up to, but not including, upper.
func (s *Store) iterate(lower, upper []byte, use func(*pebble.Iterator) error) (err error) {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		return storageError(err)
	}
	defer func() {
		if closeErr := it.Close(); closeErr != nil {
			err = closeErr
		}
		err = storageError(err)
	}()
	return use(it)
}

func (s *Store) scan(lower, upper []byte, visit func(key, value []byte) error) error {
	return s.iterate(lower, upper, func(it *pebble.Iterator) error {
		for ok := it.First(); ok; ok = it.Next() {
			value, err := it.ValueAndErr()
			if err == nil {
				err = visit(it.Key(), value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// storageError gives KAFKA_STORAGE_ERROR to an error that has no Kafka code yet.
func storageError(err error) error {
	if _, coded := errors.AsType[*kerr.Error](err); coded || err == nil {
		return err
	}
	return protocol.Errorf(kerr.KafkaStorageError, "%v", err)
}
