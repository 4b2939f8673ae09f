package command

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Reassign moves a partition to other brokers. The old ones keep it until the new ones are in sync.
type Reassign struct {
	Topic     string
	Partition int32
	Replicas  []int32 // nil cancels the move that is under way
	KeepCount bool    // refuses another number of replicas
}

func (d *decision) reassign(c *Reassign) error {
	topic, p, err := d.named(c.Topic, c.Partition)
	if err != nil {
		return err
	}
	original := without(p.Replicas, p.Adding...)
	if c.Replicas == nil {
		return d.cancelReassignment(topic, c.Partition, original)
	}
	if err := d.checkReplicas(c.Replicas); err != nil {
		return err
	}
	if count := len(p.Replicas) - len(p.Removing); c.KeepCount && len(c.Replicas) != count {
		return protocol.Errorf(kerr.InvalidReplicationFactor, "the replication factor would change from %d to %d", count, len(c.Replicas))
	}
	d.reviser(topic).revise(c.Partition, func(p *revision) {
		p.Adding, p.Removing = without(c.Replicas, original...), without(p.Replicas, c.Replicas...)
		p.Replicas = union(c.Replicas, p.Replicas...)
	})
	return nil
}

func (d *decision) cancelReassignment(topic *metadata.Topic, index int32, original []int32) error {
	p := topic.Partition(index)
	if !p.IsMoving() {
		return kerr.NoReassignmentInProgress
	}
	complete := union(p.ISR, p.Eligible...)
	if len(complete) > 0 && len(without(complete, p.Adding...)) == 0 {
		return protocol.Errorf(kerr.InvalidReplicaAssignment, "only the new replicas are in sync, so going back would lose records")
	}
	d.reviser(topic).revise(index, func(p *revision) { p.setReplicas(original) })
	return nil
}

// finishReassignment lets the old replicas go once that leaves the records no less safe.
func (p *revision) finishReassignment(isLive func(int32) bool) {
	if !p.IsMoving() {
		return
	}
	target := without(p.Replicas, p.Removing...)
	inSync := keep(without(p.ISR, p.Removing...), isLive)
	if len(without(p.Adding, inSync...)) == 0 && len(inSync) >= min(len(target), max(p.minInsync, len(p.ISR)-len(p.Adding))) {
		p.setReplicas(target)
	}
}

func (p *revision) setReplicas(replicas []int32) {
	gone := without(p.Replicas, replicas...)
	p.Replicas, p.Adding, p.Removing = replicas, nil, nil
	p.ISR, p.Eligible, p.LastKnown = without(p.ISR, gone...), without(p.Eligible, gone...), without(p.LastKnown, gone...)
	p.LogEnds = keep(p.LogEnds, func(end metadata.LogEnd) bool { return slices.Contains(replicas, end.Broker) })
	p.setISR(p.ISR)
}
