package clients

import (
	"errors"
	"fmt"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const transactionalID = "writer"

// ErrFenced stands for a library's own error when a newer producer has its transactional id.
var ErrFenced = errors.New("the producer is fenced")

// Transactor is a Driver that also has one transactional producer. Start it
// with a consumer that reads committed records and commits nothing itself.
type Transactor interface {
	Driver
	// Init makes the producer, which fences any other with that id.
	Init(id string) error
	// Begin begins a transaction and sends records in it. It waits for the acknowledgements.
	Begin(topic string, records []Record) error
	// SendOffsets adds offsets to the transaction, in the member's name if the library can.
	SendOffsets(topic, group string, offsets map[int32]int64) error
	// Commit returns ErrFenced if the library reports that.
	Commit() error
	Abort() error
}

// RunTransactions takes every client through commits, an abort and fencing,
// each against a broker of its own. Their drivers must be Transactors.
func RunTransactions(t *testing.T, clients ...Client) { runAll(t, clients, tellTransactions) }

// transactionStory has one application read what it writes, and commit its position in its transactions.
type transactionStory struct {
	*story
	committed map[string]bool // By key, for every record sent.
}

func tellTransactions(t *testing.T, client Client) {
	s := transactionStory{newStory(t, client), map[string]bool{}}
	first, second := s.members[0].(Transactor), s.members[1].(Transactor)
	s.must("creating the topic", first.Create(topic, partitions))
	s.must("starting the member", first.Consume(topic, group))
	s.must("making the producer", first.Init(transactionalID))
	s.awaitMembers(1)

	s.commit(first, s.begin(first, "first"))
	read := s.awaitReadCommitted()

	s.begin(first, "aborted")
	s.must("sending offsets", first.SendOffsets(topic, group, read))
	s.must("aborting", first.Abort())

	// The member passes the aborted records only once their transaction has ended.
	s.commit(first, s.begin(first, "second"))
	further := s.awaitReadCommitted()
	s.awaitOffsets(nil)

	records := s.begin(first, "third")
	s.must("sending offsets", first.SendOffsets(topic, group, further))
	s.awaitOffsets(nil)
	s.commit(first, records)
	s.awaitOffsets(further)
	furthest := s.awaitReadCommitted()

	s.begin(first, "fenced")
	s.must("sending offsets", first.SendOffsets(topic, group, furthest))
	s.must("making a second producer", second.Init(transactionalID))
	if err := first.Commit(); !errors.Is(err, ErrFenced) {
		t.Fatalf("the first producer's commit = %v, want %v", err, ErrFenced)
	}
	s.commit(second, s.begin(second, "successor"))
	s.awaitReadCommitted()
	s.awaitOffsets(further)

	s.must("closing the second application", second.Close())
	s.must("closing the first application", first.Close())
}

func (s transactionStory) begin(producer Transactor, round string) []Record {
	s.t.Helper()
	records := make([]Record, recordsPerCodec)
	for i := range records {
		records[i] = Record{Key: fmt.Sprintf("%s-%d", round, i), Value: round}
		s.committed[records[i].Key] = false
	}
	s.must("beginning the transaction "+round, producer.Begin(topic, records))
	return records
}

func (s transactionStory) commit(producer Transactor, records []Record) {
	s.t.Helper()
	s.must("committing", producer.Commit())
	for _, r := range records {
		s.committed[r.Key] = true
	}
}

// awaitReadCommitted waits until the member has received each committed record
// once and no other record. It returns the member's position.
func (s transactionStory) awaitReadCommitted() map[int32]int64 {
	s.t.Helper()
	position := map[int32]int64{}
	harness.Eventually(s.t, func() error {
		received := map[string]bool{}
		for _, r := range s.members[0].Consumed() {
			if !s.committed[r.Key] || received[r.Key] {
				s.t.Fatalf("the member received %s, which is repeated or not committed", r.Key)
			}
			received[r.Key], position[r.Partition] = true, r.Offset+1
		}
		for key, committed := range s.committed {
			if committed && !received[key] {
				return fmt.Errorf("the member has not received %s", key)
			}
		}
		return nil
	})
	return position
}
