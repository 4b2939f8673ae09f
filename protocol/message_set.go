package protocol

import (
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/pierrec/lz4/v4"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
)

// Before Kafka 0.11, records travelled as a set of messages of magic 0 or 1.
// The log holds only batches, so these are converted on the way in and out.

const (
	// Checksum, magic, attributes and the lengths of key and value.
	minMessageBytes = 14
	atMessageCRC    = logOverheadBytes
)

type message struct {
	Record
	magic int8
	codec Codec
}

func parseMessage(entry []byte) (message, error) {
	if crc32.ChecksumIEEE(entry[atMagic:]) != binary.BigEndian.Uint32(entry[atMessageCRC:]) {
		return message{}, Errorf(kerr.CorruptMessage, "a message does not match its checksum")
	}
	r := kbin.Reader{Src: entry[atMagic:]}
	m := message{magic: r.Int8(), codec: Codec(r.Int8() & codecMask)}
	m.Timestamp = NoTimestamp
	if m.magic == 1 {
		m.Timestamp = r.Int64()
	}
	m.Key, m.Value = r.NullableBytes(), r.NullableBytes()
	switch {
	case m.magic > 1 || !r.Ok():
		return message{}, Errorf(kerr.CorruptMessage, "a message does not parse")
	case m.codec == CodecZstd:
		return message{}, Errorf(kerr.UnsupportedCompressionType, "zstd needs batches of magic 2")
	}
	return m, nil
}

// eachMessage calls visit for each whole message in a set.
func eachMessage(set []byte, maxBytes int, visit func(message) error) error {
	for {
		entry, rest, err := cutEntry(set)
		if err != nil || entry == nil {
			return err
		}
		if len(entry) > maxBytes {
			return tooLarge(len(entry), maxBytes)
		}
		m, err := parseMessage(entry)
		if err != nil {
			return err
		}
		if err := visit(m); err != nil {
			return err
		}
		set = rest
	}
}

// convertMessageSet returns one batch of all the messages in set, with the codec that they came in.
func convertMessageSet(set []byte, maxBytes int) (Batch, error) {
	var builder *batchBuilder
	add := func(m message) error {
		if m.codec != CodecNone {
			return Errorf(kerr.InvalidRecord, "a compressed message holds another compressed message")
		}
		if builder == nil {
			builder = newBatchBuilder(plainHeader(), m.Timestamp)
		}
		if builder.addNext(m.Record); len(builder.records) > maxDecompressedBytes {
			return Errorf(kerr.MessageTooLarge, "the message set is too large: %v", errTooLarge)
		}
		return nil
	}
	codec := CodecNone
	err := eachMessage(set, maxBytes, func(m message) error {
		if m.codec == CodecNone {
			return add(m)
		}
		codec = m.codec
		return m.eachInner(add)
	})
	if err != nil {
		return nil, err
	}
	if builder == nil {
		return nil, Errorf(kerr.InvalidRecord, "a compressed message holds no messages")
	}
	batch := builder.finish(codec)
	if len(batch) > maxBytes {
		return nil, tooLarge(len(batch), maxBytes)
	}
	return batch, nil
}

func (m message) eachInner(visit func(message) error) error {
	if m.codec == CodecLZ4 && m.magic == 0 {
		m.Value = mendLZ4Header(m.Value)
	}
	scratch := borrowBuffer()
	defer scratch.release()
	inner, err := m.codec.decompress(scratch, m.Value)
	if err != nil {
		return err
	}
	return eachMessage(inner, len(inner), visit)
}

// mendLZ4Header corrects the header checksum, which Kafka 0.8 and 0.9 computed
// over the wrong bytes. It is one byte, and lz4 exports only a way to test it.
func mendLZ4Header(frame []byte) []byte {
	const flagsAt, contentSizeFlag = 4, 0x08
	checksumAt := 6
	if len(frame) > flagsAt && frame[flagsAt]&contentSizeFlag != 0 {
		checksumAt += 8
	}
	if len(frame) <= checksumAt {
		return frame
	}
	frame = slices.Clone(frame)
	for range 256 {
		if valid, _ := lz4.ValidFrameHeader(frame[:checksumAt+1]); valid {
			break
		}
		frame[checksumAt]++
	}
	return frame
}

// MessageSet converts the records from offset on into uncompressed messages of
// magic 0 or 1. It stops after the message that reaches maxBytes. Headers and
// transaction markers have no form there, and are left out.
func MessageSet(batches []Batch, magic int8, offset int64, maxBytes int) ([]byte, error) {
	set := []byte{}
	for _, batch := range batches {
		if batch.Codec() == CodecZstd {
			return nil, Errorf(kerr.UnsupportedCompressionType, "zstd needs Fetch v10 or later")
		}
		if batch.IsControl() {
			continue
		}
		err := batch.Each(func(record Record) bool {
			if len(set) > 0 && len(set) >= maxBytes {
				return false
			}
			if record.Offset >= offset {
				set = appendMessage(set, magic, record, batch.HasLogAppendTime())
			}
			return true
		})
		if err != nil {
			return nil, err
		}
	}
	return set, nil
}

func appendMessage(set []byte, magic int8, record Record, logAppendTime bool) []byte {
	start := len(set)
	set = kbin.AppendInt64(set, record.Offset)
	set = kbin.AppendInt64(set, 0) // length and checksum, filled in below
	set = append(set, byte(magic), 0)
	if magic == 1 {
		if logAppendTime {
			set[len(set)-1] = logAppendTimeBit
		}
		set = kbin.AppendInt64(set, record.Timestamp)
	}
	set = kbin.AppendNullableBytes(kbin.AppendNullableBytes(set, record.Key), record.Value)
	entry := set[start:]
	binary.BigEndian.PutUint32(entry[atLength:], uint32(len(entry)-logOverheadBytes))
	binary.BigEndian.PutUint32(entry[atMessageCRC:], crc32.ChecksumIEEE(entry[atMagic:]))
	return set
}
