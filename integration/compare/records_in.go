package compare

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"reflect"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const codecBits = 0x07

// fetchedRecord is what is compared of a record, or of a message of magic 0 or 1.
// Compressed bytes depend on the library, so only what they hold counts.
type fetchedRecord struct {
	Offset, TimestampDelta, Timestamp int64
	Magic, Attributes                 int8
	Key, Value                        []byte
	Headers                           []kmsg.Header
}

// showRecords describes the records of a Fetch reply, batch by batch.
func (p *player) showRecords(data []byte) value {
	shown := value{shape: listShape}
	for len(data) > 0 {
		if len(data) <= atMagic || atEpoch+int(binary.BigEndian.Uint32(data[atLength:])) > len(data) {
			shown.add("", atom("partial"))
			break
		}
		size := atEpoch + int(binary.BigEndian.Uint32(data[atLength:]))
		if data[atMagic] < 2 {
			shown.add("", p.showMessage(data[:size]))
		} else {
			shown.add("", p.showBatch(data[:size]))
		}
		data = data[size:]
	}
	return shown
}

func (p *player) showBatch(data []byte) value {
	var batch kmsg.RecordBatch
	p.check(batch.ReadFrom(data))
	if uint32(batch.CRC) != batchChecksum(data) {
		p.check(fmt.Errorf("the batch at offset %d does not match its checksum", batch.FirstOffset))
	}
	records := value{shape: listShape}
	for rest := p.decompress(batch.Records, int8(batch.Attributes)); len(rest) > 0; {
		var r kmsg.Record
		p.check(r.ReadFrom(rest))
		rest = rest[kbin.VarintLen(r.Length)+int(r.Length):]
		records.add("", p.show("", reflect.ValueOf(fetchedRecord{
			Offset: batch.FirstOffset + int64(r.OffsetDelta), TimestampDelta: r.TimestampDelta64,
			Attributes: r.Attributes, Key: r.Key, Value: r.Value, Headers: r.Headers,
		})))
	}
	batch.Length, batch.CRC, batch.Records = 0, 0, nil
	shown := p.showStruct(reflect.ValueOf(batch), reflect.ValueOf(plainBatch()))
	shown.add("Of", records)
	return shown
}

func (p *player) showMessage(data []byte) value {
	r := kbin.Reader{Src: data}
	m := fetchedRecord{Offset: r.Int64()}
	if r.Int32(); r.Uint32() != crc32.ChecksumIEEE(data[atMagic:]) {
		p.check(fmt.Errorf("the message at offset %d does not match its checksum", m.Offset))
	}
	if m.Magic, m.Attributes = r.Int8(), r.Int8(); m.Magic == 1 {
		m.Timestamp = r.Int64()
	}
	m.Key, m.Value = r.NullableBytes(), r.NullableBytes()
	p.check(r.Complete())
	if m.Attributes&codecBits == 0 {
		return p.show("", reflect.ValueOf(m))
	}
	inner := p.showRecords(p.decompress(m.Value, m.Attributes))
	m.Value = nil
	shown := p.show("", reflect.ValueOf(m))
	shown.add("Of", inner)
	return shown
}

func (p *player) decompress(data []byte, attributes int8) []byte {
	if attributes&codecBits == 0 {
		return data
	}
	plain, err := kgo.DefaultDecompressor().Decompress(data, kgo.CompressionCodecType(attributes&codecBits))
	p.check(err)
	return plain
}
