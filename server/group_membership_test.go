package server_test

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func TestNewMemberIsSentBackWithAnIDFromJoinVersion4(t *testing.T) {
	b := startGroupBroker(t)
	for version := range int16(10) {
		m := b.member()
		resp := m.joinAt(version)
		if version >= 4 {
			wantGroupCode(t, resp.ErrorCode, kerr.MemberIDRequired)
			wantSame(t, "the protocol is null", resp.Protocol == nil, version >= 7)
			resp = m.joinAt(version)
		}
		wantGroupCode(t, resp.ErrorCode, nil)
		wantSame(t, "the id starts with the client's", strings.HasPrefix(m.id(), "wiretest-"), true)
		wantGroupCode(t, m.leave(), nil)
		wantGroupCode(t, m.leave(), kerr.UnknownMemberID)
		wantGroupCode(t, m.joinAt(version).ErrorCode, kerr.UnknownMemberID)
	}
}

func TestJoinIsRefused(t *testing.T) {
	b := startGroupBroker(t)
	b.soleMember()
	for name, test := range map[string]struct {
		spoil func(*kmsg.JoinGroupRequest)
		want  error
	}{
		"no group id":        {func(r *kmsg.JoinGroupRequest) { r.Group = "" }, kerr.InvalidGroupID},
		"overlong group id":  {func(r *kmsg.JoinGroupRequest) { r.Group = overlong() }, kerr.InvalidGroupID},
		"overlong instance":  {func(r *kmsg.JoinGroupRequest) { r.InstanceID = new(overlong()) }, kerr.InvalidRequest},
		"overlong protocol":  {func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = overlong() }, kerr.InvalidRequest},
		"short session":      {func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 5_999 }, kerr.InvalidSessionTimeout},
		"long session":       {func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 1_800_001 }, kerr.InvalidSessionTimeout},
		"other type":         {func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }, kerr.InconsistentGroupProtocol},
		"no common protocol": {func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "own" }, kerr.InconsistentGroupProtocol},
		"no protocol":        {func(r *kmsg.JoinGroupRequest) { r.Protocols = nil }, kerr.InconsistentGroupProtocol},
	} {
		m := b.member()
		test.spoil(m.join)
		got := m.joinAt(9).ErrorCode
		t.Run(name, func(t *testing.T) { wantGroupCode(t, got, test.want) })
	}
	wantSame(t, "state", b.describe(5, billing).State, "Stable")
}

func TestJoinWaitsForEveryMemberAndListsThemToTheLeader(t *testing.T) {
	b := startGroupBroker(t)
	leader, follower := b.soleMember(), b.member()
	follower.join.Protocols[0].Metadata = []byte("opaque")
	follower.conn.Send(3, follower.join)
	b.awaitGroup("PreparingRebalance", 2)
	wantGroupCode(t, leader.heartbeat(), kerr.RebalanceInProgress)

	led, followed := leader.joinAt(9), follower.joined()
	wantSame(t, "generations", []int32{led.Generation, followed.Generation}, []int32{2, 2})
	wantSame(t, "leader", followed.LeaderID, leader.id())
	wantSame(t, "members listed", []int{len(led.Members), len(followed.Members)}, []int{2, 0})
	wantSame(t, "the follower's metadata", string(led.Members[1].ProtocolMetadata), "opaque")
}

func TestJoinVersion0TakesItsSessionAsTheRebalanceTimeout(t *testing.T) {
	b := startGroupBroker(t)
	first, second := b.member(), b.member()
	first.joinAt(0)
	second.conn.Send(0, second.join)
	b.awaitGroup("PreparingRebalance", 2)
	wantSame(t, "members", len(first.joinAt(0).Members), 2)
}

func TestRebalanceTimeoutDropsAMemberThatDoesNotRejoin(t *testing.T) {
	b := startGroupBroker(t)
	absent, present := b.member(), b.member()
	absent.join.RebalanceTimeoutMillis, present.join.RebalanceTimeoutMillis = 50, 50
	absent.joinAt(3)
	wantSame(t, "members", len(present.joinAt(3).Members), 1)
	wantGroupCode(t, absent.heartbeat(), kerr.UnknownMemberID)
}

