package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kiesel-mq/kiesel/protocol"
)

const rememberedDeletions = 10_000

// Replay returns what the records of the entry at index make of the image.
// Only one goroutine at a time may replay on one image.
func (m *Image) Replay(index uint64, records []Record) (Change, error) {
	next := *m
	next.Index = index
	next.byName, next.byID = *m.byName.Copy(), *m.byID.Copy()
	r := replay{Image: &next, owned: map[protocol.ID]bool{}}
	for _, record := range records {
		if err := r.apply(record); err != nil {
			return Change{}, fmt.Errorf("metadata entry %d: %w", index, err)
		}
	}
	return Change{Old: m, New: &next, touched: r.owned}, nil
}

// replay is an image that is still being built.
type replay struct {
	*Image
	owned map[protocol.ID]bool // topics that no older image shares
}

func (r replay) apply(record Record) error {
	switch {
	case record.ClusterID != "":
		r.ClusterID = record.ClusterID
	case record.NextProducerID != 0:
		r.NextProducerID = record.NextProducerID
	case record.Broker != nil:
		r.brokers = with(r.brokers, record.Broker.ID, record.Broker)
	case record.BrokerConfig != nil:
		r.brokerConfigs = with(r.brokerConfigs, record.BrokerConfig.Node, record.BrokerConfig.Config)
	case record.Topic != nil:
		r.setTopic(record.Topic)
	case record.Partition != nil:
		return r.setPartition(record.Partition)
	case record.DeleteTopic != nil:
		r.deleteTopic(*record.DeleteTopic)
	}
	return nil
}

// with returns a copy of m in which key has value.
func with[K comparable, V any](m map[K]V, key K, value V) map[K]V {
	next := make(map[K]V, len(m)+1)
	maps.Copy(next, m)
	next[key] = value
	return next
}

// edit returns the topic in a form that may be changed, or nil.
func (r replay) edit(id protocol.ID) *Topic {
	topic := r.TopicByID(id)
	if topic == nil || r.owned[id] {
		return topic
	}
	return r.put(&Topic{ID: id, Name: topic.Name, Config: topic.Config, Partitions: slices.Clone(topic.Partitions)})
}

func (r replay) put(topic *Topic) *Topic {
	r.byName.Set(topic.Name, topic)
	r.byID.Set(string(topic.ID[:]), topic)
	r.owned[topic.ID] = true
	return topic
}

func (r replay) setTopic(from *Topic) {
	topic := r.edit(from.ID)
	if topic == nil {
		topic = r.put(&Topic{ID: from.ID, Name: from.Name})
	}
	topic.Config = from.Config
}

func (r replay) setPartition(record *PartitionRecord) error {
	topic := r.edit(record.Topic)
	switch {
	case topic.Partition(record.Index) != nil:
		topic.Partitions[record.Index] = record.Partition
	case topic != nil && int(record.Index) == len(topic.Partitions):
		topic.Partitions = append(topic.Partitions, record.Partition)
		r.partitions++
	default:
		return fmt.Errorf("topic %s has no place for partition %d", record.Topic, record.Index)
	}
	return nil
}

func (r replay) deleteTopic(id protocol.ID) {
	if topic, ok := r.byID.Delete(string(id[:])); ok {
		r.byName.Delete(topic.Name)
		r.partitions -= len(topic.Partitions)
	}
	r.owned[id] = true
	kept := r.deleted[max(0, len(r.deleted)+1-rememberedDeletions):]
	r.deleted = append(slices.Clip(kept), id)
}
