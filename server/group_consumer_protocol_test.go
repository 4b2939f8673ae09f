package server_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

func (b *groupBroker) describeConsumers() kmsg.ConsumerGroupDescribeResponseGroup {
	req := &kmsg.ConsumerGroupDescribeRequest{Groups: []string{billing}}
	return wiretest.Do[*kmsg.ConsumerGroupDescribeResponse](b.admin, 1, req).Groups[0]
}

func (b *groupBroker) consumerHeartbeat(version int16, req *kmsg.ConsumerGroupHeartbeatRequest) *kmsg.ConsumerGroupHeartbeatResponse {
	return wiretest.Do[*kmsg.ConsumerGroupHeartbeatResponse](b.admin, version, req)
}

func consumerJoin(id string) *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{
		Group: billing, MemberID: id, RebalanceTimeoutMillis: 60_000,
		SubscribedTopicNames: []string{"orders"}, Topics: []kmsg.ConsumerGroupHeartbeatRequestTopic{},
	}
}

func TestConsumerProtocolRebalancesAndCarriesOnAcrossABrokerRestart(t *testing.T) {
	tm := newTeam(t)
	first := tm.hire(kgo.ServerSideBalancer())
	tm.produce("one")
	tm.awaitValues([]*consumer{first}, "one")
	both := []*consumer{first, tm.hire(kgo.ServerSideBalancer())}
	tm.awaitShares(both, 1, 2)
	before := tm.describeConsumers()
	wantSame(t, "state", before.State, "Stable")

	tm.restart()
	tm.produce("two")
	tm.awaitValues(both, "one", "two")
	wantSame(t, "group epoch", tm.describeConsumers().Epoch, before.Epoch)
	tm.await("only the partition that moved has been revoked", func() bool { return both[0].revoked+both[1].revoked == 1 })

	first.CloseAllowingRebalance()
	tm.awaitShares(both[1:], 3)
	tm.produce("three")
	tm.awaitValues(both, "one", "two", "three")
}

func TestConsumerJoinIsRefusedWithoutItsRequiredFields(t *testing.T) {
	b := startGroupBroker(t)
	type request = kmsg.ConsumerGroupHeartbeatRequest
	for _, spoil := range []func(*request){
		func(r *request) { r.RebalanceTimeoutMillis = -1 },
		func(r *request) { r.SubscribedTopicNames = nil },
		func(r *request) { r.Topics = nil },
		func(r *request) { r.Topics = make([]kmsg.ConsumerGroupHeartbeatRequestTopic, 1) },
		func(r *request) { r.MemberID = "" },
		func(r *request) { r.MemberID = overlong() },
		func(r *request) { r.Group = overlong() },
	} {
		req := consumerJoin("a")
		spoil(req)
		wantGroupCode(t, b.consumerHeartbeat(1, req).ErrorCode, kerr.InvalidRequest)
	}
}

func TestFirstVersionMakesAMemberIDOnlyIfTheClientHasNone(t *testing.T) {
	b := startGroupBroker(t)
	wantSame(t, "supplied id", *b.consumerHeartbeat(0, consumerJoin("mine")).MemberID, "mine")
	wantSame(t, "length of a new id", len(*b.consumerHeartbeat(0, consumerJoin("")).MemberID), 22)
}

// Java's admin client falls back to DescribeGroups only on this code.
func TestMissingOrClassicGroupIsNotFoundAsAConsumerGroup(t *testing.T) {
	b := startGroupBroker(t)
	wantGroupCode(t, b.describeConsumers().ErrorCode, kerr.GroupIDNotFound)
	b.soleMember()
	wantGroupCode(t, b.describeConsumers().ErrorCode, kerr.GroupIDNotFound)
}

func TestGroupSettingsTakeEffectAndOutlastARestart(t *testing.T) {
	b := startGroupBroker(t, "group.consumer.min.heartbeat.interval.ms", "10")
	alter := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: billing,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "consumer.heartbeat.interval.ms", Value: new("30")}},
	}}}
	wantGroupCode(t, wiretest.Do[*kmsg.IncrementalAlterConfigsResponse](b.admin, 1, alter).Resources[0].ErrorCode, nil)
	b.restart()
	wantSame(t, "heartbeat interval", b.consumerHeartbeat(1, consumerJoin("a")).HeartbeatIntervalMillis, 30)
}
