package metadata

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Record is one change to the metadata: exactly one field is set. The JSON
// names here and in the types that it holds are a stored format.
type Record struct {
	ClusterID      string           `json:"cluster_id,omitempty"`
	NextProducerID int64            `json:"next_producer_id,omitempty"`
	Member         *Member          `json:"member,omitempty"`
	RemoveMember   *int32           `json:"remove_member,omitempty"`
	RemoveBroker   *int32           `json:"remove_broker,omitempty"`
	Broker         *Broker          `json:"broker,omitempty"`
	BrokerConfig   *BrokerConfig    `json:"broker_config,omitempty"`
	GroupConfig    *GroupConfig     `json:"group_config,omitempty"`
	Topic          *Topic           `json:"topic,omitempty"` // creates it, or replaces its config
	Partition      *PartitionRecord `json:"partition,omitempty"`
	DeleteTopic    *protocol.ID     `json:"delete_topic,omitempty"`
}

// BrokerConfig replaces the altered settings of a node id, or of [AllBrokers].
type BrokerConfig struct {
	Node   int32             `json:"node"`
	Config map[string]string `json:"config,omitempty"`
}

// GroupConfig replaces the altered settings of a group.
type GroupConfig struct {
	Group  string            `json:"group"`
	Config map[string]string `json:"config,omitempty"`
}

// PartitionRecord replaces a partition, or adds the next one.
type PartitionRecord struct {
	Topic protocol.ID `json:"topic"`
	Index int32       `json:"index"`
	*Partition
}

// PartitionChange returns the record that makes partition the state of id.
func PartitionChange(id protocol.PartitionID, partition *Partition) Record {
	return Record{Partition: &PartitionRecord{id.Topic, id.Index, partition}}
}

// Encode returns records in their stored form.
func Encode(records []Record) []byte {
	data, err := json.Marshal(records)
	if err != nil {
		panic(fmt.Sprintf("metadata records hold only plain data: %v", err))
	}
	return data
}

// Decode reads what [Encode] wrote. It refuses fields that it does not know,
// because skipping one would make this broker's image differ from the others'.
func Decode(data []byte) ([]Record, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var records []Record
	if err := decoder.Decode(&records); err != nil {
		return nil, fmt.Errorf("a metadata record does not parse, and may be from a newer Kiesel: %w", err)
	}
	return records, nil
}

// Snapshot returns records that turn an empty image into this one.
func (m *Image) Snapshot() []Record {
	records := []Record{{ClusterID: m.ClusterID}, {NextProducerID: m.NextProducerID}}
	for _, member := range m.Members() {
		records = append(records, Record{Member: member})
	}
	for _, broker := range m.Brokers() {
		records = append(records, Record{Broker: broker})
	}
	for _, node := range slices.Sorted(maps.Keys(m.brokerConfigs)) {
		records = append(records, Record{BrokerConfig: &BrokerConfig{node, m.brokerConfigs[node]}})
	}
	for _, group := range m.ConfiguredGroups() {
		records = append(records, Record{GroupConfig: &GroupConfig{group, m.groupConfigs[group]}})
	}
	for _, id := range m.deleted {
		records = append(records, Record{DeleteTopic: &id})
	}
	for topic := range m.Topics() {
		records = append(records, Record{Topic: topic})
		for i, partition := range topic.Partitions {
			records = append(records, PartitionChange(topic.PartitionID(int32(i)), partition))
		}
	}
	return records
}
