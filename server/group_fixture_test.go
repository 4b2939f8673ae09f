package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
	"github.com/kiesel-mq/kiesel/server"
)

const billing = "billing" // the group of these tests

// groupBroker is a broker with the topics orders and audit, whose disk outlasts a restart.
type groupBroker struct {
	*server.Server
	t      *testing.T
	config server.Config
	admin  *wiretest.Conn
}

// startGroupBroker takes settings as names and values in turn.
func startGroupBroker(t *testing.T, settings ...string) *groupBroker {
	t.Helper()
	b := &groupBroker{t: t, config: server.Config{
		Listen: "127.0.0.1:0", Memory: true, Settings: map[string]string{},
		Topics: []server.Topic{{Name: "orders", Partitions: 3}, {Name: "audit", Partitions: 1}},
		Host:   host.Host{FS: disk.NewMemory(), Calendar: new(clock.Calendar)},
	}}
	for i := 0; i < len(settings); i += 2 {
		b.config.Settings[settings[i]] = settings[i+1]
	}
	b.start()
	find := &kmsg.FindCoordinatorRequest{CoordinatorKey: billing}
	wantGroupCode(t, wiretest.Do[*kmsg.FindCoordinatorResponse](b.admin, 0, find).ErrorCode, nil)
	return b
}

func (b *groupBroker) start() {
	b.t.Helper()
	s, err := server.Start(b.t.Context(), b.config)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() { s.Close() })
	b.Server, b.config.Listen, b.admin = s, s.Addr(), wiretest.Dial(b.t, s.Addr())
}

func (b *groupBroker) restart() {
	b.Kill()
	b.start()
}

func (b *groupBroker) describe(version int16, group string) kmsg.DescribeGroupsResponseGroup {
	req := &kmsg.DescribeGroupsRequest{Groups: []string{group}, IncludeAuthorizedOperations: true}
	return wiretest.Do[*kmsg.DescribeGroupsResponse](b.admin, version, req).Groups[0]
}

// awaitGroup waits for a change that the protocol has no way to announce.
func (b *groupBroker) awaitGroup(state string, members int) {
	b.t.Helper()
	tick, deadline := time.Tick(2*time.Millisecond), time.After(wiretest.Patience)
	for g := b.describe(5, billing); g.State != state || len(g.Members) != members; g = b.describe(5, billing) {
		select {
		case <-tick:
		case <-deadline:
			b.t.Fatalf("the group is %s with %d members, want %s with %d", g.State, len(g.Members), state, members)
		}
	}
}

// committed returns the group's offset in partition 0 of each topic that has one.
func (b *groupBroker) committed() map[string]int64 {
	offsets := map[string]int64{}
	for _, topic := range wiretest.Do[*kmsg.OffsetFetchResponse](b.admin, 7, &kmsg.OffsetFetchRequest{Group: billing}).Topics {
		offsets[topic.Topic] = topic.Partitions[0].Offset
	}
	return offsets
}

// rawMember is a member of the group that sends each request by hand.
type rawMember struct {
	t    *testing.T
	conn *wiretest.Conn
	join *kmsg.JoinGroupRequest // what it joins with; it keeps the member id

	generation int32
}

func (b *groupBroker) member() *rawMember {
	subscription := kmsg.ConsumerMemberMetadata{Topics: []string{"orders"}}
	return &rawMember{t: b.t, conn: wiretest.Dial(b.t, b.Addr()), generation: -1, join: &kmsg.JoinGroupRequest{
		Group: billing, SessionTimeoutMillis: 60_000, RebalanceTimeoutMillis: 60_000, ProtocolType: "consumer",
		Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range", Metadata: subscription.AppendTo(nil)}},
	}}
}

// soleMember returns the one member of a stable group. Its assignment is "all".
func (b *groupBroker) soleMember() *rawMember {
	m := b.member()
	wantGroupCode(b.t, m.joinAt(3).ErrorCode, nil)
	wantGroupCode(b.t, m.sync(m.id(), "all").ErrorCode, nil)
	return m
}

// pair returns two members that have joined generation 2 and not yet synced.
func (b *groupBroker) pair() (leader, follower *rawMember) {
	leader, follower = b.soleMember(), b.member()
	follower.conn.Send(3, follower.join)
	b.awaitGroup("PreparingRebalance", 2)
	wantGroupCode(b.t, leader.joinAt(9).ErrorCode, nil)
	wantGroupCode(b.t, follower.joined().ErrorCode, nil)
	return leader, follower
}

func (m *rawMember) id() string { return m.join.MemberID }

func (m *rawMember) joinAt(version int16) *kmsg.JoinGroupResponse {
	m.conn.Send(version, m.join)
	return m.joined()
}

func (m *rawMember) joined() *kmsg.JoinGroupResponse {
	m.t.Helper()
	resp := wiretest.Receive[*kmsg.JoinGroupResponse](m.conn, m.join)
	m.join.MemberID, m.generation = resp.MemberID, resp.Generation
	return resp
}

// syncRequest takes member ids and their assignments in turn.
func (m *rawMember) syncRequest(assignments ...string) *kmsg.SyncGroupRequest {
	req := &kmsg.SyncGroupRequest{
		Group: billing, Generation: m.generation, MemberID: m.id(), InstanceID: m.join.InstanceID,
		ProtocolType: new("consumer"), Protocol: new("range"),
	}
	for i := 0; i < len(assignments); i += 2 {
		req.GroupAssignment = append(req.GroupAssignment,
			kmsg.SyncGroupRequestGroupAssignment{MemberID: assignments[i], MemberAssignment: []byte(assignments[i+1])})
	}
	return req
}

func (m *rawMember) sync(assignments ...string) *kmsg.SyncGroupResponse {
	return wiretest.Do[*kmsg.SyncGroupResponse](m.conn, 5, m.syncRequest(assignments...))
}

func (m *rawMember) heartbeat() int16 {
	req := &kmsg.HeartbeatRequest{Group: billing, Generation: m.generation, MemberID: m.id(), InstanceID: m.join.InstanceID}
	return wiretest.Do[*kmsg.HeartbeatResponse](m.conn, 4, req).ErrorCode
}

func (m *rawMember) leave() int16 {
	return wiretest.Do[*kmsg.LeaveGroupResponse](m.conn, 0, &kmsg.LeaveGroupRequest{Group: billing, MemberID: m.id()}).ErrorCode
}

// commitRequest commits an offset in partition 0.
func (m *rawMember) commitRequest(topic string, offset int64) *kmsg.OffsetCommitRequest {
	return &kmsg.OffsetCommitRequest{
		Group: billing, Generation: m.generation, MemberID: m.id(), RetentionTimeMillis: -1,
		Topics: []kmsg.OffsetCommitRequestTopic{{Topic: topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset}}}},
	}
}

func (m *rawMember) send(version int16, req *kmsg.OffsetCommitRequest) int16 {
	return wiretest.Do[*kmsg.OffsetCommitResponse](m.conn, version, req).Topics[0].Partitions[0].ErrorCode
}

func (m *rawMember) commit(topic string, offset int64) int16 {
	return m.send(8, m.commitRequest(topic, offset))
}

func wantGroupCode(t *testing.T, got int16, want error) {
	t.Helper()
	if got != protocol.ErrorCode(want) {
		t.Fatalf("got error %v, want %v", kerr.ErrorForCode(got), want)
	}
}

func wantSame[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// overlong is a string that a flexible request can carry and a record cannot.
func overlong() string { return strings.Repeat("x", 1<<15) }
