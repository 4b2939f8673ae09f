package compare

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Records are encoded and decoded with franz-go alone, so that a mistake in
// Kiesel's own code for them cannot cancel itself out.

// Where the fields of a batch begin. An old message has its checksum in place of the epoch.
const atLength, atEpoch, atMagic, atCRC, atAttributes = 8, 12, 16, 17, 21

// batchSpec is a batch as a scenario writes it. The header's fields follow from
// the records, unless the scenario names them.
type batchSpec struct {
	kmsg.RecordBatch
	Of    []recordSpec
	Codec string
	Cut   int // bytes to drop from the end
}

type recordSpec struct {
	Key, Value []byte
	Timestamp  int64 // zero for t+0
	Skip       int32 // offsets to leave out before it
	Headers    []kmsg.Header
}

func (p *player) batch(v value) []byte {
	if v.shape == atomShape {
		v = value{shape: objectShape, items: []value{{name: "Of", text: v.text}}}
	}
	spec := batchSpec{RecordBatch: plainBatch()}
	spec.PartitionLeaderEpoch = -1
	header := value{shape: objectShape}
	for _, f := range v.items {
		if f.name != "Of" {
			header.add(f.name, f)
			continue
		}
		for _, item := range f.list() {
			record := recordSpec{Timestamp: p.origin}
			if item.shape == atomShape {
				record.Value = p.bytes(item)
			} else {
				p.fill(reflect.ValueOf(&record).Elem(), item)
			}
			spec.Of = append(spec.Of, record)
		}
	}
	spec.derive()
	p.fill(reflect.ValueOf(&spec).Elem(), header)

	var data []byte
	if spec.Magic == 0 || spec.Magic == 1 {
		data = p.messageSet(spec)
	} else {
		var codec int16
		spec.Records, codec = p.compress(spec.Codec, spec.Records)
		spec.Attributes |= codec
		data = spec.AppendTo(nil)
		binary.BigEndian.PutUint32(data[atLength:], uint32(len(data)-atEpoch))
		if !v.has("CRC") {
			binary.BigEndian.PutUint32(data[atCRC:], batchChecksum(data))
		}
	}
	return data[:len(data)-spec.Cut]
}

func plainBatch() kmsg.RecordBatch {
	return kmsg.RecordBatch{Magic: 2, ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1}
}

func batchChecksum(batch []byte) uint32 {
	return crc32.Checksum(batch[atAttributes:], crc32.MakeTable(crc32.Castagnoli))
}

func (b *batchSpec) derive() {
	b.NumRecords, b.LastOffsetDelta, b.MaxTimestamp = int32(len(b.Of)), int32(len(b.Of)-1), -1
	offset := int32(-1)
	for i, r := range b.Of {
		if i == 0 {
			b.FirstTimestamp = r.Timestamp
		}
		offset, b.MaxTimestamp = offset+1+r.Skip, max(b.MaxTimestamp, r.Timestamp)
		record := kmsg.Record{
			TimestampDelta64: r.Timestamp - b.FirstTimestamp, OffsetDelta: offset,
			Key: r.Key, Value: r.Value, Headers: r.Headers,
		}
		body := record.AppendTo(nil)[1:] // without its length of 0
		b.Records = kbin.AppendVarintBytes(b.Records, body)
	}
}

func (p *player) messageSet(spec batchSpec) (set []byte) {
	for i, r := range spec.Of {
		set = append(set, spec.message(int64(i), 0, r)...)
	}
	if packed, codec := p.compress(spec.Codec, set); codec != 0 {
		return spec.message(int64(len(spec.Of)-1), int8(codec), recordSpec{Value: packed, Timestamp: spec.MaxTimestamp})
	}
	return set
}

func (b *batchSpec) message(offset int64, codec int8, r recordSpec) []byte {
	data := (&kmsg.MessageV0{Offset: offset, Attributes: codec, Key: r.Key, Value: r.Value}).AppendTo(nil)
	if b.Magic == 1 {
		data = (&kmsg.MessageV1{Offset: offset, Magic: 1, Attributes: codec, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value}).AppendTo(nil)
	}
	binary.BigEndian.PutUint32(data[atLength:], uint32(len(data)-atEpoch))
	binary.BigEndian.PutUint32(data[atEpoch:], crc32.ChecksumIEEE(data[atMagic:])+uint32(b.CRC))
	return data
}

func (p *player) compress(name string, plain []byte) (packed []byte, codec int16) {
	if name == "" {
		return plain, 0
	}
	chosen, known := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[name]
	if !known {
		p.check(fmt.Errorf("no codec is called %s", name))
	}
	compressor, err := kgo.DefaultCompressor(chosen)
	p.check(err)
	packed, used := compressor.Compress(new(bytes.Buffer), plain)
	return packed, int16(used)
}
