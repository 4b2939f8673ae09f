package protocol

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Record is one record of a batch. A nil Value is a tombstone.
type Record struct {
	Offset    int64
	Timestamp int64 // Unix milliseconds, or NoTimestamp
	Key       []byte
	Value     []byte

	headers []byte // as encoded, with their count; nil for none
}

// Each calls visit for each record in order, until it returns false. The bytes of
// a record are valid only during the call. A batch that does not parse gives an error.
func (b Batch) Each(visit func(Record) bool) error {
	scratch := borrowBuffer()
	defer scratch.release()
	data, err := b.Codec().decompress(scratch, b[batchHeaderBytes:])
	if err != nil {
		return err
	}
	baseOffset, baseTimestamp := b.BaseOffset(), b.int64At(atBaseTimestamp)
	appendTime := b.HasLogAppendTime()
	for i := range b.Count() {
		var record Record
		var ok bool
		if data, ok = record.parse(data); !ok {
			return Errorf(kerr.InvalidRecord, "record %d of %d in the batch does not parse", i, b.Count())
		}
		record.Offset += baseOffset
		record.Timestamp += baseTimestamp
		if appendTime {
			record.Timestamp = b.MaxTimestamp()
		}
		if !visit(record) {
			return nil
		}
	}
	if len(data) > 0 {
		return Errorf(kerr.InvalidRecord, "the batch holds more than the %d records that it declares", b.Count())
	}
	return nil
}

// parse reads the record at the start of data, with its offset and timestamp as deltas.
func (r *Record) parse(data []byte) (rest []byte, ok bool) {
	size, n := kbin.Varint(data)
	if n <= 0 || size < 0 || int(size) > len(data)-n {
		return nil, false
	}
	body := kbin.Reader{Src: data[n : n+int(size)]}
	body.Int8() // attributes, unused
	r.Timestamp = body.Varlong()
	r.Offset = int64(body.Varint())
	r.Key = body.VarintBytes()
	r.Value = body.VarintBytes()
	r.headers = body.Src
	headers := body.Varint()
	for range headers {
		if body.VarintBytes() == nil {
			return nil, false // A header's key is never null.
		}
		body.VarintBytes()
	}
	return data[n+int(size):], headers >= 0 && body.Ok() && len(body.Src) == 0
}

// NewBatch returns a batch of the records at offsets from 0, from no producer.
func NewBatch(codec Codec, records ...Record) Batch {
	baseTimestamp := int64(NoTimestamp)
	if len(records) > 0 {
		baseTimestamp = records[0].Timestamp
	}
	builder := newBatchBuilder(plainHeader(), baseTimestamp)
	for _, record := range records {
		builder.addNext(record)
	}
	return builder.finish(codec)
}

func plainHeader() Batch {
	header := make(Batch, batchHeaderBytes)
	header[atMagic] = 2
	header.Place(0, -1)
	header.SetProducer(-1, -1, -1)
	return header
}

// batchBuilder encodes records under a copy of an existing header.
type batchBuilder struct {
	header       Batch
	records      []byte
	count        int32
	maxTimestamp int64
}

func newBatchBuilder(from Batch, baseTimestamp int64) *batchBuilder {
	header := slices.Clone(from[:batchHeaderBytes])
	header.putInt64(atBaseTimestamp, baseTimestamp)
	return &batchBuilder{header: header, maxTimestamp: NoTimestamp}
}

// addNext adds r at the offset after the previous record, where the batch then ends.
func (w *batchBuilder) addNext(r Record) {
	r.Offset = w.header.BaseOffset() + int64(w.count)
	w.header.putInt32(atLastOffsetDelta, w.count)
	w.add(r)
}

func (w *batchBuilder) add(r Record) {
	if r.headers == nil {
		r.headers = []byte{0}
	}
	deltas := append(make([]byte, 0, 1+2*binary.MaxVarintLen64), 0)
	deltas = kbin.AppendVarlong(deltas, r.Timestamp-w.header.int64At(atBaseTimestamp))
	deltas = kbin.AppendVarint(deltas, int32(r.Offset-w.header.BaseOffset()))
	size := len(deltas) + encodedLen(r.Key) + encodedLen(r.Value) + len(r.headers)

	w.records = append(kbin.AppendVarint(w.records, int32(size)), deltas...)
	w.records = kbin.AppendVarintBytes(w.records, r.Key)
	w.records = kbin.AppendVarintBytes(w.records, r.Value)
	w.records = append(w.records, r.headers...)
	w.count++
	w.maxTimestamp = max(w.maxTimestamp, r.Timestamp)
}

func encodedLen(field []byte) int { return kbin.VarintLen(int32(len(field))) + len(field) }

func (w *batchBuilder) finish(codec Codec) Batch {
	if w.count == 0 {
		codec = CodecNone
	} else {
		w.header.putInt64(atMaxTimestamp, w.maxTimestamp)
	}
	w.header.putInt32(atRecordCount, w.count)
	w.header.setAttribute(codecMask, int16(codec))
	batch := Batch(codec.compress(w.header, w.records))
	batch.seal()
	return batch
}
