package protocol

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func TestSplicedFetchEqualsKmsgsEncoding(t *testing.T) {
	sizes := rapid.SliceOfN(rapid.SampledFrom([]int{70, 127, spliceBytes - 1, spliceBytes, 17_000}), 0, 3)
	rapid.Check(t, func(t *rapid.T) {
		plain, spliced := kmsg.NewPtrFetchResponse(), &FetchResponse{FetchResponse: kmsg.NewPtrFetchResponse()}
		var fill byte
		for _, partitions := range rapid.SliceOfN(rapid.SliceOfN(sizes, 0, 3), 0, 3).Draw(t, "topics") {
			want, got := kmsg.FetchResponseTopic{Topic: "t"}, kmsg.FetchResponseTopic{Topic: "t"}
			for index, batchSizes := range partitions {
				partition := kmsg.FetchResponseTopicPartition{Partition: int32(index), RecordBatches: []byte{}}
				var batches []Batch
				for _, size := range batchSizes {
					fill++
					batches = append(batches, bytes.Repeat([]byte{fill}, size))
					partition.RecordBatches = append(partition.RecordBatches, batches[len(batches)-1]...)
				}
				want.Partitions = append(want.Partitions, partition)
				spliced.SetRecords(&partition, batches)
				got.Partitions = append(got.Partitions, partition)
			}
			plain.Topics, spliced.Topics = append(plain.Topics, want), append(spliced.Topics, got)
		}
		for version := range plain.MaxVersion() + 1 {
			plain.Version, spliced.Version = version, version
			if !bytes.Equal(slices.Concat(EncodeResponse(7, spliced)...), slices.Concat(EncodeResponse(7, plain)...)) {
				t.Fatalf("the encodings differ at v%d", version)
			}
		}
	})
}

func TestFlexibleRepliesHaveHeaderTagsExceptApiVersions(t *testing.T) {
	for response, tags := range map[kmsg.Response][]byte{
		&kmsg.MetadataResponse{Version: 8}:    nil,
		&kmsg.MetadataResponse{Version: 9}:    {0},
		&kmsg.ApiVersionsResponse{Version: 3}: nil,
	} {
		body := slices.Concat([]byte{0, 0, 0, 7}, tags, response.AppendTo(nil))
		want := append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
		expect(t, "frame", slices.Concat(EncodeResponse(7, response)...), want)
	}
}
