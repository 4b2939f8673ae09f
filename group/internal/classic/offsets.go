package classic

import (
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
)

// AcceptCommit says whether the sender may commit offsets. A commit counts as a heartbeat.
func (g *Group) AcceptCommit(step *coordinator.Step, id string, instance *string, generation int32) error {
	if generation < 0 && g.state == empty {
		return nil // It assigns partitions by hand, or is a tool that resets offsets.
	}
	m, err := g.identifyCurrent(id, instance, generation)
	if err != nil {
		return err
	}
	// Members commit as they give partitions up, so the old generation is good while
	// joins are collected. In the new one they own nothing until the sync.
	if g.state == completing {
		return kerr.RebalanceInProgress
	}
	g.renewSession(step, m)
	return nil
}

// AcceptTransactionalCommit is [Group.AcceptCommit] for a producer. An old one names no member, and a
// rebalance does not stop it: the next owner waits until the transaction has ended.
func (g *Group) AcceptTransactionalCommit(id string, instance *string, generation int32) error {
	if generation < 0 && (g.state == empty || id == "" && instance == nil) {
		return nil
	}
	_, err := g.identifyCurrent(id, instance, generation)
	return err
}

// AcceptOffsetDelete says whether offsets may be deleted, for topics that the group does not consume.
func (g *Group) AcceptOffsetDelete() error {
	if g.state != empty && g.protocolType != consumerType {
		return kerr.NonEmptyGroup
	}
	return nil
}

// Consumes reports whether a member is, or for all that is known may be, subscribed to a topic.
func (g *Group) Consumes(topic string) bool {
	if g.subscribed == nil {
		return g.state != empty
	}
	return g.subscribed[topic]
}

// Retention says whether the offsets of topics that the group does not consume may
// expire, and from when they age: [record.NoTime] means each from its commit.
func (g *Group) Retention() (idleSince int64, expires bool) {
	if g.state == empty && g.protocolType != "" {
		return g.storedAt, true
	}
	return record.NoTime, g.state == empty || g.state == stable
}
