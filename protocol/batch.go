package protocol

import (
	"encoding/binary"
	"hash/crc32"
	"math"
)

// Batch is one record batch of magic 2, exactly as it travels. Its methods
// expect at least a whole header, which [Admit] and [NewBatch] guarantee.
type Batch []byte

// Where the header's fields begin.
const (
	atBaseOffset      = 0
	atLength          = 8
	atLeaderEpoch     = 12
	atMagic           = 16
	atCRC             = 17
	atAttributes      = 21
	atLastOffsetDelta = 23
	atBaseTimestamp   = 27
	atMaxTimestamp    = 35
	atProducerID      = 43
	atProducerEpoch   = 51
	atBaseSequence    = 53
	atRecordCount     = 57
	batchHeaderBytes  = 61

	// The offset and length, which every format has and the length leaves out.
	logOverheadBytes = 12
)

// Bits of the attributes field.
const (
	codecMask        = 0x07
	logAppendTimeBit = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
	deleteHorizonBit = 0x40
)

// NoTimestamp is the timestamp of a record that has none.
const NoTimestamp = -1

func (b Batch) int16At(at int) int16 { return int16(binary.BigEndian.Uint16(b[at:])) }
func (b Batch) int32At(at int) int32 { return int32(binary.BigEndian.Uint32(b[at:])) }
func (b Batch) int64At(at int) int64 { return int64(binary.BigEndian.Uint64(b[at:])) }

func (b Batch) putInt16(at int, v int16) { binary.BigEndian.PutUint16(b[at:], uint16(v)) }
func (b Batch) putInt32(at int, v int32) { binary.BigEndian.PutUint32(b[at:], uint32(v)) }
func (b Batch) putInt64(at int, v int64) { binary.BigEndian.PutUint64(b[at:], uint64(v)) }

func (b Batch) has(bit int16) bool { return b.int16At(atAttributes)&bit != 0 }

func (b Batch) setAttribute(mask, value int16) {
	b.putInt16(atAttributes, b.int16At(atAttributes)&^mask|value)
}

// BaseOffset returns the first offset that the batch covers.
func (b Batch) BaseOffset() int64 { return b.int64At(atBaseOffset) }

// LastOffset returns the last offset that the batch covers. Compaction may have removed its record.
func (b Batch) LastOffset() int64 { return b.BaseOffset() + int64(b.int32At(atLastOffsetDelta)) }

// LeaderEpoch returns the epoch of the leader that appended the batch.
func (b Batch) LeaderEpoch() int32 { return b.int32At(atLeaderEpoch) }

// MaxTimestamp returns the largest timestamp of its records, in Unix milliseconds.
func (b Batch) MaxTimestamp() int64 { return b.int64At(atMaxTimestamp) }

// HasLogAppendTime reports whether the broker, not the producer, set the timestamps.
func (b Batch) HasLogAppendTime() bool { return b.has(logAppendTimeBit) }

// Codec returns how its records are compressed.
func (b Batch) Codec() Codec { return Codec(b.int16At(atAttributes) & codecMask) }

// Count returns the number of records.
func (b Batch) Count() int32 { return b.int32At(atRecordCount) }

// ProducerID returns the id of an idempotent producer, or a negative number.
func (b Batch) ProducerID() int64 { return b.int64At(atProducerID) }

// ProducerEpoch returns the epoch of an idempotent producer.
func (b Batch) ProducerEpoch() int16 { return b.int16At(atProducerEpoch) }

// BaseSequence returns the producer's number for the first record.
func (b Batch) BaseSequence() int32 { return b.int32At(atBaseSequence) }

// LastSequence returns the producer's number for the last record. Sequences wrap to 0.
func (b Batch) LastSequence() int32 {
	if b.BaseSequence() < 0 {
		return -1
	}
	return (b.BaseSequence() + b.int32At(atLastOffsetDelta)) & math.MaxInt32
}

// IsTransactional reports whether the batch belongs to a transaction.
func (b Batch) IsTransactional() bool { return b.has(transactionalBit) }

// IsControl reports whether the batch is a transaction marker rather than data.
func (b Batch) IsControl() bool { return b.has(controlBit) }

// Place gives the batch its position in a log. Both fields lie outside the checksum.
func (b Batch) Place(baseOffset int64, leaderEpoch int32) {
	b.putInt64(atBaseOffset, baseOffset)
	b.putInt32(atLeaderEpoch, leaderEpoch)
}

// SetProducer marks the batch as the work of an idempotent producer.
func (b Batch) SetProducer(id int64, epoch int16, baseSequence int32) {
	b.putInt64(atProducerID, id)
	b.putInt16(atProducerEpoch, epoch)
	b.putInt32(atBaseSequence, baseSequence)
	b.seal()
}

func (b Batch) checksum() int32 {
	return int32(crc32.Checksum(b[atAttributes:], crc32.MakeTable(crc32.Castagnoli)))
}

func (b Batch) intact() bool { return b.checksum() == b.int32At(atCRC) }

// seal makes the length and checksum match the rest.
func (b Batch) seal() {
	b.putInt32(atLength, int32(len(b)-logOverheadBytes))
	b.putInt32(atCRC, b.checksum())
}
