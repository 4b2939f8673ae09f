package protocol

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func admit(data []byte, version int16, edits ...func(*Rules)) (Batch, error) {
	rules := Rules{MaxBytes: 1 << 20, MaxBeforeMillis: math.MaxInt64, MaxAfterMillis: math.MaxInt64}
	for _, edit := range edits {
		edit(&rules)
	}
	return Admit(slices.Clone(data), version, rules, time.UnixMilli(nowMillis))
}

func TestBadBatchesEarnKafkasCodes(t *testing.T) {
	type header = kmsg.RecordBatch
	good := NewBatch(CodecNone, sample()...)
	with := func(edit func(*header)) Batch { return edited(good, edit) }
	flipped := slices.Clone(good)
	flipped[len(flipped)-1] ^= 1
	for name, c := range map[string]struct {
		data []byte
		want error
	}{
		"nothing":             {nil, kerr.InvalidRecord},
		"cut short":           {good[:len(good)-1], kerr.InvalidRecord},
		"two batches":         {slices.Concat(good, good), kerr.InvalidRecord},
		"no records":          {NewBatch(CodecNone), kerr.InvalidRecord},
		"wrong checksum":      {flipped, kerr.CorruptMessage},
		"length of zero":      {make([]byte, 70), kerr.CorruptMessage},
		"unknown magic":       {with(func(b *header) { b.Magic = 3 }), kerr.CorruptMessage},
		"old magic":           {with(func(b *header) { b.Magic = 1 }), kerr.InvalidRecord},
		"base offset":         {with(func(b *header) { b.FirstOffset = 1 }), kerr.InvalidRecord},
		"count against delta": {with(func(b *header) { b.LastOffsetDelta = 5 }), kerr.InvalidRecord},
		"records missing":     {with(func(b *header) { b.NumRecords, b.LastOffsetDelta = 4, 3 }), kerr.InvalidRecord},
		"records left over":   {with(func(b *header) { b.NumRecords, b.LastOffsetDelta = 2, 1 }), kerr.InvalidRecord},
		"control":             {with(func(b *header) { b.Attributes = controlBit }), kerr.InvalidRecord},
		"unknown codec":       {with(func(b *header) { b.Attributes = 5 }), kerr.InvalidRecord},
		"no sequence":         {with(func(b *header) { b.ProducerID = 1 }), kerr.InvalidRecord},
		"zstd before v7":      {NewBatch(CodecZstd, sample()...), kerr.UnsupportedCompressionType},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := admit(c.data, 6)
			expectError(t, err, c.want)
		})
	}
}

func TestRulesHoldAtTheirLimits(t *testing.T) {
	batch := NewBatch(CodecGzip, sample()...)
	for name, c := range map[string]struct {
		edit    func(*Rules)
		want    error
		records []int32
	}{
		"exact size":       {edit: func(r *Rules) { r.MaxBytes = len(batch) }},
		"one byte over":    {edit: func(r *Rules) { r.MaxBytes = len(batch) - 1 }, want: kerr.MessageTooLarge},
		"over once stored": {edit: func(r *Rules) { r.MaxBytes, r.Recompress = len(batch), true }, want: kerr.MessageTooLarge},
		"exact window":     {edit: func(r *Rules) { r.MaxBeforeMillis, r.MaxAfterMillis = 5, 5 }},
		"too early":        {func(r *Rules) { r.MaxBeforeMillis = 4 }, kerr.InvalidTimestamp, []int32{2}},
		"too late":         {func(r *Rules) { r.MaxAfterMillis = 4 }, kerr.InvalidTimestamp, []int32{1}},
		"null key":         {func(r *Rules) { r.RequireKey = true }, kerr.InvalidRecord, []int32{1}},
		"two faults":       {func(r *Rules) { r.RequireKey, r.MaxBeforeMillis = true, 4 }, kerr.InvalidTimestamp, []int32{1, 2}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := admit(batch, 9, c.edit)
			expectError(t, err, c.want)
			var named []int32
			if refused, ok := errors.AsType[*RecordErrors](err); ok {
				for _, record := range refused.Records {
					named = append(named, record.RelativeOffset)
				}
			}
			expect(t, "records at fault", named, c.records)
		})
	}
}

func TestAdmitCorrectsTheHeader(t *testing.T) {
	for _, codec := range allCodecs {
		want := NewBatch(codec, sample()...)
		for _, edit := range []func(*kmsg.RecordBatch){
			func(*kmsg.RecordBatch) {},
			func(b *kmsg.RecordBatch) { b.MaxTimestamp = NoTimestamp },
			func(b *kmsg.RecordBatch) { b.Attributes |= deleteHorizonBit },
		} {
			got, err := admit(edited(want, edit), 9)
			check(t, err)
			expect(t, codec.String(), got, want)
		}
	}
}

func TestLogAppendTimeReplacesEveryTimestamp(t *testing.T) {
	got, err := admit(NewBatch(CodecLZ4, sample()...), 9, func(r *Rules) { r.LogAppendTime, r.MaxAfterMillis = true, 0 })
	check(t, err)
	want := sample()
	for i := range want {
		want[i].Timestamp = nowMillis
	}
	expectRecords(t, got, want)
}

func TestRewritingKeepsProducerAndRecordHeaders(t *testing.T) {
	records := sample()
	records[1].headers = []byte{2, 2, 'h', 2, 'v'}
	builder := newBatchBuilder(plainHeader(), nowMillis)
	for _, record := range records {
		record.Offset *= 3
		builder.add(record)
	}
	builder.header.putInt32(atLastOffsetDelta, 2)
	gapped := builder.finish(CodecGzip)
	gapped.SetProducer(7, 1, 40)
	for _, codec := range allCodecs {
		got, err := admit(gapped, 9, func(r *Rules) { r.Recompress, r.Codec = true, codec })
		check(t, err)
		want := NewBatch(codec, records...)
		want.SetProducer(7, 1, 40)
		expect(t, codec.String(), got, want)
	}
}

func TestWhatAdmitAcceptsOfMutatedBytesIsIntact(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		codec, records := rapid.SampledFrom(allCodecs).Draw(t, "codec"), drawRecords(t)
		original, seal := []byte(NewBatch(codec, records...)), func(data []byte) { Batch(data).seal() }
		version := int16(9)
		if rapid.Bool().Draw(t, "as a message set") {
			original, seal, version = wrapped(1, codec, oldMessages(1, records)), sealMessage, 2
		}
		for range 30 {
			data := slices.Clone(original)
			data[rapid.IntRange(0, len(data)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "byte")
			seal(data) // or the checksum would catch nearly all
			data = data[:len(data)-rapid.SampledFrom([]int{0, 0, 0, 1, 20}).Draw(t, "cut")]
			batch, err := admit(data, version)
			if err != nil {
				expect(t, "has a code of its own", ErrorCode(err) > 0, true)
				continue
			}
			kept, newest := recordsOf(t, batch), int64(NoTimestamp)
			for i, record := range kept {
				expect(t, "offset", record.Offset, int64(i))
				newest = max(newest, record.Timestamp)
			}
			expect(t, "intact", batch.intact(), true)
			expect(t, "last offset", batch.LastOffset(), int64(len(kept)-1))
			expect(t, "max timestamp", batch.MaxTimestamp(), newest)
		}
	})
}
