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

// Heartbeat says that a broker runs, and how far its metadata has come.
type Heartbeat struct {
	Broker int32
	Epoch  int64
	Index  uint64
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

	trusted := last != nil && last.Epoch == c.CleanEpoch
	d.revisePartitionsOn(broker.ID, func(p *revision) {
		p.setISR(without(p.ISR, broker.ID))
		if !trusted {
			p.distrust(broker.ID)
		}
	})
	return nil
}

func (d *decision) heartbeat(c *Heartbeat) error {
	broker, err := d.run(c.Broker, c.Epoch)
	if err == nil && broker.Fenced && c.Index >= uint64(broker.Epoch) {
		live := *broker
		live.Fenced = false
		d.emit(metadata.Record{Broker: &live})
		d.revisePartitionsOn(broker.ID, func(*revision) {})
	}
	return err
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
	for _, topic := range slices.Collect(d.image.Topics()) {
		reviser := d.reviser(topic)
		for index, partition := range topic.Partitions {
			if slices.Contains(partition.Replicas, broker) {
				reviser.revise(int32(index), edit)
			}
		}
	}
}
