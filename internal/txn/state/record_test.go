package state

import (
	"encoding/hex"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// The bytes were read from the __transaction_state of Apache Kafka 4.4.0.
func TestRecordsAreKafkas(t *testing.T) {
	const started = 1798192831499
	orders, raised := []Partition{{"orders", 1}}, protocol.Producer{Epoch: 1}
	for value, want := range map[string]Transaction{
		"0001000000000000000000000000ea600102076f7264657273020000000100000001a2aca51c0b000001a2aca51c0b0100080000000000000000": {
			State: kmsg.TransactionStateOngoing, Partitions: orders, Updated: started,
		},
		"0001000000000000000000010000ea600202076f7264657273020000000100000001a2aca51d2d000001a2aca51c0b020008000000000000000002020002": {
			State: kmsg.TransactionStatePrepareCommit, Producer: raised, Partitions: orders, Updated: 1798192831789, Version: 2,
		},
		"0001000000000000000000010000ea600401000001a2aca51d66000001a2aca51c0b020008000000000000000002020002": {
			State: kmsg.TransactionStateCompleteCommit, Producer: raised, Updated: 1798192831846, Version: 2,
		},
	} {
		want.ID, want.TimeoutMillis, want.Started, want.NextID, want.LastEpoch = "billing", 60000, started, NoID, -1
		record := want.encode()
		expect(t, "key", hex.EncodeToString(record.Key), "0000000762696c6c696e67")
		expect(t, "value", hex.EncodeToString(record.Value), value)
		_, got, err := decode(record)
		expect(t, "error", err, nil)
		expect(t, "transaction", *got, want)
	}
}

func TestMalformedRecordStopsTheLoad(t *testing.T) {
	for _, record := range []protocol.Record{{Key: []byte{0}}, {Key: []byte{0, 1, 0, 1, 'x'}}, {Key: key("x"), Value: []byte{0, 1, 2}}} {
		if New(nil).Replay(record) == nil {
			t.Errorf("the record %x: %x was accepted", record.Key, record.Value)
		}
	}
}
