package metadata

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kiesel-mq/kiesel/protocol"
)

const rememberedDeletions = 10_000

// Replay returns what the records of the entry at index make of the image.
func (m *Image) Replay(index uint64, records []Record) (Change, error) {
	draft := m.Draft(index)
	for _, record := range records {
		if err := draft.Apply(record); err != nil {
			return Change{}, fmt.Errorf("metadata entry %d: %w", index, err)
		}
	}
	return Change{Old: m, New: draft.Image, touched: draft.owned}, nil
}

// Draft is an image that is still being built, and so may not be shared.
type Draft struct {
	*Image
	owned map[protocol.ID]bool // topics that no older image shares
}

// Draft begins the image at index. Only one goroutine may make drafts of one image.
func (m *Image) Draft(index uint64) Draft {
	next := *m
	next.Index = index
	next.deleted = slices.Clip(m.deleted) // The first append copies it.
	next.byName, next.byID, next.byMetricName = *m.byName.Copy(), *m.byID.Copy(), *m.byMetricName.Copy()
	return Draft{Image: &next, owned: map[protocol.ID]bool{}}
}

// Apply makes one change to the draft.
func (d Draft) Apply(record Record) error {
	switch {
	case record.ClusterID != "":
		d.ClusterID = record.ClusterID
	case record.NextProducerID != 0:
		d.NextProducerID = record.NextProducerID
	case record.Member != nil:
		d.members = with(d.members, record.Member.NodeID, record.Member)
	case record.RemoveMember != nil:
		d.members = without(d.members, *record.RemoveMember)
	case record.RemoveBroker != nil:
		d.brokers = without(d.brokers, *record.RemoveBroker)
	case record.Broker != nil:
		d.brokers = with(d.brokers, record.Broker.ID, record.Broker)
	case record.BrokerConfig != nil:
		d.brokerConfigs = with(d.brokerConfigs, record.BrokerConfig.Node, record.BrokerConfig.Config)
	case record.GroupConfig != nil && len(record.GroupConfig.Config) == 0:
		d.groupConfigs = without(d.groupConfigs, record.GroupConfig.Group)
	case record.GroupConfig != nil:
		d.groupConfigs = with(d.groupConfigs, record.GroupConfig.Group, record.GroupConfig.Config)
	case record.Topic != nil:
		d.setTopic(record.Topic)
	case record.Partition != nil:
		return d.setPartition(record.Partition)
	case record.DeleteTopic != nil:
		d.deleteTopic(*record.DeleteTopic)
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

func without[K comparable, V any](m map[K]V, key K) map[K]V {
	next := maps.Clone(m)
	delete(next, key)
	return next
}

// edit returns the topic in a form that may be changed, or nil.
func (d Draft) edit(id protocol.ID) *Topic {
	topic := d.TopicByID(id)
	if topic == nil || d.owned[id] {
		return topic
	}
	return d.put(&Topic{ID: id, Name: topic.Name, Config: topic.Config, Partitions: slices.Clone(topic.Partitions)})
}

func (d Draft) put(topic *Topic) *Topic {
	d.byName.Set(topic.Name, topic)
	d.byID.Set(string(topic.ID[:]), topic)
	d.owned[topic.ID] = true
	return topic
}

func (d Draft) setTopic(from *Topic) {
	topic := d.edit(from.ID)
	if topic == nil {
		topic = d.put(&Topic{ID: from.ID, Name: from.Name})
		d.byMetricName.Set(metricName(from.Name), from.Name)
	}
	topic.Config = from.Config
}

func (d Draft) setPartition(record *PartitionRecord) error {
	topic := d.edit(record.Topic)
	switch {
	case topic.Partition(record.Index) != nil:
		topic.Partitions[record.Index] = record.Partition
	case topic != nil && int(record.Index) == len(topic.Partitions):
		topic.Partitions = append(topic.Partitions, record.Partition)
		d.partitions++
	default:
		return fmt.Errorf("topic %s has no place for partition %d", record.Topic, record.Index)
	}
	return nil
}

func (d Draft) deleteTopic(id protocol.ID) {
	if topic, ok := d.byID.Delete(string(id[:])); ok {
		d.byName.Delete(topic.Name)
		d.byMetricName.Delete(metricName(topic.Name))
		d.partitions -= len(topic.Partitions)
	}
	d.owned[id] = true
	kept := d.deleted[max(0, len(d.deleted)+1-rememberedDeletions):]
	d.deleted = append(kept, id)
}
