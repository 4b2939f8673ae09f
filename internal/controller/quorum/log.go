// Package quorum is the log of metadata changes on which the controllers agree, by etcd/raft.
package quorum

import (
	"slices"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
)

// Machine is the state that the log's entries build.
type Machine interface {
	// Apply takes a committed entry. The data is empty for those that raft makes itself.
	Apply(index uint64, data []byte) error
	// Snapshot and Restore stand for all entries up to an index.
	Snapshot() []byte
	Restore(index uint64, snapshot []byte) error
}

// Options is what a [Log] needs.
type Options struct {
	ID      uint64
	Journal Journal
	Stored  [][]byte // what the journal holds
	Machine Machine
	Logger  zerolog.Logger
}

// Log is one node's part in the quorum. One goroutine owns it, and calls
// [Log.Advance] after anything else.
type Log struct {
	opts    Options
	store   *store
	node    *raft.RawNode
	members *raftpb.ConfState

	applied, appliedTerm uint64
}

// Found writes the first state of a new quorum to an empty journal, and returns what that now holds.
func Found(journal Journal, voters []uint64, state []byte) ([][]byte, error) {
	one := new(uint64(1))
	stored := [][]byte{
		encode(kindSnapshot, &raftpb.Snapshot{Data: state, Metadata: &raftpb.SnapshotMetadata{
			Index: one, Term: one, ConfState: &raftpb.ConfState{Voters: voters},
		}}),
		encode(kindHardState, &raftpb.HardState{Term: one, Commit: one}),
	}
	return stored, journal.Replace(stored...)
}

// Open takes up the log where its journal ends.
func Open(opts Options) (*Log, error) {
	store, err := loadStore(opts.Journal, opts.Stored)
	if err != nil {
		return nil, err
	}
	opts.Stored = nil
	l := &Log{opts: opts, store: store}
	snapshot, _ := store.Snapshot()
	if err := l.restore(snapshot); err != nil {
		return nil, err
	}
	l.node, err = raft.NewRawNode(&raft.Config{
		ID: opts.ID, Storage: store, Applied: l.applied, Logger: raftLogger{opts.Logger},
		HeartbeatTick: 1, ElectionTick: 10, MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 64,
		PreVote: true, CheckQuorum: true, StepDownOnRemoval: true, DisableProposalForwarding: true,
	})
	if err == nil && slices.Equal(l.members.GetVoters(), []uint64{opts.ID}) {
		err = l.node.Campaign() // A lone voter has nobody to wait for.
	}
	return l, err
}

// Leading reports whether this node leads and has applied all that earlier leaders committed.
func (l *Log) Leading() bool {
	status := l.node.BasicStatus()
	return status.RaftState == raft.StateLeader && l.appliedTerm == status.GetTerm()
}

// Propose asks for data to become the next entry.
func (l *Log) Propose(data []byte) error { return l.node.Propose(data) }

// Advance stores and applies whatever raft has ready. After an error the log is of no more use.
func (l *Log) Advance() error {
	for l.node.HasReady() {
		ready := l.node.Ready()
		if err := l.store.save(ready, ready.MustSync); err != nil {
			return err
		}
		if err := l.restore(ready.Snapshot); err != nil {
			return err
		}
		for _, entry := range ready.CommittedEntries {
			if err := l.apply(entry); err != nil {
				return err
			}
		}
		l.node.Advance(ready)
	}
	if snapshot, _ := l.store.FirstIndex(); l.store.wantsSnapshot() && l.applied >= snapshot {
		return l.store.compact(l.applied, l.members, l.opts.Machine.Snapshot())
	}
	return nil
}

func (l *Log) restore(snapshot *raftpb.Snapshot) error {
	if raft.IsEmptySnap(snapshot) {
		return nil
	}
	at := snapshot.GetMetadata()
	l.applied, l.appliedTerm, l.members = at.GetIndex(), at.GetTerm(), at.GetConfState()
	return l.opts.Machine.Restore(l.applied, snapshot.GetData())
}

func (l *Log) apply(entry *raftpb.Entry) error {
	l.applied, l.appliedTerm = entry.GetIndex(), entry.GetTerm()
	return l.opts.Machine.Apply(l.applied, entry.GetData())
}
