package server_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
	"github.com/kiesel-mq/kiesel/server"
)

// position is a partition of an OffsetFetch reply.
type position struct {
	Offset   int64
	Epoch    int32
	Metadata *string
	Code     int16
}

func (b *groupBroker) topicID(name string) [16]byte {
	return wiretest.Do[*kmsg.MetadataResponse](b.admin, 12, wiretest.Metadata(name)).Topics[0].TopicID
}

// fetchPosition asks for partition 0 of a topic, in the layout of the version.
func fetchPosition(c *wiretest.Conn, version int16, topic string, id [16]byte) position {
	resp := wiretest.Do[*kmsg.OffsetFetchResponse](c, version, &kmsg.OffsetFetchRequest{
		Group: billing, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: topic, Partitions: []int32{0}}},
		Groups: []kmsg.OffsetFetchRequestGroup{{
			Group: billing, Topics: []kmsg.OffsetFetchRequestGroupTopic{{Topic: topic, TopicID: id, Partitions: []int32{0}}},
		}},
	})
	if version >= 8 {
		p := resp.Groups[0].Topics[0].Partitions[0]
		return position{p.Offset, p.LeaderEpoch, p.Metadata, p.ErrorCode}
	}
	p := resp.Topics[0].Partitions[0]
	return position{p.Offset, p.LeaderEpoch, p.Metadata, p.ErrorCode}
}

func TestOffsetsTravelAtEveryVersion(t *testing.T) {
	b := startGroupBroker(t)
	tool, id := b.member(), b.topicID("orders")
	for version := range int16(11) {
		wantSame(t, "with nothing committed", fetchPosition(b.admin, version, "audit", b.topicID("audit")), position{-1, -1, new(""), 0})

		req := tool.commitRequest("orders", int64(version))
		req.Topics[0].TopicID = id
		req.Topics[0].Partitions[0].Metadata, req.Topics[0].Partitions[0].LeaderEpoch = new("note"), 7
		wantGroupCode(t, tool.send(version, req), nil)
		want := position{int64(version), -1, new("note"), 0}
		if version >= 6 {
			want.Epoch = 7
		}
		wantSame(t, "committed", fetchPosition(b.admin, version, "orders", id), want)
	}
	tool.commit("orders", 1)
	wantSame(t, "null metadata", fetchPosition(b.admin, 7, "orders", id).Metadata, new(""))
}

func TestOffsetFetchTakesNullForAllTopicsAndEmptyForNone(t *testing.T) {
	b := startGroupBroker(t)
	b.member().commit("orders", 1)
	b.member().commit("audit", 2)
	wantSame(t, "all", b.committed(), map[string]int64{"orders": 1, "audit": 2})
	none := &kmsg.OffsetFetchRequest{Group: billing, Topics: []kmsg.OffsetFetchRequestTopic{}}
	wantSame(t, "none", len(wiretest.Do[*kmsg.OffsetFetchResponse](b.admin, 7, none).Topics), 0)

	many := &kmsg.OffsetFetchRequest{Groups: []kmsg.OffsetFetchRequestGroup{{Group: billing}, {Group: "unknown"}}}
	groups := wiretest.Do[*kmsg.OffsetFetchResponse](b.admin, 10, many).Groups
	wantSame(t, "first topic", groups[0].Topics[0].TopicID, b.topicID("audit"))
	wantSame(t, "topics of an unknown group", len(groups[1].Topics), 0)
	wantGroupCode(t, groups[1].ErrorCode, nil)
}

