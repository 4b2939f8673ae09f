package history

import (
	"fmt"
	"strings"
)

// Kind is a class of anomaly.
type Kind string

// Gaps in offsets, and transactions that interleave, are not anomalies.
const (
	InconsistentOffset Kind = "inconsistent offset" // one offset held two values
	Duplicate          Kind = "duplicate"           // one value sat at two offsets, or was transformed twice
	LostWrite          Kind = "lost write"          // a value that was acknowledged or read is gone, or was never transformed
	AbortedRead        Kind = "aborted read"        // a value was read although its send or transaction failed
	Phantom            Kind = "phantom"             // a value was read from a partition to which nobody sent it
	TornTransaction    Kind = "torn transaction"    // only part of a transaction took effect
	Skip               Kind = "skip"                // a consumer with a fixed assignment jumped over a record
	Rewind             Kind = "rewind"              // or went back
	ReorderedSend      Kind = "reordered send"      // a producer's later send landed before its earlier one
	LostCommit         Kind = "lost commit"         // a group's position went back
	Stall              Kind = "stall"               // there was no progress after the faults ended
)

// Anomaly is one thing that should not have happened.
type Anomaly struct {
	Kind   Kind
	Detail string
}

// Check returns the anomalies of a history.
func Check(h History) []Anomaly {
	c := &checker{History: h, kept: map[string]bool{}, reported: map[Anomaly]bool{}}
	for _, record := range h.Final {
		c.kept[record.Value] = true
	}
	c.checkPlaces()
	c.checkOrigins()
	c.checkSendOrder()
	c.checkReadOrder()
	c.checkPositions()
	if !h.Unfinished {
		c.checkLosses()
		c.checkTransactions()
		c.checkTransforms()
	}
	for _, stall := range h.Stalls {
		c.report(Stall, "%s", stall)
	}
	return c.anomalies
}

type checker struct {
	History
	kept      map[string]bool // the values of the final read
	reported  map[Anomaly]bool
	anomalies []Anomaly
}

func (c *checker) report(kind Kind, format string, args ...any) {
	if a := (Anomaly{kind, fmt.Sprintf(format, args...)}); !c.reported[a] {
		c.reported[a], c.anomalies = true, append(c.anomalies, a)
	}
}

// Summarize returns a line for each kind of anomaly, with its count and its first example.
func Summarize(anomalies []Anomaly) string {
	counts := map[Kind]int{}
	var firsts []Anomaly
	for _, a := range anomalies {
		if counts[a.Kind]++; counts[a.Kind] == 1 {
			firsts = append(firsts, a)
		}
	}
	var text strings.Builder
	for _, a := range firsts {
		fmt.Fprintf(&text, "%s (%d): %s\n", a.Kind, counts[a.Kind], a.Detail)
	}
	return text.String()
}
