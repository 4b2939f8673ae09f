package command

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Register begins a run of a broker. It stays fenced until a [Heartbeat] shows that it has caught up.
type Register struct {
	Broker metadata.Broker // without an epoch, which the result gives

	// CleanEpoch is the epoch of the last run if that stopped with all its records synced, else 0.
	CleanEpoch int64
}

// Heartbeat says that a broker runs, and how far its metadata has come. A broker
// sends one when it finds itself fenced, or its log ends asked for.
type Heartbeat struct {
	Broker  int32
	Epoch   int64
	Index   uint64
	LogEnds []metadata.LogReport `json:",omitempty"`
}

// Fence takes a run of a broker out of service, because it is silent or about to stop.
type Fence struct {
	Broker int32
	Epoch  int64
}

func (d *decision) register(c *Register, result *Result) error {
	last := d.image.Broker(c.Broker.ID)
	if last != nil && last.Incarnation == c.Broker.Incarnation {
		result.BrokerEpoch = last.Epoch // The first reply was lost.
		return nil
	}
	broker := c.Broker
	broker.Epoch, broker.Fenced = int64(d.image.Index), true
	d.emit(metadata.Record{Broker: &broker})
	result.BrokerEpoch = broker.Epoch

	sameDisk := last != nil && last.Disk == broker.Disk
	trusted := sameDisk && last.Epoch == c.CleanEpoch
	d.revisePartitionsOn(broker.ID, func(p *revision) {
		if !trusted {
			p.distrust(broker.ID, sameDisk)
		}
	})
	return nil
}

func (d *decision) heartbeat(c *Heartbeat) error {
	broker, err := d.run(c.Broker, c.Epoch)
	if err != nil {
		return err
	}
	if broker.Fenced && c.Index >= uint64(broker.Epoch) {
		d.setFenced(broker, false)
		d.revisePartitionsOn(broker.ID, asItIs)
	}
	for _, report := range c.LogEnds {
		topic := d.image.TopicByID(report.Partition.Topic)
		if p := topic.Partition(report.Partition.Index); p != nil && p.LeaderEpoch == report.LeaderEpoch && p.AwaitsLogEnd(c.Broker) {
			report.End.Broker = c.Broker
			d.reviser(topic).revise(report.Partition.Index, func(p *revision) { p.LogEnds = union(p.LogEnds, report.End) })
		}
	}
	return nil
}

func (d *decision) fence(c *Fence) error {
	broker, err := d.run(c.Broker, c.Epoch)
	if err == nil && !broker.Fenced {
		d.setFenced(broker, true)
		d.revisePartitionsOn(broker.ID, func(p *revision) { p.setISR(without(p.ISR, broker.ID)) })
	}
	return err
}

func (d *decision) setFenced(broker *metadata.Broker, fenced bool) {
	next := *broker
	next.Fenced = fenced
	d.emit(metadata.Record{Broker: &next})
}

// unregister forgets a broker that is gone for good. It must be alone in its request.
func (d *decision) unregister(id int32) error {
	member := d.image.Member(id)
	switch {
	case d.image.IsLive(id):
		return protocol.Errorf(kerr.InvalidRequest, "broker %d is running; move its partitions away and stop it first", id)
	case d.image.Broker(id) != nil:
		d.emit(metadata.Record{RemoveBroker: &id})
		d.revisePartitionsOn(id, func(p *revision) { p.distrust(id, false) })
	case member == nil || member.Voter: // Any other is one that began to join and never came to register.
		return protocol.Errorf(kerr.BrokerIDNotRegistered, "no broker %d is registered", id)
	}
	if member != nil && member.Voter {
		controller := *member
		controller.Broker = false
		d.emit(metadata.Record{Member: &controller})
	} else if member != nil {
		d.removeMember(member)
	}
	return nil
}

// run returns the registration of a broker, unless a later run has replaced it.
func (d *decision) run(id int32, epoch int64) (*metadata.Broker, error) {
	broker := d.image.Broker(id)
	if broker == nil || broker.Epoch != epoch {
		return nil, protocol.Errorf(kerr.StaleBrokerEpoch, "broker %d is not registered with the epoch %d", id, epoch)
	}
	return broker, nil
}

func (d *decision) revisePartitionsOn(broker int32, edit func(*revision)) {
	d.reviseWhere(func(p *metadata.Partition) bool { return slices.Contains(p.Replicas, broker) }, edit)
}

func (d *decision) reviseWhere(wanted func(*metadata.Partition) bool, edit func(*revision)) {
	for _, topic := range slices.Collect(d.image.Topics()) {
		d.reviseTopic(topic, wanted, edit)
	}
}

func (d *decision) reviseTopic(topic *metadata.Topic, wanted func(*metadata.Partition) bool, edit func(*revision)) {
	if !slices.ContainsFunc(topic.Partitions, wanted) {
		return
	}
	reviser := d.reviser(topic)
	for index, partition := range topic.Partitions {
		if wanted(partition) {
			reviser.revise(int32(index), edit)
		}
	}
}
