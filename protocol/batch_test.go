package protocol

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

const nowMillis = 1_700_000_000_000

var allCodecs = []Codec{CodecNone, CodecGzip, CodecSnappy, CodecLZ4, CodecZstd}

// sample has a null, an empty and a filled key and value, and its largest timestamp in the middle.
func sample() []Record {
	return []Record{
		{Offset: 0, Timestamp: nowMillis, Key: []byte("k"), Value: bytes.Repeat([]byte("value"), 40)},
		{Offset: 1, Timestamp: nowMillis + 5, Value: []byte{}},
		{Offset: 2, Timestamp: nowMillis - 5, Key: []byte{}},
	}
}

func drawRecords(t *rapid.T) []Record {
	field := rapid.OneOf(rapid.Just[[]byte](nil), rapid.SliceOfN(rapid.Byte(), 0, 80))
	records := make([]Record, rapid.IntRange(1, 6).Draw(t, "records"))
	for i := range records {
		records[i] = Record{
			Offset: int64(i), Timestamp: rapid.Int64Range(NoTimestamp, 2*nowMillis).Draw(t, "timestamp"),
			Key: field.Draw(t, "key"), Value: field.Draw(t, "value"),
		}
	}
	return records
}

func recordsOf(t tester, batch Batch) (records []Record) {
	t.Helper()
	check(t, batch.Each(func(r Record) bool {
		r.Key, r.Value = bytes.Clone(r.Key), bytes.Clone(r.Value)
		records = append(records, r)
		return true
	}))
	return records
}

func expectRecords(t tester, batch Batch, want []Record) {
	t.Helper()
	expect(t, "intact", batch.intact(), true)
	expect(t, "records", recordsOf(t, batch), want, cmpopts.IgnoreUnexported(Record{}))
}

// edited returns batch after an edit, with a length and checksum that match.
func edited(batch Batch, edit func(*kmsg.RecordBatch)) Batch {
	var decoded kmsg.RecordBatch
	if err := decoded.ReadFrom(batch); err != nil {
		panic(err)
	}
	edit(&decoded)
	batch = decoded.AppendTo(nil)
	batch.seal()
	return batch
}

func compressedBy(codec Codec, compress func([]byte) []byte, records ...Record) Batch {
	return edited(NewBatch(CodecNone, records...), func(b *kmsg.RecordBatch) {
		b.Attributes, b.Records = int16(codec), compress(b.Records)
	})
}

func TestBatchesRoundTripInEveryCodec(t *testing.T) {
	for _, codec := range allCodecs {
		t.Run(codec.String(), rapid.MakeCheck(func(t *rapid.T) {
			records := drawRecords(t)
			batch := NewBatch(codec, records...)
			expect(t, "codec", batch.Codec(), codec)
			expectRecords(t, batch, records)
		}))
	}
}

func TestClientDecompressesBatchesOfManyBlocks(t *testing.T) {
	records := slices.Repeat(sample(), 1000)
	want := []byte(NewBatch(CodecNone, records...)[batchHeaderBytes:])
	for _, codec := range allCodecs[1:] {
		batch := NewBatch(codec, records...)
		got, err := kgo.DefaultDecompressor().Decompress(batch[batchHeaderBytes:], kgo.CompressionCodecType(codec))
		check(t, err)
		expect(t, codec.String(), bytes.Equal(got, want), true)
		expect(t, "records", len(recordsOf(t, batch)), len(records))
	}
}

func TestSnappyIsReadRawAndFramed(t *testing.T) {
	for _, encode := range []func(dst, src []byte) []byte{s2.EncodeSnappy, xerial.Encode} {
		batch := compressedBy(CodecSnappy, func(plain []byte) []byte { return encode(nil, plain) }, sample()...)
		expectRecords(t, batch, sample())
	}
}

// S2 extends snappy, so a batch that uses its extensions would stop every Java or C consumer.
func TestSnappyWithS2ExtensionsIsRefused(t *testing.T) {
	// The literal "abcd", a copy of it, and a copy at offset 0, which to S2 means "as before".
	block := []byte{12, 3 << 2, 'a', 'b', 'c', 'd', 1, 4, 1, 0}
	plain, err := s2.Decode(nil, block)
	check(t, err)
	expect(t, "as S2", string(plain), "abcdabcdabcd")
	_, err = CodecSnappy.decompress(new(buffer), block)
	expectError(t, err, kerr.InvalidRecord)
}

func TestTruncatedCompressionIsRefusedAndLeavesNoTrace(t *testing.T) {
	for _, codec := range allCodecs {
		batch := NewBatch(codec, sample()...)
		half := batch[:(len(batch)+batchHeaderBytes)/2]
		expectError(t, half.Each(func(Record) bool { return true }), kerr.InvalidRecord)
		expectRecords(t, batch, sample())
	}
}

func TestHeaderAgreesWithKmsg(t *testing.T) {
	batch := NewBatch(CodecGzip, sample()...)
	batch.SetProducer(7, 2, math.MaxInt32-1)
	batch.Place(100, 4)
	var got kmsg.RecordBatch
	check(t, got.ReadFrom(batch))
	expect(t, "header", got, kmsg.RecordBatch{
		FirstOffset: 100, Length: int32(len(batch) - 12), PartitionLeaderEpoch: 4, Magic: 2, CRC: batch.checksum(),
		Attributes: 1, LastOffsetDelta: 2, FirstTimestamp: nowMillis, MaxTimestamp: nowMillis + 5,
		ProducerID: 7, ProducerEpoch: 2, FirstSequence: math.MaxInt32 - 1, NumRecords: 3, Records: batch[batchHeaderBytes:],
	})
	expect(t, "last offset", batch.LastOffset(), 102)
	expect(t, "wrapped sequence", batch.LastSequence(), 0)
	expect(t, "offset of a record", recordsOf(t, batch)[1].Offset, 101)
}
