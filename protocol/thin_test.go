package protocol

import (
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestThinKeepsRecordsAndPlace(t *testing.T) {
	for _, codec := range allCodecs {
		for _, horizon := range []int64{NoTimestamp, nowMillis + 1000, math.MaxInt64} {
			records := sample()
			records[2].headers = []byte{2, 2, 'h', 2, 'v'}
			batch := NewBatch(codec, records...)
			batch.SetProducer(7, 1, 10)
			thin, err := batch.Thin([]int64{0, 2}, horizon)
			check(t, err)
			expectRecords(t, thin, []Record{records[0], records[2]})
			expect(t, "codec, horizon, largest time and last sequence",
				[]int64{int64(thin.Codec()), thin.DeleteHorizon(), thin.MaxTimestamp(), int64(thin.LastSequence())},
				[]int64{int64(codec), horizon, nowMillis, 12})
			check(t, thin.Each(func(r Record) bool {
				expect(t, "has headers", len(r.headers) > 1, r.Offset == 2)
				return true
			}))
		}
	}
}

func TestThinToNothingLeavesABareHeader(t *testing.T) {
	batch, err := NewBatch(CodecZstd, sample()...).Thin([]int64{1}, nowMillis)
	check(t, err)
	bare, err := batch.Thin(nil, nowMillis)
	check(t, err)
	expectRecords(t, bare, nil)
	var header kmsg.RecordBatch
	check(t, header.ReadFrom(bare))
	expect(t, "size, attributes, last offset and base timestamp",
		[]int64{int64(len(bare)), int64(header.Attributes), int64(header.LastOffsetDelta), header.FirstTimestamp},
		[]int64{batchHeaderBytes, 0, 2, NoTimestamp})
}
