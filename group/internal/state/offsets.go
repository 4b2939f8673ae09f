package state

import (
	"math"
	"unicode/utf16"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/classic"
	"github.com/kiesel-mq/kiesel/group/internal/consumer"
	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/protocol"
)

// DefaultRetention in a commit leaves the retention to the broker.
const DefaultRetention = -1

// Commit is a request to commit offsets.
type Commit struct {
	Group           string
	MemberID        string
	InstanceID      *string
	Generation      int32 // or member epoch; negative from a client that is no member
	ClassicOnly     bool  // the request is of a version that knows no member epochs
	RetentionMillis int64 // or DefaultRetention
	Offsets         []Offset
	Transaction     *Transaction // nil outside one
}

// Offset is a group's position in one partition, and the outcome of a request about it.
type Offset struct {
	Topic       string
	TopicID     [16]byte // in a commit, tells the topic from a later one of its name
	Partition   int32
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	Err         error
}

// Commit stores those offsets that have no error, all at once, and sets the error of any that it refuses.
func (m *Machine) Commit(step *coordinator.Step, c Commit) error {
	if err := m.acceptCommit(step, c); err != nil {
		return err
	}
	now, expiry := step.Calendar.UnixMilli(), int64(record.NoTime)
	if c.RetentionMillis != DefaultRetention {
		expiry = now + min(max(c.RetentionMillis, 0), math.MaxInt64-now)
	}
	var records []protocol.Record
	for i := range c.Offsets {
		o := &c.Offsets[i]
		if o.Err == nil {
			o.Err = m.checkOffset(o)
		}
		if o.Err == nil {
			records = append(records, record.Offset{
				Group: c.Group, Topic: o.Topic, Partition: o.Partition,
				Value: &record.Committed{
					Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: o.Metadata,
					CommitTime: now, ExpireTime: expiry,
				},
			}.Encode())
		}
	}
	if t := c.Transaction; t != nil {
		step.WriteInTransaction(t.Producer, t.Guard, records...)
	} else {
		step.Write(records...)
	}
	return nil
}

func (m *Machine) acceptCommit(step *coordinator.Step, c Commit) error {
	switch g := m.groups[c.Group].(type) {
	case *consumer.Group:
		return g.AcceptCommit(c.committer(), c.partitions)
	case *classic.Group:
		if c.Transaction != nil {
			return g.AcceptTransactionalCommit(c.MemberID, c.InstanceID, c.Generation)
		}
		return g.AcceptCommit(step, c.MemberID, c.InstanceID, c.Generation)
	}
	if c.Generation >= 0 {
		return notFound(c.Group)
	}
	return nil
}

func (m *Machine) checkOffset(o *Offset) error {
	// The topic may have gone since the request arrived, and nothing would delete this offset.
	if m.image().TopicByID(o.TopicID).Partition(o.Partition) == nil {
		return kerr.UnknownTopicOrPartition
	}
	// Despite the setting's name, Kafka counts Java's characters.
	limit := m.settings().OffsetMetadataMaxBytes
	if len(o.Metadata) > record.MaxStringBytes || len(o.Metadata) > limit && len(utf16.Encode([]rune(o.Metadata))) > limit {
		return kerr.OffsetMetadataTooLarge
	}
	return nil
}

// Fetch fills in the offsets that a group has committed, and leaves the others as they are.
func (m *Machine) Fetch(id string, wanted []Offset, stable bool) {
	for i := range wanted {
		o := &wanted[i]
		if stable && o.Err == nil && m.pending.Has(id, o.Topic, o.Partition) {
			o.Err = kerr.UnstableOffsetCommit
		}
		if c := m.offsets.Get(id, o.Topic, o.Partition); c != nil && o.Err == nil {
			o.Offset, o.LeaderEpoch, o.Metadata = c.Offset, c.LeaderEpoch, c.Metadata
		}
	}
}

// FetchAll returns every offset of a group, in the order of topic and partition.
func (m *Machine) FetchAll(id string, stable bool) []Offset {
	var all []Offset
	for _, r := range m.offsets.Of(id) {
		all = append(all, Offset{Topic: r.Topic, Partition: r.Partition, Offset: -1, LeaderEpoch: -1})
	}
	m.Fetch(id, all, stable)
	return all
}

// DeleteOffsets deletes those offsets that have no error, and sets the error of any that are in use.
func (m *Machine) DeleteOffsets(step *coordinator.Step, id string, doomed []Offset) error {
	g := m.groups[id]
	if g == nil {
		return notFound(id)
	}
	if err := g.AcceptOffsetDelete(); err != nil {
		return err
	}
	for i, o := range doomed {
		switch {
		case o.Err != nil:
		case g.Consumes(o.Topic):
			doomed[i].Err = kerr.GroupSubscribedToTopic
		case m.offsets.Get(id, o.Topic, o.Partition) != nil || m.pending.Has(id, o.Topic, o.Partition):
			step.Write(record.Offset{Group: id, Topic: o.Topic, Partition: o.Partition}.Encode())
		}
	}
	return nil
}
