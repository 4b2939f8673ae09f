package protocol

import "github.com/twmb/franz-go/pkg/kbin"

// Producer is an idempotent or transactional producer in one of its epochs.
type Producer struct {
	ID    int64
	Epoch int16
}

// Marker ends a producer's transaction in one partition.
type Marker struct {
	Commit           bool
	CoordinatorEpoch int32
}

// The types in a control record's key.
const (
	abortMarker  = 0
	commitMarker = 1
)

// Producer returns the producer that the batch is from.
func (b Batch) Producer() Producer { return Producer{b.ProducerID(), b.ProducerEpoch()} }

// SetTransaction makes the batch part of a producer's transaction, with the sequence -1 of the broker's own writes.
func (b Batch) SetTransaction(p Producer) {
	b.setAttribute(transactionalBit, transactionalBit)
	b.SetProducer(p.ID, p.Epoch, -1)
}

// NewMarker returns the control batch that holds a marker.
func NewMarker(p Producer, m Marker, timestamp int64) Batch {
	kind := int16(abortMarker)
	if m.Commit {
		kind = commitMarker
	}
	const version = 0
	batch := NewBatch(CodecNone, Record{
		Timestamp: timestamp,
		Key:       kbin.AppendInt16(kbin.AppendInt16(nil, version), kind),
		Value:     kbin.AppendInt32(kbin.AppendInt16(nil, version), m.CoordinatorEpoch),
	})
	batch.setAttribute(controlBit, controlBit)
	batch.SetTransaction(p)
	return batch
}

// Marker returns the marker of a control batch. There is none in one that compaction has emptied.
func (b Batch) Marker() (m Marker, ok bool) {
	if b.IsControl() {
		_ = b.Each(func(r Record) bool { // The broker wrote it, and one that does not parse is no marker.
			key, value := kbin.Reader{Src: r.Key}, kbin.Reader{Src: r.Value}
			key.Int16()
			value.Int16()
			m = Marker{Commit: key.Int16() == commitMarker, CoordinatorEpoch: value.Int32()}
			ok = key.Ok() && value.Ok()
			return false
		})
	}
	return m, ok
}
