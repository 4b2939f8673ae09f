package consumer

import (
	"cmp"
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Committer is who sends a commit.
type Committer struct {
	MemberID      string
	InstanceID    *string
	Epoch         int32
	Transactional bool
	ClassicOnly   bool // its version of OffsetCommit is older than member epochs
}

// AcceptCommit says whether the sender may commit offsets in those partitions.
func (g *Group) AcceptCommit(c Committer, partitions iter.Seq[protocol.PartitionID]) error {
	if c.Epoch < 0 && g.IsEmpty() {
		return nil // It assigns partitions by hand, or is a tool that resets offsets.
	}
	if c.Transactional && c.Epoch == -1 && c.MemberID == "" && c.InstanceID == nil {
		return nil // An old producer names no member.
	}
	m := g.members[c.MemberID]
	switch {
	case m == nil:
		return kerr.UnknownMemberID
	case c.ClassicOnly && !c.Transactional:
		return kerr.UnsupportedVersion
	case c.Epoch == m.Epoch:
		return nil
	case c.Epoch > m.Epoch:
		return kerr.StaleMemberEpoch
	}
	// A heartbeat can overtake a commit. The older epoch is good for a partition
	// that the member has held ever since, because nobody else can have committed there.
	for p := range partitions {
		if held := cmp.Or(find(m.Assigned, p), find(m.Revoking, p)); held == nil || c.Epoch < held.Since {
			return kerr.StaleMemberEpoch
		}
	}
	return nil
}

// AcceptFetch says whether the sender may read offsets. One that names no member always may.
func (g *Group) AcceptFetch(id *string, epoch int32) error {
	switch {
	case id == nil && epoch < 0:
		return nil
	case id == nil || g.members[*id] == nil:
		return kerr.UnknownMemberID
	case epoch != g.members[*id].Epoch:
		return kerr.StaleMemberEpoch
	}
	return nil
}

// AcceptOffsetDelete returns nil, because the topics that the group consumes are always known.
func (g *Group) AcceptOffsetDelete() error { return nil }

// Consumes reports whether a member is subscribed to a topic.
func (g *Group) Consumes(topic string) bool {
	for _, wanted := range g.interests {
		if wanted.includes(topic) {
			return true
		}
	}
	return false
}

// Retention says that offsets in topics that the group does not consume expire, each from its commit.
func (g *Group) Retention() (idleSince int64, expires bool) { return record.NoTime, true }
