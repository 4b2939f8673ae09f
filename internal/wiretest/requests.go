package wiretest

import (
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Batch returns an uncompressed batch of the values, stamped with the present time.
func Batch(values ...string) protocol.Batch {
	records := make([]protocol.Record, len(values))
	for i, value := range values {
		records[i] = protocol.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)}
	}
	return protocol.NewBatch(protocol.CodecNone, records...)
}

// Idempotent returns [Batch] as a producer with an id sends it.
func Idempotent(id int64, epoch int16, sequence int32, values ...string) protocol.Batch {
	batch := Batch(values...)
	batch.SetProducer(id, epoch, sequence)
	return batch
}

// Edit returns a batch whose header has been changed, with a checksum that matches.
func Edit(batch protocol.Batch, edit func(*kmsg.RecordBatch)) protocol.Batch {
	var decoded kmsg.RecordBatch
	if err := decoded.ReadFrom(batch); err != nil {
		panic(err)
	}
	edit(&decoded)
	const atLength, atCRC, afterCRC = 8, 17, 21
	edited := decoded.AppendTo(nil)
	binary.BigEndian.PutUint32(edited[atLength:], uint32(len(edited)-atLength-4))
	binary.BigEndian.PutUint32(edited[atCRC:], crc32.Checksum(edited[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
	return edited
}

// Batches splits the records of a Fetch reply.
func Batches(records []byte) []protocol.Batch {
	var batches []protocol.Batch
	for len(records) >= 12 {
		size := 12 + int(binary.BigEndian.Uint32(records[8:]))
		if size > len(records) {
			break // Kafka cuts the last batch at the limit.
		}
		batches, records = append(batches, records[:size]), records[size:]
	}
	return batches
}

// Values returns the value of each record of a Fetch reply.
func Values(records []byte) []string {
	var values []string
	for _, batch := range Batches(records) {
		if err := batch.Each(func(r protocol.Record) bool { values = append(values, string(r.Value)); return true }); err != nil {
			panic(err)
		}
	}
	return values
}

// Produce returns a request with acks=all that sends each of records to the next partition, from 0.
func Produce(topic string, records ...[]byte) *kmsg.ProduceRequest {
	req := kmsg.NewPtrProduceRequest()
	req.Acks, req.Topics = -1, []kmsg.ProduceRequestTopic{{Topic: topic}}
	for i, data := range records {
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: int32(i), Records: data})
	}
	return req
}

// Fetch returns a request that does not wait, for the partitions from 0 on at each of the offsets.
func Fetch(topic string, offsets ...int64) *kmsg.FetchRequest {
	req := kmsg.NewPtrFetchRequest()
	req.MinBytes, req.Topics = 1, []kmsg.FetchRequestTopic{{Topic: topic}}
	for i, offset := range offsets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = int32(i), offset, 1<<20
		req.Topics[0].Partitions = append(req.Topics[0].Partitions, p)
	}
	return req
}

// ListOffsets returns a request for a timestamp in partition 0.
func ListOffsets(topic string, timestamp int64) *kmsg.ListOffsetsRequest {
	req, p := kmsg.NewPtrListOffsetsRequest(), kmsg.NewListOffsetsRequestTopicPartition()
	p.Timestamp = timestamp
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{p}}}
	return req
}

// Metadata returns a request for the topics, which from v4 does not create them.
func Metadata(topics ...string) *kmsg.MetadataRequest {
	req := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return req
}

// CreateTopic returns a request for a topic with the default replicas. The configs are names and values in turn.
func CreateTopic(name string, partitions int32, configs ...string) *kmsg.CreateTopicsRequest {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	for i := 0; i < len(configs); i += 2 {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: configs[i], Value: &configs[i+1]})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, topic)
	return req
}

// DeleteRecords returns a request that deletes partition 0 up to offset.
func DeleteRecords(topic string, offset int64) *kmsg.DeleteRecordsRequest {
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	return req
}
