package protocol

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Below this size, copying a batch is cheaper than one more entry in a vectored write.
const spliceBytes = 2048

// FetchResponse is a Fetch reply whose batches are written to the socket from
// where they lie, rather than copied into one buffer.
type FetchResponse struct {
	*kmsg.FetchResponse

	// kmsg encodes the marker in place of each partition's records.
	marker  []byte
	records [][]Batch
}

// SetRecords makes batches the records of partition. Call it in the order in
// which the partitions stand in the reply.
func (r *FetchResponse) SetRecords(partition *kmsg.FetchResponseTopicPartition, batches []Batch) {
	if len(batches) == 0 {
		partition.RecordBatches = []byte{} // librdkafka cannot parse null.
		return
	}
	if r.marker == nil {
		r.marker = binary.BigEndian.AppendUint64(r.marker, rand.Uint64())
		r.marker = binary.BigEndian.AppendUint64(r.marker, rand.Uint64())
	}
	partition.RecordBatches = r.marker
	r.records = append(r.records, batches)
}

// EncodeResponse returns the frame that answers a request, in pieces for one vectored write.
func EncodeResponse(correlationID int32, response kmsg.Response) net.Buffers {
	frame := make([]byte, 4, 512)
	frame = kbin.AppendInt32(frame, correlationID)
	// A client reads an ApiVersions reply before it knows which headers we speak.
	if response.IsFlexible() && response.Key() != kmsg.ApiVersions.Int16() {
		frame = append(frame, 0)
	}
	pieces := net.Buffers{response.AppendTo(frame)}
	if fetch, ok := response.(*FetchResponse); ok && len(fetch.records) > 0 {
		pieces = fetch.splice(pieces[0])
	}
	size := -4
	for _, piece := range pieces {
		size += len(piece)
	}
	binary.BigEndian.PutUint32(pieces[0], uint32(size))
	return pieces
}

// splice replaces each marker in encoded, and the length before it, with the real records.
func (r *FetchResponse) splice(encoded []byte) net.Buffers {
	var pieces net.Buffers
	var copied []byte
	for _, batches := range r.records {
		before, after, _ := bytes.Cut(encoded, r.marker)
		size := 0
		for _, batch := range batches {
			size += len(batch)
		}
		if r.IsFlexible() {
			copied = kbin.AppendUvarint(append(copied, before[:len(before)-1]...), uint32(size)+1)
		} else {
			copied = kbin.AppendInt32(append(copied, before[:len(before)-4]...), int32(size))
		}
		for _, batch := range batches {
			if len(batch) < spliceBytes {
				copied = append(copied, batch...)
				continue
			}
			if len(copied) > 0 {
				pieces, copied = append(pieces, copied), copied[len(copied):]
			}
			pieces = append(pieces, batch)
		}
		encoded = after
	}
	return append(pieces, append(copied, encoded...))
}
