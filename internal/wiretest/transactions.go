package wiretest

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Transactor makes the requests of a transactional producer.
type Transactor struct {
	Name string // its transactional id
	protocol.Producer
}

// Init returns a request that claims a transactional id for a new producer.
func Init(name string, timeoutMillis int32) *kmsg.InitProducerIDRequest {
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.TransactionTimeoutMillis = &name, timeoutMillis
	return req
}

// Add returns a request, up to v3, that adds partitions to the transaction.
func (p Transactor) Add(topic string, partitions ...int32) *kmsg.AddPartitionsToTxnRequest {
	return &kmsg.AddPartitionsToTxnRequest{
		TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: topic, Partitions: partitions}},
	}
}

// Produce returns a request that writes the values to partition 0 in the transaction.
func (p Transactor) Produce(topic string, sequence int32, values ...string) *kmsg.ProduceRequest {
	batch := Batch(values...)
	batch.SetTransaction(p.Producer)
	batch.SetProducer(p.ID, p.Epoch, sequence)
	req := Produce(topic, batch)
	req.TransactionID = &p.Name
	return req
}

// Commit returns a request, up to v5, that commits a group's offset in partition 0 in the transaction.
func (p Transactor) Commit(group, topic string, offset int64) *kmsg.TxnOffsetCommitRequest {
	return &kmsg.TxnOffsetCommitRequest{
		TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Group: group, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}
}

// End returns a request that commits or aborts the transaction.
func (p Transactor) End(commit bool) *kmsg.EndTxnRequest {
	return &kmsg.EndTxnRequest{TransactionalID: p.Name, ProducerID: p.ID, ProducerEpoch: p.Epoch, Commit: commit}
}