func TestBrokerThatIsNoCoordinatorNeverSaysThereIsNoOffset(t *testing.T) {
	s, err := server.Start(t.Context(), server.Config{Listen: "127.0.0.1:0", Memory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	c := wiretest.Dial(t, s.Addr())
	wantGroupCode(t, fetchPosition(c, 1, "orders", [16]byte{}).Code, kerr.NotCoordinator)
	req := &kmsg.OffsetFetchRequest{Group: billing, Groups: []kmsg.OffsetFetchRequestGroup{{Group: billing}}}
	wantGroupCode(t, wiretest.Do[*kmsg.OffsetFetchResponse](c, 2, req).ErrorCode, kerr.NotCoordinator)
	wantGroupCode(t, wiretest.Do[*kmsg.OffsetFetchResponse](c, 8, req).Groups[0].ErrorCode, kerr.NotCoordinator)
	wantGroupCode(t, wiretest.Do[*kmsg.ListGroupsResponse](c, 0, new(kmsg.ListGroupsRequest)).ErrorCode, nil)
}

func TestCommitIsTakenWhileJoinsAreCollectedButNotBeforeTheSync(t *testing.T) {
	b := startGroupBroker(t)
	leader, follower := b.pair()
	wantGroupCode(t, follower.commit("orders", 1), kerr.RebalanceInProgress)
	leader.sync()
	leader.conn.Send(9, leader.join)
	b.awaitGroup("PreparingRebalance", 2)
	wantGroupCode(t, follower.commit("orders", 2), nil)
	wantGroupCode(t, b.member().commit("orders", 3), kerr.UnknownMemberID)
	wantSame(t, "offsets", b.committed(), map[string]int64{"orders": 2})
}

func TestCommitRefusesPartitionsOneByOne(t *testing.T) {
	b := startGroupBroker(t)
	tool := b.member()
	req := tool.commitRequest("orders", 5)
	req.Topics[0].Partitions = append(req.Topics[0].Partitions,
		kmsg.OffsetCommitRequestTopicPartition{Partition: 1, Metadata: new(strings.Repeat("x", 4097))},
		kmsg.OffsetCommitRequestTopicPartition{Partition: 3})
	var codes []int16
	for _, p := range wiretest.Do[*kmsg.OffsetCommitResponse](tool.conn, 8, req).Topics[0].Partitions {
		codes = append(codes, p.ErrorCode)
	}
	wantSame(t, "codes", codes, []int16{kerr.UnknownTopicOrPartition.Code, 0, kerr.OffsetMetadataTooLarge.Code})
	wantSame(t, "offsets", b.committed(), map[string]int64{"orders": 5})

	wantGroupCode(t, tool.commit("unknown", 1), kerr.UnknownTopicOrPartition)
	wantGroupCode(t, tool.send(10, tool.commitRequest("", 1)), kerr.UnknownTopicID)
	wantGroupCode(t, fetchPosition(b.admin, 10, "", [16]byte{1}).Code, kerr.UnknownTopicID)

	req.Group = overlong()
	req.Topics[0].Partitions = req.Topics[0].Partitions[:1]
	wantGroupCode(t, tool.send(8, req), kerr.InvalidGroupID)
	req.Group, req.Generation = "unknown", 1
	wantGroupCode(t, tool.send(8, req), kerr.IllegalGeneration)
	wantGroupCode(t, tool.send(9, req), kerr.GroupIDNotFound)
}

func TestOffsetsOfAnEmptyGroupExpireOnTheCalendar(t *testing.T) {
	b := startGroupBroker(t)
	m := b.soleMember()
	m.commit("orders", 1)
	m.leave()
	b.config.Host.Calendar.Advance(7*24*time.Hour + time.Minute)
	b.awaitGroup("Dead", 0)
	wantSame(t, "offsets", b.committed(), map[string]int64{})
}

func TestRecreatedTopicStartsWithNoOffsets(t *testing.T) {
	b := startGroupBroker(t)
	m := b.soleMember()
	m.commit("orders", 1)
	m.commit("audit", 2)
	remove := kmsg.NewPtrDeleteTopicsRequest()
	remove.TopicNames = []string{"orders"}
	wantGroupCode(t, wiretest.Do[*kmsg.DeleteTopicsResponse](b.admin, 5, remove).Topics[0].ErrorCode, nil)
	wantGroupCode(t, wiretest.Do[*kmsg.CreateTopicsResponse](b.admin, 5, wiretest.CreateTopic("orders", 3)).Topics[0].ErrorCode, nil)
	wantSame(t, "offsets", b.committed(), map[string]int64{"audit": 2})
	b.restart()
	wantSame(t, "offsets after a restart", b.committed(), map[string]int64{"audit": 2})
}

func TestOffsetDeleteSparesSubscribedTopics(t *testing.T) {
	b := startGroupBroker(t)
	req := &kmsg.OffsetDeleteRequest{Group: billing}
	for _, topic := range []string{"orders", "audit", "unknown"} {
		req.Topics = append(req.Topics, kmsg.OffsetDeleteRequestTopic{Topic: topic, Partitions: make([]kmsg.OffsetDeleteRequestTopicPartition, 1)})
	}
	wantGroupCode(t, wiretest.Do[*kmsg.OffsetDeleteResponse](b.admin, 0, req).ErrorCode, kerr.GroupIDNotFound)

	m := b.soleMember()
	m.commit("orders", 1)
	m.commit("audit", 2)
	topics := wiretest.Do[*kmsg.OffsetDeleteResponse](b.admin, 0, req).Topics
	for i, want := range []error{kerr.UnknownTopicOrPartition, kerr.GroupSubscribedToTopic, nil} {
		wantGroupCode(t, topics[i].Partitions[0].ErrorCode, want)
	}
	wantSame(t, "offsets", b.committed(), map[string]int64{"orders": 1})
}

func TestGroupsRecordsAreInKafkasPartitionWithValueVersion3(t *testing.T) {
	b := startGroupBroker(t)
	b.soleMember().commit("orders", 1)
	fetch := wiretest.Fetch("__consumer_offsets", 0)
	fetch.Topics[0].Partitions[0].Partition = 9
	var versions [][2]byte
	for _, batch := range wiretest.Batches(wiretest.Do[*kmsg.FetchResponse](b.admin, 11, fetch).Topics[0].Partitions[0].RecordBatches) {
		if err := batch.Each(func(r protocol.Record) bool {
			versions = append(versions, [2]byte{r.Key[1], r.Value[1]})
			return true
		}); err != nil {
			t.Fatal(err)
		}
	}
	wantSame(t, "versions of key and value", versions, [][2]byte{{2, 3}, {1, 3}})
}
