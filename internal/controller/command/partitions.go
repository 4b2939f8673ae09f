package command

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Elect gives a partition its preferred leader, or with Unclean any leader if it has none.
type Elect struct {
	Topic     string
	Partition int32
	Unclean   bool
}

func (d *decision) changeISR(c *metadata.ISRChange) error {
	topic := d.image.TopicByID(c.Partition.Topic)
	if p := topic.Partition(c.Partition.Index); p == nil || p.Epoch != c.Epoch {
		// A restart or fencing of the leader or of a member raises this epoch too.
		return kerr.InvalidUpdateVersion
	}
	var refusal error
	for id, epoch := range c.Joining {
		if broker, err := d.run(id, epoch); err != nil || broker.Fenced {
			refusal = protocol.Errorf(kerr.IneligibleReplica, "broker %d has stopped since it caught up", id)
		}
	}
	d.reviser(topic).revise(c.Partition.Index, func(p *revision) {
		// Even a refusal uses the epoch up, so that a late copy of the request cannot pass after all.
		if p.touched = true; refusal == nil {
			p.setISR(c.ISR)
		}
	})
	return refusal
}

func (d *decision) named(name string, index int32) (*metadata.Topic, *metadata.Partition, error) {
	topic := d.image.Topic(name)
	if p := topic.Partition(index); p != nil {
		return topic, p, nil
	}
	return nil, nil, protocol.Errorf(kerr.UnknownTopicOrPartition, "there is no partition %s-%d", name, index)
}

func (d *decision) electOnRequest(c *Elect) error {
	topic, p, err := d.named(c.Topic, c.Partition)
	switch {
	case err != nil:
		return err
	case c.Unclean && p.Leader != metadata.NoLeader, !c.Unclean && p.Leader == p.Replicas[0]:
		return kerr.ElectionNotNeeded
	case c.Unclean && !slices.ContainsFunc(p.Replicas, d.image.IsLive):
		return kerr.EligibleLeadersNotAvailable
	case c.Unclean:
		d.reviser(topic).revise(c.Partition, func(p *revision) { p.unclean = true })
	case !d.preferredCanLead(p):
		return kerr.PreferredLeaderNotAvailable
	default:
		d.reviser(topic).revise(c.Partition, (*revision).prefer)
	}
	return nil
}

func (d *decision) preferredCanLead(p *metadata.Partition) bool {
	preferred := p.Replicas[0]
	return p.Leader != preferred && slices.Contains(p.ISR, preferred) && d.image.IsLive(preferred)
}

func (p *revision) prefer() { p.Leader = p.Replicas[0] }

// isWanting reports whether a change of settings could give the partition a leader, or end its replicas' eligibility.
func isWanting(p *metadata.Partition) bool { return len(p.ISR) < len(p.Replicas) }

// asItIs is the edit for a partition whose circumstances have changed.
func asItIs(*revision) {}
