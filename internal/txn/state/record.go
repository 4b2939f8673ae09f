package state

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Transaction is all that is stored about a transactional id.
type Transaction struct {
	ID            string
	Producer      protocol.Producer
	State         kmsg.TransactionState
	TimeoutMillis int32
	Partitions    []Partition // in order
	Started       int64       // in calendar milliseconds, or -1
	Updated       int64

	// Version is 2 if its end raised the epoch.
	Version int16

	// When the epochs run out, NextID is the producer id that follows the markers, and PreviousID the one before.
	PreviousID, NextID int64

	// LastEpoch is the epoch with which its producer may ask for the current one, having missed the reply.
	LastEpoch int16
}

// Partition is one that a transaction writes to.
type Partition struct {
	Topic string
	Index int32
}

func comparePartitions(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}

func (t *Transaction) has(p Partition) bool {
	_, found := slices.BinarySearchFunc(t.Partitions, p, comparePartitions)
	return found
}

// Topics returns the partitions by topic.
func (t *Transaction) Topics() (topics []kmsg.TxnMetadataValueTopic) {
	for _, p := range t.Partitions {
		if len(topics) == 0 || topics[len(topics)-1].Topic != p.Topic {
			topics = append(topics, kmsg.TxnMetadataValueTopic{Topic: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}

// Kafka keeps the last epoch in memory, and fences a producer that retries across
// a failover. Here it is a tag of our own, which Kafka's readers skip.
const lastEpochTag = 0x4b49

func key(id string) []byte { return (&kmsg.TxnMetadataKey{TransactionalID: id}).AppendTo(nil) }

func (t *Transaction) encode() protocol.Record {
	value := kmsg.TxnMetadataValue{
		Version: 1, ProducerID: t.Producer.ID, ProducerEpoch: t.Producer.Epoch, TimeoutMillis: t.TimeoutMillis,
		State: t.State, Topics: t.Topics(), LastUpdateTimestamp: t.Updated, StartTimestamp: t.Started,
		PreviousProducerID: t.PreviousID, NextProducerID: t.NextID, NextProducerEpoch: -1, ClientTransactionVersion: t.Version,
	}
	if value.Topics == nil && t.State != kmsg.TransactionStateEmpty {
		value.Topics = []kmsg.TxnMetadataValueTopic{} // Kafka has the null only in that state.
	}
	if t.LastEpoch >= 0 {
		value.UnknownTags.Set(lastEpochTag, kbin.AppendInt16(nil, t.LastEpoch))
	}
	return protocol.Record{Key: key(t.ID), Value: value.AppendTo(nil)}
}

// decode returns a nil transaction for a deletion.
func decode(record protocol.Record) (id string, t *Transaction, err error) {
	var k kmsg.TxnMetadataKey
	if err := k.ReadFrom(record.Key); err != nil || k.Version != 0 {
		return "", nil, fmt.Errorf("the key %x is not that of a transaction", record.Key)
	}
	if record.Value == nil {
		return k.TransactionalID, nil, nil
	}
	var v kmsg.TxnMetadataValue
	if err := v.ReadFrom(record.Value); err != nil {
		return "", nil, fmt.Errorf("the transaction %q does not parse: %w", k.TransactionalID, err)
	}
	t = &Transaction{
		ID: k.TransactionalID, Producer: protocol.Producer{ID: v.ProducerID, Epoch: v.ProducerEpoch}, State: v.State,
		TimeoutMillis: v.TimeoutMillis, Started: v.StartTimestamp, Updated: v.LastUpdateTimestamp,
		Version: v.ClientTransactionVersion, PreviousID: v.PreviousProducerID, NextID: v.NextProducerID, LastEpoch: -1,
	}
	for _, topic := range v.Topics {
		for _, index := range topic.Partitions {
			t.Partitions = append(t.Partitions, Partition{topic.Topic, index})
		}
	}
	v.UnknownTags.Each(func(tag uint32, value []byte) {
		if tag == lastEpochTag {
			t.LastEpoch = (&kbin.Reader{Src: value}).Int16()
		}
	})
	return t.ID, t, nil
}
