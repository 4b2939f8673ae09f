package protocol

import (
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A reply lists at most this many of a batch's bad records.
const maxRecordErrors = 1000

// Rules is what a topic asks of the batches that are produced to it.
type Rules struct {
	MaxBytes   int
	RequireKey bool

	// Recompress makes Codec, rather than the producer's, the codec of stored batches.
	Recompress bool
	Codec      Codec

	// LogAppendTime replaces the producer's timestamps. Without it they must
	// lie within the two distances from the broker's time.
	LogAppendTime                   bool
	MaxBeforeMillis, MaxAfterMillis int64
}

// RecordErrors refuses a batch because of single records in it.
type RecordErrors struct {
	Records []kmsg.ProduceResponseTopicPartitionErrorRecord
	code    *kerr.Error
}

func (e *RecordErrors) Error() string {
	return "the batch was refused for its records; the first: " + *e.Records[0].ErrorMessage
}

func (e *RecordErrors) Unwrap() error { return e.code }

// Admit checks one partition's records from a Produce request of the given
// version, and returns the batch to store. It may change data, and return a part of it.
func Admit(data []byte, version int16, rules Rules, now time.Time) (Batch, error) {
	first, rest, err := cutEntry(data)
	if err != nil {
		return nil, err
	}
	if first == nil {
		return nil, Errorf(kerr.InvalidRecord, "the partition's data holds no whole record batch")
	}
	batch := Batch(first)
	switch {
	case first[atMagic] == 2:
		err = batch.checkHeader(rest, version, rules.MaxBytes)
	case version >= 3:
		err = Errorf(kerr.InvalidRecord, "Produce v%d takes only batches of magic 2", version)
	default:
		batch, err = convertMessageSet(data, rules.MaxBytes)
	}
	if err != nil {
		return nil, err
	}
	return rules.apply(batch, now.UnixMilli())
}

// cutEntry splits the first batch or old message from data. An incomplete one
// is no error: Kafka ignores such a tail.
func cutEntry(data []byte) (entry, rest []byte, err error) {
	if len(data) < logOverheadBytes {
		return nil, nil, nil
	}
	size := int(Batch(data).int32At(atLength))
	switch {
	case size < minMessageBytes:
		return nil, nil, Errorf(kerr.CorruptMessage, "a batch of %d bytes is smaller than any header", size)
	case len(data) > atMagic && data[atMagic] > 2:
		return nil, nil, Errorf(kerr.CorruptMessage, "the batch has the unknown magic %d", int8(data[atMagic]))
	case size > len(data)-logOverheadBytes:
		return nil, nil, nil
	}
	return data[:logOverheadBytes+size], data[logOverheadBytes+size:], nil
}

// checkHeader tests in Kafka's order, because that decides the code for a batch with two faults.
func (b Batch) checkHeader(rest []byte, version int16, maxBytes int) error {
	second, _, err := cutEntry(rest)
	switch {
	case err != nil:
		return err
	case len(b) < batchHeaderBytes:
		return Errorf(kerr.CorruptMessage, "a batch of %d bytes is smaller than its header", len(b))
	case b.Codec() == CodecZstd && version < 7:
		return Errorf(kerr.UnsupportedCompressionType, "zstd needs Produce v7 or later")
	case second != nil:
		return Errorf(kerr.InvalidRecord, "a Produce holds exactly one batch for each partition")
	case b.BaseOffset() != 0:
		return Errorf(kerr.InvalidRecord, "the batch has the base offset %d instead of 0", b.BaseOffset())
	case len(b) > maxBytes:
		return tooLarge(len(b), maxBytes)
	case !b.intact():
		return Errorf(kerr.CorruptMessage, "the batch does not match its checksum")
	case b.Count() <= 0 || int64(b.Count()) != b.LastOffset()+1:
		return Errorf(kerr.InvalidRecord, "the batch declares %d records at offsets 0 to %d", b.Count(), b.LastOffset())
	case b.IsControl():
		return Errorf(kerr.InvalidRecord, "clients may not write control records")
	case b.ProducerID() >= 0 && b.BaseSequence() < 0:
		return Errorf(kerr.InvalidRecord, "producer %d sent the sequence %d", b.ProducerID(), b.BaseSequence())
	}
	return nil
}

func tooLarge(size, maxBytes int) error {
	return Errorf(kerr.MessageTooLarge, "the batch of %d bytes is over max.message.bytes (%d)", size, maxBytes)
}

// apply checks every record, and makes the header tell the truth about them.
func (r Rules) apply(batch Batch, now int64) (Batch, error) {
	if batch.HasLogAppendTime() && !r.LogAppendTime {
		batch.setAttribute(logAppendTimeBit, 0) // The topic decides whose time a record has.
		batch.seal()
	}
	var refused RecordErrors
	var index int32
	maxTimestamp, numbered := int64(NoTimestamp), true
	err := batch.Each(func(record Record) bool {
		if code, why := r.refuse(batch, record, now); code != nil {
			refused.add(index, code, why)
		}
		maxTimestamp = max(maxTimestamp, record.Timestamp)
		numbered = numbered && record.Offset == int64(index)
		index++
		return true
	})
	if err != nil {
		return nil, err
	}
	if refused.code != nil {
		return nil, &RecordErrors{refused.Records, refused.code}
	}

	codec := batch.Codec()
	if r.Recompress {
		codec = r.Codec
	}
	if !numbered || codec != batch.Codec() {
		if batch, err = batch.renumber(codec); err != nil {
			return nil, err
		}
		if len(batch) > r.MaxBytes {
			return nil, tooLarge(len(batch), r.MaxBytes)
		}
	}
	if r.LogAppendTime {
		maxTimestamp = now
		batch.setAttribute(logAppendTimeBit, logAppendTimeBit)
	}
	// Only compaction may set a delete horizon.
	if r.LogAppendTime || maxTimestamp != batch.MaxTimestamp() || batch.has(deleteHorizonBit) {
		batch.setAttribute(deleteHorizonBit, 0)
		batch.putInt64(atMaxTimestamp, maxTimestamp)
		batch.seal()
	}
	return batch, nil
}

func (r Rules) refuse(batch Batch, record Record, now int64) (code *kerr.Error, why string) {
	switch {
	case r.RequireKey && record.Key == nil:
		return kerr.InvalidRecord, "a compacted topic cannot accept a record without a key"
	case !r.LogAppendTime && record.Timestamp != NoTimestamp &&
		(now-record.Timestamp > r.MaxBeforeMillis || record.Timestamp-now > r.MaxAfterMillis):
		return kerr.InvalidTimestamp, fmt.Sprintf("the timestamp %d is further from the broker's time %d than "+
			"message.timestamp.before.max.ms or message.timestamp.after.max.ms allows", record.Timestamp, now)
	case batch.HasLogAppendTime():
		return kerr.InvalidTimestamp, "a producer may not set the timestamp type to LogAppendTime"
	}
	return nil, ""
}

func (e *RecordErrors) add(index int32, code *kerr.Error, why string) {
	if e.code != kerr.InvalidTimestamp {
		e.code = code
	}
	if len(e.Records) < maxRecordErrors {
		e.Records = append(e.Records, kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: index, ErrorMessage: &why})
	}
}

// renumber returns a copy whose records have consecutive offsets.
func (b Batch) renumber(codec Codec) (Batch, error) {
	builder := newBatchBuilder(b, b.int64At(atBaseTimestamp))
	err := b.Each(func(record Record) bool {
		builder.addNext(record)
		return true
	})
	return builder.finish(codec), err
}