func TestFollowersSyncWaitsForTheLeadersWhileHeartbeatsSucceed(t *testing.T) {
	leader, follower := startGroupBroker(t).pair()
	wantGroupCode(t, follower.heartbeat(), nil)
	waiting := follower.syncRequest()
	follower.conn.Send(0, waiting)

	unnamed := leader.syncRequest()
	unnamed.Protocol = nil
	wantGroupCode(t, wiretest.Do[*kmsg.SyncGroupResponse](leader.conn, 5, unnamed).ErrorCode, kerr.InconsistentGroupProtocol)
	wantSame(t, "the assignment of one left out", leader.sync(follower.id(), "all").MemberAssignment, []byte{})
	wantSame(t, "assignment", string(wiretest.Receive[*kmsg.SyncGroupResponse](follower.conn, waiting).MemberAssignment), "all")
	wantSame(t, "stored assignment", string(follower.sync().MemberAssignment), "all")

	follower.generation--
	wantGroupCode(t, follower.heartbeat(), kerr.IllegalGeneration)
}

func TestFollowerThatRejoinsRebalancesOnlyWithNewMetadata(t *testing.T) {
	b := startGroupBroker(t)
	leader, follower := b.pair()
	leader.sync()
	wantSame(t, "generation", follower.joinAt(9).Generation, 2)
	wantGroupCode(t, leader.heartbeat(), nil)

	follower.join.Protocols[0].Metadata = []byte("changed")
	follower.conn.Send(9, follower.join)
	b.awaitGroup("PreparingRebalance", 2)
}

func TestRestartedStaticLeaderKeepsItsWorkAndFencesItsLastRun(t *testing.T) {
	b := startGroupBroker(t)
	run := func(version int16) (*rawMember, *kmsg.JoinGroupResponse) {
		m := b.member()
		m.join.InstanceID = new(overlong()[1:]) // the longest that fits
		return m, m.joinAt(version)
	}
	first, _ := run(5)
	first.sync(first.id(), "all")

	second, resp := run(8)
	wantSame(t, "leader", resp.LeaderID, first.id())
	wantGroupCode(t, first.heartbeat(), kerr.FencedInstanceID)

	b.restart()
	third, resp := run(9)
	wantSame(t, "leader", resp.LeaderID, third.id())
	wantSame(t, "skip assignment", resp.SkipAssignment, true)
	wantSame(t, "generation", resp.Generation, second.generation)
	wantSame(t, "assignment", string(third.sync().MemberAssignment), "all")

	leave := &kmsg.LeaveGroupRequest{Group: billing, Members: []kmsg.LeaveGroupRequestMember{{InstanceID: third.join.InstanceID}, {MemberID: "nobody"}}}
	left := wiretest.Do[*kmsg.LeaveGroupResponse](b.admin, 5, leave)
	wantSame(t, "codes", []int16{left.ErrorCode, left.Members[0].ErrorCode, left.Members[1].ErrorCode}, []int16{0, 0, kerr.UnknownMemberID.Code})
}

func TestGroupsAreListedDescribedAndDeletedAsKafkasToolsExpect(t *testing.T) {
	b := startGroupBroker(t)
	m := b.soleMember()
	m.commit("orders", 1)
	list := func(states, types []string) []kmsg.ListGroupsResponseGroup {
		return wiretest.Do[*kmsg.ListGroupsResponse](b.admin, 5, &kmsg.ListGroupsRequest{StatesFilter: states, TypesFilter: types}).Groups
	}
	remove := func() int16 {
		return wiretest.Do[*kmsg.DeleteGroupsResponse](b.admin, 2, &kmsg.DeleteGroupsRequest{Groups: []string{billing}}).Groups[0].ErrorCode
	}
	listed := list([]string{"stable"}, []string{"Classic"})[0]
	wantSame(t, "listing", []string{listed.Group, listed.ProtocolType, listed.GroupState, listed.GroupType}, []string{billing, "consumer", "Stable", "classic"})
	wantSame(t, "groups filtered out", len(list([]string{"Empty"}, nil))+len(list(nil, []string{"consumer"})), 0)

	g := b.describe(6, billing)
	wantSame(t, "description",
		[]string{g.State, g.Protocol, g.Members[0].ClientID, g.Members[0].ClientHost, string(g.Members[0].MemberAssignment)},
		[]string{"Stable", "range", "wiretest", "/127.0.0.1", "all"})
	wantSame(t, "operations", g.AuthorizedOperations, 3400)

	wantGroupCode(t, remove(), kerr.NonEmptyGroup)
	m.leave()
	wantSame(t, "state", b.describe(0, billing).State, "Empty")
	wantGroupCode(t, remove(), nil)
	wantGroupCode(t, remove(), kerr.GroupIDNotFound)

	b.restart()
	wantSame(t, "offsets", b.committed(), map[string]int64{})
	wantSame(t, "state", b.describe(5, billing).State, "Dead")
	wantGroupCode(t, b.describe(5, billing).ErrorCode, nil)
	wantGroupCode(t, b.describe(6, billing).ErrorCode, kerr.GroupIDNotFound)
}
