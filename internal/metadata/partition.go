package metadata

import (
	"slices"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Partition says where the records of a partition are.
type Partition struct {
	Replicas    []int32 `json:"replicas"` // the preferred leader first
	ISR         []int32 `json:"isr"`
	Leader      int32   `json:"leader"`
	LeaderEpoch int32   `json:"leader_epoch"`
	Epoch       int32   `json:"epoch"` // rises with every change

	// Eligible replicas left the ISR while the high watermark stood still, so they hold all that is committed.
	Eligible []int32 `json:"eligible,omitempty"`
	// LastKnown replicas were eligible until they stopped uncleanly.
	LastKnown []int32 `json:"last_known,omitempty"`
	// LogEnds is what those have said that they still hold, while only they can lead.
	LogEnds []LogEnd `json:"log_ends,omitempty"`

	// During a reassignment Replicas holds both the old and the new.
	Adding   []int32 `json:"adding,omitempty"`
	Removing []int32 `json:"removing,omitempty"`
}

// LogEnd is where a replica's log ends.
type LogEnd struct {
	Broker int32 `json:"broker"`
	Epoch  int32 `json:"epoch"` // of its last batch
	Offset int64 `json:"offset"`
}

// IsMoving reports whether a reassignment is under way.
func (p *Partition) IsMoving() bool { return len(p.Adding)+len(p.Removing) > 0 }

// AwaitsLogEnd reports whether an election waits to hear where a broker's log ends.
func (p *Partition) AwaitsLogEnd(broker int32) bool {
	return len(p.ISR)+len(p.Eligible) == 0 && len(p.LastKnown) > 1 && slices.Contains(p.LastKnown, broker) &&
		!slices.ContainsFunc(p.LogEnds, func(end LogEnd) bool { return end.Broker == broker })
}

// LogReport tells the controller where a replica's log ends while its partition has no leader.
type LogReport struct {
	Partition   protocol.PartitionID
	LeaderEpoch int32
	End         LogEnd
}

// ISRChange is a leader's request to the controller.
type ISRChange struct {
	Partition protocol.PartitionID
	Epoch     int32 // of the state that it is to replace
	ISR       []int32
	Joining   map[int32]int64 `json:",omitempty"` // the broker epoch in which each new member caught up
}
