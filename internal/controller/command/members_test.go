package command

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

func TestJoinTakesOneStepAtATime(t *testing.T) {
	voter := metadata.Member{NodeID: 2, RaftID: 20, Address: "here:1", Voter: true}
	learner, moved, emptied := voter, voter, voter
	learner.Voter, moved.Address, emptied.RaftID = false, "there:1", 21
	for name, c := range map[string]struct {
		known          *metadata.Member
		join           Join
		silent, hasLog bool

		member *metadata.Member
		change *QuorumChange
		joined bool
		err    error
	}{
		"a new voter learns first": {join: Join{Member: voter}, member: &learner, change: &QuorumChange{RaftID: 20}},
		"no vote without the log":  {known: &learner, join: Join{Member: voter}, member: &learner},
		"a vote with it":           {known: &learner, join: Join{Member: voter}, hasLog: true, member: &voter, change: &QuorumChange{RaftID: 20, Voter: true}},
		"a new address is noted":   {known: &voter, join: Join{Member: moved}, member: &moved, joined: true},
		"a voter stays one":        {known: &voter, join: Join{Member: learner}, member: &voter, joined: true},
		"a lost disk's id must go": {known: &voter, join: Join{Member: emptied}, silent: true, change: &QuorumChange{RaftID: 20, Remove: true}},
		"a running node is kept":   {known: &voter, join: Join{Member: emptied}, member: &voter, err: kerr.DuplicateBrokerRegistration},
		"a stranger is refused":    {join: Join{ClusterID: "other", Member: voter}, err: kerr.InconsistentClusterID},
	} {
		t.Run(name, func(t *testing.T) {
			records := []metadata.Record{{ClusterID: "ours"}}
			if c.known != nil {
				records = append(records, metadata.Record{Member: c.known})
			}
			before, err := new(metadata.Image).Replay(1, records)
			check(t, err)
			context := Context{IsSilent: func(uint64) bool { return c.silent }, HasLog: func(uint64) bool { return c.hasLog }}
			outcome := Decide(context, before.New, Request{Commands: []Command{{Join: &c.join}}})
			after, err := before.New.Replay(2, outcome.Records)
			check(t, err)
			expectError(t, outcome.Results[0].Err(), c.err)
			expect(t, "joined", outcome.Results[0].Joined, c.joined)
			expect(t, "change of the quorum", outcome.Quorum, c.change)
			expect(t, "member", after.New.Member(2), c.member)
		})
	}
}
