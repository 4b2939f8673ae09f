package record

import (
	"encoding/hex"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// The bytes in this file were read from the __consumer_offsets of Apache Kafka 3.9.2, unless a test says otherwise.
const (
	offsetKeyHex = "0001000762696c6c696e6700066f726465727300000001"
	groupKeyHex  = "0002000762696c6c696e67"
	memberID     = "one-20280237-22d6-4526-9af1-5850ff8334c4"
	memberIDHex  = "00286f6e652d32303238303233372d323264362d343532362d396166312d353835306666383333346334"
)

func stored(t *testing.T, key, value string) protocol.Record {
	t.Helper()
	unhex := func(text string) []byte {
		data, err := hex.DecodeString(text)
		if err != nil {
			t.Fatal(err)
		}
		if text == "" {
			return nil
		}
		return data
	}
	return protocol.Record{Key: unhex(key), Value: unhex(value)}
}

func wantDecoded(t *testing.T, r protocol.Record, want any) {
	t.Helper()
	got, err := Decode(r)
	if diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(kmsg.Tags{}), cmpopts.EquateEmpty()); err != nil || diff != "" {
		t.Errorf("decoded with error %v (-want +got):\n%s", err, diff)
	}
}

func TestRecordsAreKafkasToTheByte(t *testing.T) {
	for name, test := range map[string]struct {
		record     interface{ Encode() protocol.Record }
		key, value string
	}{
		"offset": {
			Offset{"billing", "orders", 1, &Committed{42, 7, "note", 0x1a2ac7074cb, NoTime}},
			offsetKeyHex, "0003000000000000002a0000000700046e6f7465000001a2ac7074cb",
		},
		"offset with its own retention": {
			Offset{"billing", "orders", 1, &Committed{42, -1, "note", 0x1a2ac7074f4, 0x1a2ac715f54}},
			offsetKeyHex, "0001000000000000002a00046e6f7465000001a2ac7074f4000001a2ac715f54",
		},
		"deleted offset": {Offset{"billing", "orders", 1, nil}, offsetKeyHex, ""},
		"stable group": {
			Classic{"billing", &kmsg.GroupMetadataValue{
				Version: 3, ProtocolType: "consumer", Generation: 1, Protocol: new("range"), Leader: new(memberID),
				CurrentStateTimestamp: 0x1a2ac707443,
				Members: []kmsg.GroupMetadataValueMember{{
					MemberID: memberID, InstanceID: new("one"), ClientID: "probe", ClientHost: "/127.0.0.1",
					RebalanceTimeoutMillis: 20_000, SessionTimeoutMillis: 10_000,
					Subscription: []byte("sub"), Assignment: []byte("work"),
				}},
			}},
			groupKeyHex, "00030008636f6e73756d657200000001000572616e6765" + memberIDHex + "000001a2ac70744300000001" + memberIDHex +
				"00036f6e65000570726f6265000a2f3132372e302e302e3100004e20000027100000000373756200000004776f726b",
		},
		"empty group": {
			Classic{"billing", &kmsg.GroupMetadataValue{Version: 3, ProtocolType: "consumer", Generation: 2, CurrentStateTimestamp: 0x1a2ac707592}},
			groupKeyHex, "00030008636f6e73756d657200000002ffffffff000001a2ac70759200000000",
		},
		"deleted group": {Classic{"billing", nil}, groupKeyHex, ""},
	} {
		t.Run(name, func(t *testing.T) {
			want := stored(t, test.key, test.value)
			if diff := cmp.Diff(want, test.record.Encode(), cmpopts.IgnoreUnexported(want)); diff != "" {
				t.Errorf("encoded (-want +got):\n%s", diff)
			}
			wantDecoded(t, want, test.record)
		})
	}
}

func TestFlexibleOffsetOfKafka4IsRead(t *testing.T) {
	r := stored(t, offsetKeyHex, "0004000000000000002a00000007056e6f7465000001a2ac5e4e3c010010fe05c0523d0b4f248a42b99eb43099cd")
	wantDecoded(t, r, Offset{"billing", "orders", 1, &Committed{42, 7, "note", 0x1a2ac5e4e3c, NoTime}})
}

func TestUnknownKindIsPassedOverButDamageIsNot(t *testing.T) {
	wantDecoded(t, stored(t, "00ff", "00"), nil)
	for name, r := range map[string]protocol.Record{
		"no key":        stored(t, "", "00"),
		"short key":     stored(t, "00010007", ""),
		"short offset":  stored(t, offsetKeyHex, "000300"),
		"short group":   stored(t, groupKeyHex, "0003"),
		"newer version": stored(t, offsetKeyHex, "0005000000000000002a00000007056e6f7465000001a2ac5e4e3c00"),
	} {
		if _, err := Decode(r); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
