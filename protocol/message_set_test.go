package protocol

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func sealMessage(entry []byte) {
	binary.BigEndian.PutUint32(entry[8:], uint32(len(entry)-12))
	binary.BigEndian.PutUint32(entry[12:], crc32.ChecksumIEEE(entry[16:]))
}

func oldMessage(magic, attributes int8, r Record) []byte {
	entry := (&kmsg.MessageV0{Offset: r.Offset, Attributes: attributes, Key: r.Key, Value: r.Value}).AppendTo(nil)
	if magic == 1 {
		entry = (&kmsg.MessageV1{
			Offset: r.Offset, Magic: 1, Attributes: attributes, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value,
		}).AppendTo(nil)
	}
	sealMessage(entry)
	return entry
}

func oldMessages(magic int8, records []Record) []byte {
	set := []byte{}
	for _, record := range records {
		set = append(set, oldMessage(magic, 0, record)...)
	}
	return set
}

// wrapped returns set inside a compressed message, as the clients of that magic write it.
func wrapped(magic int8, codec Codec, set []byte) []byte {
	if codec == CodecNone {
		return set
	}
	value := codec.compress(nil, set)
	if codec == CodecLZ4 && magic == 0 {
		value[6] ^= 0x5a // the frame's header checksum
	}
	return oldMessage(magic, int8(codec), Record{Value: value})
}

func TestMessageSetsBecomeOneBatch(t *testing.T) {
	for magic := range int8(2) {
		for _, codec := range allCodecs[:CodecZstd] {
			t.Run(fmt.Sprintf("magic %d %s", magic, codec), func(t *testing.T) {
				want := sample()
				set := append(wrapped(magic, codec, oldMessages(magic, want[:2])), wrapped(magic, codec, oldMessages(magic, want[2:]))...)
				batch, err := admit(set, 2)
				check(t, err)
				for i := range want {
					if magic == 0 {
						want[i].Timestamp = NoTimestamp
					}
				}
				expect(t, "codec", batch.Codec(), codec)
				expectRecords(t, batch, want)
			})
		}
	}
}

func TestBadMessageSetsAreRefused(t *testing.T) {
	set, flipped := oldMessages(1, sample()), oldMessages(1, sample())
	flipped[len(flipped)-1] ^= 1
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"wrong checksum":       {flipped, kerr.CorruptMessage},
		"wrong inner checksum": {wrapped(1, CodecGzip, flipped), kerr.CorruptMessage},
		"compressed twice":     {wrapped(1, CodecGzip, wrapped(1, CodecGzip, set)), kerr.InvalidRecord},
		"empty wrapper":        {wrapped(1, CodecGzip, nil), kerr.InvalidRecord},
		"zstd":                 {wrapped(1, CodecZstd, set), kerr.UnsupportedCompressionType},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := admit(c.data, 2)
			expectError(t, err, c.want)
		})
	}
}

func TestBatchesBecomeMessageSets(t *testing.T) {
	marker := edited(NewBatch(CodecNone, sample()[0]), func(b *kmsg.RecordBatch) { b.FirstOffset, b.Attributes = 3, controlBit })
	batches := []Batch{NewBatch(CodecSnappy, sample()...), marker}
	for magic := range int8(2) {
		for _, c := range []struct{ offset, maxBytes, end int }{{0, 1000, 3}, {1, 1000, 3}, {3, 1000, 3}, {0, 0, 1}, {1, 1, 2}} {
			got, err := MessageSet(batches, magic, int64(c.offset), c.maxBytes)
			check(t, err)
			expect(t, fmt.Sprintf("magic %d, %+v", magic, c), got, oldMessages(magic, sample()[c.offset:c.end]))
		}
	}
	_, err := MessageSet([]Batch{NewBatch(CodecZstd, sample()...)}, 1, 0, 1000)
	expectError(t, err, kerr.UnsupportedCompressionType)
}
