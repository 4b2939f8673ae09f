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

const codecBits, controlBit, deleteHorizonBit = 0x07, 0x20, 0x40

// fetchedRecord is what is compared of a record, or of a message of magic 0 or 1.
// Compressed bytes depend on the library, so only what they hold counts.
type fetchedRecord struct {
	Offset, TimestampDelta, Timestamp int64
	Magic, Attributes                 int8
	Key, Value                        []byte
	Headers                           []kmsg.Header
	Wrapper                           int8 // the attributes of the compressed message that held it
}

// showRecords describes the records of a Fetch reply, batch by batch or message by message.
func (p *player) showRecords(data []byte) value {
	shown := value{shape: listShape}
	for len(data) > 0 {
		size := wholeSize(data)
		if size == 0 {
			shown.add("", atom("partial"))
			break
		}
		if data[atMagic] < 2 {
			for _, m := range p.messages(data[:size]) {
				shown.add("", p.show("", reflect.ValueOf(m)))
			}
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
	records, hasHorizon := value{shape: listShape}, batch.Attributes&deleteHorizonBit != 0
	for rest := p.decompress(batch.Records, int8(batch.Attributes)); len(rest) > 0; {
		var r kmsg.Record
		p.check(r.ReadFrom(rest))
		rest = rest[kbin.VarintLen(r.Length)+int(r.Length):]
		record := fetchedRecord{
			Offset: batch.FirstOffset + int64(r.OffsetDelta), TimestampDelta: r.TimestampDelta64,
			Attributes: r.Attributes, Key: r.Key, Value: r.Value, Headers: r.Headers,
		}
		if hasHorizon { // The delta is then from the broker's clock, and only the sum can be compared.
			record.Timestamp, record.TimestampDelta = batch.FirstTimestamp+r.TimestampDelta64, 0
		}
		records.add("", p.show("", reflect.ValueOf(record)))
	}
	batch.Length, batch.CRC, batch.Records = 0, 0, nil
	horizon := batch.FirstTimestamp
	if hasHorizon {
		batch.FirstTimestamp = 0
	}
	shown := p.showStruct(reflect.ValueOf(batch), reflect.ValueOf(plainBatch()))
	for i, field := range shown.items {
		if field.maskAs == "time" && batch.Attributes&controlBit != 0 { // See isMoment.
			shown.items[i] = value{name: field.name, text: "<time>"}
		}
	}
	if hasHorizon {
		shown.add("DeleteHorizon", hoursFromNow(horizon))
	}
	shown.add("Of", records)
	return shown
}

// messages returns a message of magic 0 or 1, or those inside it with the offsets that a consumer gives them.
func (p *player) messages(data []byte) (inner []fetchedRecord) {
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
		return []fetchedRecord{m}
	}
	for rest := p.decompress(m.Value, m.Attributes); len(rest) > 0; {
		size := wholeSize(rest)
		if size == 0 {
			p.check(fmt.Errorf("the message at offset %d holds a part of another", m.Offset))
		}
		inner, rest = append(inner, p.messages(rest[:size])...), rest[size:]
	}
	for i := range inner {
		if inner[i].Wrapper = m.Attributes; m.Magic == 1 {
			inner[i].Offset += m.Offset - inner[len(inner)-1].Offset
		}
	}
	return inner
}

// wholeSize returns the size of the first batch or message, or 0 if it is cut short.
func wholeSize(data []byte) int {
	if len(data) > atMagic {
		if size := atEpoch + int(binary.BigEndian.Uint32(data[atLength:])); size <= len(data) {
			return size
		}
	}
	return 0
}

func (p *player) decompress(data []byte, attributes int8) []byte {
	if attributes&codecBits == 0 {
		return data
	}
	plain, err := kgo.DefaultDecompressor().Decompress(data, kgo.CompressionCodecType(attributes&codecBits))
	p.check(err)
	return plain
}
