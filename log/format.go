package log

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/kiesel-mq/kiesel/protocol"
)

// formatVersion rises only for a change that an older program would misread.
const formatVersion = 1

// kind is the first byte of a key. For a partition's keys, the topic id and the
// partition index follow, then a suffix, all big-endian so that they sort.
type kind byte

const (
	kindAborted  kind = 'a' // marker's offset → producer id, first offset, offset below which all had ended
	kindEpoch    kind = 'e' // start offset → leader epoch
	kindGarbage  kind = 'g' // one key: bytes deleted and not yet reclaimed
	kindIndex    kind = 'i' // last offset → indexEntry
	kindProducer kind = 'p' // producer id, last offset → producerEntry
	kindRecords  kind = 'r' // last offset → the batch, as on the wire
	kindState    kind = 's' // no suffix → state
	kindVersion  kind = 'v' // one key: formatVersion
)

const (
	prefixBytes = 1 + len(protocol.ID{}) + 4
	maxKeyBytes = prefixBytes + 2*8

	// afterAll is a suffix above every offset and producer id, because suffixes sort unsigned.
	afterAll = -1

	batchHeaderBytes = 61

	// noLimit is an offset that no log reaches.
	noLimit = math.MaxInt64
)

var (
	errMalformed = errors.New("a stored value is malformed")
	errUnpaired  = errors.New("the index and the batches disagree")
)

// only returns the key of a kind that has just one.
func (k kind) only() []byte { return []byte{byte(k)} }

func (k kind) key(id protocol.PartitionID, suffix ...int64) []byte {
	return k.appendKey(make([]byte, 0, maxKeyBytes), id, suffix...)
}

func (k kind) appendKey(key []byte, id protocol.PartitionID, suffix ...int64) []byte {
	key = append(append(key, byte(k)), id.Topic[:]...)
	key = binary.BigEndian.AppendUint32(key, uint32(id.Index))
	for _, n := range suffix {
		key = binary.BigEndian.AppendUint64(key, uint64(n))
	}
	return key
}

func partitionOf(key []byte) protocol.PartitionID {
	return protocol.PartitionID{
		Topic: protocol.ID(key[1:]),
		Index: int32(binary.BigEndian.Uint32(key[prefixBytes-4:])),
	}
}

// suffixOf returns the nth number after the prefix of a key, counting from 0.
func suffixOf(key []byte, n int) int64 {
	return int64(binary.BigEndian.Uint64(key[prefixBytes+8*n:]))
}

// Every value but a batch is a row of varints. A reader ignores those beyond
// the ones that it knows, so a row can grow without a new format version.

func appendRow(row []byte, fields ...int64) []byte {
	for _, field := range fields {
		row = binary.AppendVarint(row, field)
	}
	return row
}

// parseRow reads a row into the fields. A nil among them is a place where the row may end.
func parseRow(row []byte, fields ...*int64) error {
	for _, field := range fields {
		if field == nil && len(row) == 0 {
			return nil
		}
		if field == nil {
			continue
		}
		value, n := binary.Varint(row)
		if n <= 0 {
			return errMalformed
		}
		*field, row = value, row[n:]
	}
	return nil
}
