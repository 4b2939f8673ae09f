package quorum

import (
	"errors"
	"fmt"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// Journal keeps byte strings in order, and has synced them when a call returns.
type Journal interface {
	Append(entries ...[]byte) error
	Replace(entries ...[]byte) error
}

// Each journal entry is one of these bytes and then raft's protobuf. This is a stored format.
const (
	kindSnapshot  = 'S'
	kindEntry     = 'E'
	kindHardState = 'H'
)

// A journal is rewritten once its entries outweigh both this and its snapshot.
const minRewriteBytes = 256 << 10

// store is raft's state: all of it in memory, and a copy in the journal.
type store struct {
	*raft.MemoryStorage
	journal Journal

	snapshotBytes, entryBytes int
}

func loadStore(journal Journal, stored [][]byte) (*store, error) {
	s := &store{MemoryStorage: raft.NewMemoryStorage(), journal: journal}
	for i, data := range stored {
		if err := s.load(data); err != nil {
			return nil, fmt.Errorf("entry %d of the metadata journal: %w", i, err)
		}
	}
	return s, nil
}

func (s *store) load(data []byte) error {
	if len(data) == 0 {
		return errors.New("it is empty")
	}
	switch kind, body := data[0], data[1:]; kind {
	case kindSnapshot:
		var snapshot raftpb.Snapshot
		s.snapshotBytes = len(body)
		return decodeThen(body, &snapshot, func() error { return s.ApplySnapshot(&snapshot) })
	case kindEntry:
		var entry raftpb.Entry
		s.entryBytes += len(body)
		return decodeThen(body, &entry, func() error { return s.Append([]*raftpb.Entry{&entry}) })
	case kindHardState:
		var state raftpb.HardState
		return decodeThen(body, &state, func() error { return s.SetHardState(&state) })
	default:
		return fmt.Errorf("its kind %q is unknown, and may be from a newer Kiesel", kind)
	}
}

func decodeThen(data []byte, into proto.Message, use func() error) error {
	if err := proto.Unmarshal(data, into); err != nil {
		return err
	}
	return use()
}

func encode(kind byte, message proto.Message) []byte {
	data, err := proto.MarshalOptions{}.MarshalAppend([]byte{kind}, message)
	if err != nil {
		panic(fmt.Sprintf("raft's own state does not encode: %v", err))
	}
	return data
}

// save stores what a Ready asks for. A commit index alone is not worth a sync,
// because the next leader finds it again.
func (s *store) save(ready raft.Ready, mustSync bool) error {
	if !raft.IsEmptyHardState(ready.HardState) {
		if err := s.SetHardState(ready.HardState); err != nil {
			return err
		}
	}
	if !raft.IsEmptySnap(ready.Snapshot) {
		if err := errors.Join(s.ApplySnapshot(ready.Snapshot), s.Append(ready.Entries)); err != nil {
			return err
		}
		return s.rewrite()
	}
	if err := s.Append(ready.Entries); err != nil || !mustSync {
		return err
	}
	return s.journal.Append(s.encodeTail(ready.Entries)...)
}

// encodeTail puts the hard state last, so that a torn write never leaves a commit index without its entries.
func (s *store) encodeTail(entries []*raftpb.Entry) [][]byte {
	encoded := make([][]byte, 0, len(entries)+1)
	for _, entry := range entries {
		data := encode(kindEntry, entry)
		encoded = append(encoded, data)
		s.entryBytes += len(data)
	}
	state, _, _ := s.InitialState()
	return append(encoded, encode(kindHardState, state))
}

func (s *store) wantsSnapshot() bool { return s.entryBytes > max(minRewriteBytes, s.snapshotBytes) }

// compact replaces the entries up to index with a snapshot.
func (s *store) compact(index uint64, members *raftpb.ConfState, state []byte) error {
	if _, err := s.CreateSnapshot(index, members, state); err != nil {
		return err
	}
	if err := s.Compact(index); err != nil {
		return err
	}
	return s.rewrite()
}

// rewrite makes the journal hold the snapshot and what follows it.
func (s *store) rewrite() (err error) {
	snapshot, _ := s.Snapshot()
	first, _ := s.FirstIndex()
	last, _ := s.LastIndex()
	var entries []*raftpb.Entry
	if first <= last {
		if entries, err = s.Entries(first, last+1, ^uint64(0)); err != nil {
			return err
		}
	}
	head := encode(kindSnapshot, snapshot)
	s.snapshotBytes, s.entryBytes = len(head), 0
	return s.journal.Replace(append([][]byte{head}, s.encodeTail(entries)...)...)
}
