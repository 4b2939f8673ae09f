// Package quorum is the log of metadata changes on which the controllers agree, by etcd/raft.
package quorum

import (
	"slices"

	"github.com/rs/zerolog"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"go.etcd.io/raft/v3/tracker"
	"google.golang.org/protobuf/proto"
)

// ElectionTicks is the least number of ticks without a leader after which a voter stands for election.
const ElectionTicks = 6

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
	Send    func(to uint64, message []byte) // must not block, and may lose the message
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
	unledTicks           int // since the leader last spoke as one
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

// Open takes up the log where its journal ends. With an empty one, it waits for a leader's snapshot.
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
		HeartbeatTick: 1, ElectionTick: ElectionTicks, MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 64,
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

// Leader returns the id of the leader, or 0, and the term.
func (l *Log) Leader() (id, term uint64) {
	status := l.node.BasicStatus()
	return status.Lead, status.GetTerm()
}

// Matched returns how far each member's log is known to match this one. Only a leader knows.
func (l *Log) Matched() map[uint64]uint64 {
	matched := map[uint64]uint64{}
	l.node.WithProgress(func(id uint64, _ raft.ProgressType, p tracker.Progress) { matched[id] = p.Match })
	return matched
}

// Tick tells the log that a sixth of the election timeout has passed.
func (l *Log) Tick() {
	l.node.Tick()
	// A voter has stood for election by now. A learner never does, and would believe in a leader that has stepped down.
	if l.unledTicks++; l.unledTicks > 2*ElectionTicks && l.node.BasicStatus().RaftState == raft.StateFollower {
		_ = l.node.ForgetLeader()
	}
}

var leaderMessages = []raftpb.MessageType{raftpb.MsgHeartbeat, raftpb.MsgApp, raftpb.MsgSnap}

// Receive takes what another node's Send was given. Raft copes with losing what it cannot use.
func (l *Log) Receive(data []byte) {
	var message raftpb.Message
	if proto.Unmarshal(data, &message) == nil && message.GetTo() == l.opts.ID {
		_ = l.node.Step(&message)
		if slices.Contains(leaderMessages, message.GetType()) && message.GetFrom() == l.node.BasicStatus().Lead {
			l.unledTicks = 0
		}
	}
}

// HandOver asks another voter to lead.
func (l *Log) HandOver(to uint64) { l.node.TransferLeader(to) }

// Propose asks for data to become the next entry.
func (l *Log) Propose(data []byte) error { return l.node.Propose(data) }

// ProposeMember is [Log.Propose] for an entry that also adds, promotes or removes a member.
func (l *Log) ProposeMember(data []byte, id uint64, voter, remove bool) error {
	kind := raftpb.ConfChangeAddLearnerNode
	if remove {
		kind = raftpb.ConfChangeRemoveNode
	} else if voter {
		kind = raftpb.ConfChangeAddNode
	}
	return l.node.ProposeConfChange(&raftpb.ConfChangeV2{Changes: []*raftpb.ConfChangeSingle{{Type: &kind, NodeId: &id}}, Context: data})
}

// Advance stores, sends and applies whatever raft has ready. After an error the log is of no more use.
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
		l.send(ready.Messages)
	}
	if first, _ := l.store.FirstIndex(); l.store.wantsSnapshot() && l.applied >= first {
		return l.compact()
	}
	return nil
}

func (l *Log) compact() error {
	return l.store.compact(l.applied, l.members, l.opts.Machine.Snapshot())
}

func (l *Log) send(messages []*raftpb.Message) {
	for _, message := range messages {
		l.opts.Send(message.GetTo(), encode(0, message)[1:])
		if message.GetType() == raftpb.MsgSnap {
			// If it is lost after all, the next probe finds that out and raft sends another.
			l.node.ReportSnapshot(message.GetTo(), raft.SnapshotFinish)
		}
	}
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
	if entry.GetType() == raftpb.EntryNormal {
		return l.opts.Machine.Apply(l.applied, entry.GetData())
	}
	var change raftpb.ConfChangeV2
	if err := proto.Unmarshal(entry.GetData(), &change); err != nil {
		return err
	}
	l.members = l.node.ApplyConfChange(&change)
	if err := l.opts.Machine.Apply(l.applied, change.GetContext()); err != nil {
		return err
	}
	// A new member takes only a snapshot that names it.
	return l.compact()
}
