package soak

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/history"
)

// newSend returns a send to any partition, of a value that no other has.
func newSend(producer string, count *int) history.Send {
	*count++
	all := partitions()
	return history.Send{Producer: producer, Record: history.Record{Partition: all[rand.N(len(all))], Value: fmt.Sprint(producer, "/", *count)}}
}

// idempotentProducers keep several batches in flight, and retry each until it is acknowledged.
func idempotentProducers(r *run) {
	for _, name := range []string{"producer-a", "producer-b"} {
		var count int
		served := map[history.Partition]bool{} // Progress takes all partitions, so that a stuck one is a stall.
		r.spawn(name, 40*time.Millisecond, func(client *kgo.Client, progress func()) {
			send := newSend(name, &count)
			settle := r.Send(send)
			record := &kgo.Record{Topic: send.Partition.Topic, Partition: send.Partition.Index, Value: []byte(send.Value)}
			client.Produce(context.Background(), record, func(record *kgo.Record, err error) {
				if err != nil {
					return // An earlier try may have been stored.
				}
				settle(history.Succeeded, record.Offset)
				if served[send.Partition] = true; len(served) == len(partitions()) {
					clear(served)
					progress()
				}
			})
		})
	}
}

// oneShotProducer never retries, so it alone can learn that a send has failed for certain.
func oneShotProducer(r *run) {
	const name = "one-shot"
	var count int
	r.spawn(name, 80*time.Millisecond, func(client *kgo.Client, progress func()) {
		send, image := newSend(name, &count), r.cluster.image()
		if image == nil {
			return
		}
		topic := image.Topic(send.Partition.Topic)
		request := kmsg.NewPtrProduceRequest()
		request.Topics = []kmsg.ProduceRequestTopic{{Topic: topic.Name, TopicID: topic.ID, Partitions: []kmsg.ProduceRequestTopicPartition{
			{Partition: send.Partition.Index, Records: batchOf(send.Value)},
		}}}
		settle := r.Send(send)
		response, err := request.RequestWith(r.ctx, client.Broker(int(topic.Partition(send.Partition.Index).Leader)))
		if err != nil {
			return
		}
		switch reply := response.Topics[0].Partitions[0]; {
		case reply.ErrorCode == 0:
			settle(history.Succeeded, reply.BaseOffset)
			progress()
		case isDefinite(kerr.ErrorForCode(reply.ErrorCode)):
			settle(history.Failed, -1)
		}
	})
}

// isDefinite reports whether an error says that nothing was written. Kafka may give any other retriable one after the append.
func isDefinite(err error) bool {
	return errors.Is(err, kerr.NotEnoughReplicas) || !kerr.IsRetriable(err) && !errors.Is(err, kerr.UnknownServerError)
}

func batchOf(value string) []byte {
	record := kmsg.Record{Value: []byte(value)}
	record.Length = int32(len(record.AppendTo(nil)) - 1)
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Magic: 2, PartitionLeaderEpoch: -1, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		FirstTimestamp: now, MaxTimestamp: now, NumRecords: 1, Records: record.AppendTo(nil),
	}
	const lengthEnd, checksumEnd = 12, 21 // Each covers what follows it.
	raw := batch.AppendTo(nil)
	batch.Length, batch.CRC = int32(len(raw)-lengthEnd), int32(crc32.Checksum(raw[checksumEnd:], crc32.MakeTable(crc32.Castagnoli)))
	return batch.AppendTo(nil)
}
