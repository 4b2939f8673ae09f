package record

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kiesel-mq/kiesel/protocol"
)

// The bytes in this file were read from the __consumer_offsets of Apache Kafka 4.4.0.
const topicHex = "a1f1b143b3904e26af2763a23f13c511"

func TestConsumerRecordsAreKafkasToTheByte(t *testing.T) {
	topic := protocol.ID(stored(t, topicHex, "").Key)
	p0, p1 := protocol.PartitionID{Topic: topic}, protocol.PartitionID{Topic: topic, Index: 1}
	for name, test := range map[string]struct {
		record     Consumer
		key, value string
	}{
		"group epoch": {
			Consumer{GroupEpochKind, "g", "", GroupEpoch{2, -0x4d2e6fe4155d49e8}}, "0003000167", "000000000002010008b2d1901beaa2b618",
		},
		"subscription": {
			Consumer{SubscriptionKind, "g", "b", Subscription{new("i"), new("i"), "c", "/127.0.0.1", []string{"t"}, "", 30_000, new("range")}},
			"0005000167000162", "00000269026902630b2f3132372e302e302e3102027401000075300672616e676501000100",
		},
		"target epoch": {
			Consumer{TargetEpochKind, "g", "", TargetEpoch{2, 0x1a2aca1c087}}, "0006000167", "000000000002010008000001a2aca1c087",
		},
		"target": {
			Consumer{TargetKind, "g", "a", Target{p0, p1}}, "0007000167000161", "000002" + topicHex + "0300000000000000010000",
		},
		"member that waits": {
			Consumer{CurrentKind, "g", "b", Current{Epoch: 3, Progress: Unreleased}}, "0008000167000162", "0000000000030000000002010100",
		},
		"member that revokes": {
			Consumer{CurrentKind, "g", "a", Current{2, 2, Unrevoked, []Held{{p1, 2}}, []Held{{p0, 2}}}}, "0008000167000161",
			"000000000002000000020102" + topicHex + "0200000001010005020000000202" + topicHex + "0200000000010005020000000200",
		},
		"deleted member": {Consumer{SubscriptionKind, "g", "a", nil}, "0005000167000161", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, want := test.record, stored(t, test.key, test.value)
			got := Tombstone(r.Kind, r.Group, r.Member)
			if r.Value != nil {
				got = Put(r.Group, r.Member, r.Value)
			}
			if diff := cmp.Diff([][]byte{want.Key, want.Value}, [][]byte{got.Key, got.Value}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			wantDecoded(t, want, r)
			for size := range len(want.Value) {
				if _, err := Decode(protocol.Record{Key: want.Key, Value: want.Value[:size]}); err == nil {
					t.Errorf("the first %d bytes of the value were decoded", size)
				}
			}
		})
	}
}
