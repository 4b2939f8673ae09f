// Package history records what Kafka clients did and saw, and finds what a correct
// cluster could not have shown them. It knows nothing of clients or brokers.
package history

import "fmt"

// Outcome is what a client learned of an operation.
type Outcome int

// An Unknown operation may take effect at any later time, or never.
const (
	Unknown Outcome = iota
	Succeeded
	Failed
)

// Partition names a partition.
type Partition struct {
	Topic string
	Index int32
}

func (p Partition) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }

// Record is a value at its place. No two sends have the same value.
type Record struct {
	Partition Partition
	Offset    int64
	Value     string
}

func (r Record) String() string { return fmt.Sprintf("%q at %s@%d", r.Value, r.Partition, r.Offset) }

// Send is one value sent, by a producer that is idempotent or never tries again.
type Send struct {
	Record      // the offset counts only if it succeeded
	Producer    string
	Transaction string // empty outside one
	Input       string // the value that this one was made from, if any
	Outcome     Outcome
}

// Read is a record that a consumer got. In a history with transactions, consumers read only committed records.
type Read struct {
	Record
	Consumer string

	// Fixed says that the consumer reads the partition from its start, and never seeks or gives it up.
	Fixed bool
}

// Span orders operations: one came before another if it ended before that began.
type Span struct{ Began, Ended int64 }

// Position is a group's offset in a partition, or -1 for none.
type Position struct {
	Group     string
	Partition Partition
	Offset    int64
}

// Commit is an attempt to store a position.
type Commit struct {
	Position
	Span               // in a transaction, it lasts until that has ended
	Transaction string // if set, the transaction's outcome replaces Outcome
	Outcome     Outcome
}

// Lookup is a stored position, as a coordinator reported it that was in office during the span.
type Lookup struct {
	Position
	Span
}

// History is one run. Each client's operations are in the order in which it began them.
type History struct {
	Sends        []Send
	Reads        []Read
	Commits      []Commit
	Lookups      []Lookup
	Transactions map[string]Outcome // Succeeded is committed; one that is missing is Unknown

	// TransformingGroup, if set, makes one send from each record that it consumes, and names it as [Send.Input].
	TransformingGroup string

	// Final is all that a fresh consumer read, and FinalPositions what the groups had stored, once all else had stopped.
	Final          []Record
	FinalPositions []Position

	// Stalls says what made no progress after the faults had ended.
	Stalls []string

	// Unfinished says that there was no final read, so that nothing can be called missing.
	Unfinished bool
}
