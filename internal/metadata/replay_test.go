package metadata

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"pgregory.net/rapid"

	"github.com/kiesel-mq/kiesel/protocol"
)

func replay(t tester, image *Image, records ...Record) Change {
	t.Helper()
	change, err := image.Replay(image.Index+1, records)
	check(t, err)
	return change
}

func create(name string, id byte) Record {
	return Record{Topic: &Topic{ID: protocol.ID{id}, Name: name}}
}
func remove(id byte) Record { return Record{DeleteTopic: &protocol.ID{id}} }

// drawChange replays an entry of a few records that the controller might have decided on.
func drawChange(t *rapid.T, image *Image) Change {
	draft := image.Draft(image.Index + 1)
	var records []Record
	for i := range rapid.IntRange(1, 4).Draw(t, "records") {
		n := rapid.Int32Range(0, 3).Draw(t, "n")
		name, settings := fmt.Sprint("t.", n), map[string]string{"a": fmt.Sprint(draft.Index)}
		var record Record
		switch topic, kind := draft.Topic(name), rapid.IntRange(0, 10).Draw(t, "kind"); {
		case kind == 10:
			record.GroupConfig = &GroupConfig{Group: name}
		case kind == 9:
			record.GroupConfig = &GroupConfig{name, settings}
		case kind == 8:
			record.NextProducerID = draft.NextProducerID + 1000
		case kind == 7:
			record.Broker = &Broker{ID: n, Epoch: int64(draft.Index)}
		case kind == 6:
			record.BrokerConfig = &BrokerConfig{n - 1, settings}
		case topic == nil:
			record.Topic = &Topic{ID: protocol.ID{byte(draft.Index), byte(i)}, Name: name}
		case kind == 0:
			record.DeleteTopic = &topic.ID
		case kind == 1:
			record.Topic = &Topic{ID: topic.ID, Name: name, Config: settings}
		default:
			index := rapid.Int32Range(0, int32(len(topic.Partitions))).Draw(t, "partition")
			record = PartitionChange(topic.PartitionID(index), &Partition{Replicas: []int32{n}, Epoch: int32(draft.Index)})
		}
		check(t, draft.Apply(record))
		records = append(records, record)
	}
	return replay(t, image, records...)
}

// dump returns all that can be asked of an image, by every index that it keeps.
func dump(m *Image) string {
	var text strings.Builder
	fmt.Fprintln(&text, m.NextProducerID, m.PartitionCount(), m.deleted, m.brokerConfigs, m.groupConfigs, m.byID.Len(), m.byMetricName.Values())
	for _, broker := range m.Brokers() {
		fmt.Fprintln(&text, *broker)
	}
	for topic := range m.Topics() {
		fmt.Fprintln(&text, topic.ID, topic.Name, topic.Config, m.TopicByID(topic.ID) == topic)
		for _, partition := range topic.Partitions {
			fmt.Fprintln(&text, *partition)
		}
	}
	return text.String()
}

func TestImageEqualsTheReplayOfItsSnapshot(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		image := new(Image)
		for range 12 {
			image = drawChange(t, image).New
		}
		records, err := Decode(Encode(image.Snapshot()))
		check(t, err)
		expect(t, "restored", dump(replay(t, new(Image), records...).New), dump(image))
	})
}

func TestOldImagesNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		image, seen := new(Image), map[*Image]string{}
		for range 12 {
			next := drawChange(t, image).New
			seen[next] = dump(next)
			drawChange(t, image) // a sibling that is thrown away
			image = next
		}
		for old, want := range seen {
			expect(t, "old image", dump(old), want)
		}
	})
}

func TestOnlyTheLastDeletionsAreRemembered(t *testing.T) {
	records := make([]Record, rememberedDeletions+1)
	for i := range records {
		records[i].DeleteTopic = new(protocol.ID)
		binary.BigEndian.PutUint32(records[i].DeleteTopic[:], uint32(i))
	}
	var image *Image
	allocations := testing.AllocsPerRun(1, func() { image = replay(t, new(Image), records...).New })
	expect(t, "the first", image.WasDeleted(*records[0].DeleteTopic), false)
	expect(t, "the second", image.WasDeleted(*records[1].DeleteTopic), true)
	if allocations >= rememberedDeletions {
		t.Errorf("%v allocations: the list is copied for each deletion", allocations)
	}
}

func TestPartitionNeedsAPlace(t *testing.T) {
	image := replay(t, new(Image), create("a", 1)).New
	for _, id := range []protocol.PartitionID{{Topic: protocol.ID{2}}, {Topic: protocol.ID{1}, Index: 1}, {Topic: protocol.ID{1}, Index: -1}} {
		if _, err := image.Replay(2, []Record{PartitionChange(id, new(Partition))}); err == nil {
			t.Errorf("%v was accepted", id)
		}
	}
}

func TestStoredFormatIsStable(t *testing.T) {
	const id = `"AQAAAAAAAAAAAAAAAAAAAA"`
	const stored = `[{"cluster_id":"c"},{"next_producer_id":1000},{"broker":{"id":1,"epoch":2,"incarnation":` + id +
		`,"rack":"r","endpoints":[{"listener":"L","host":"h","port":3}],"fenced":true}},` +
		`{"broker_config":{"node":-1,"config":{"a":"b"}}},{"topic":{"id":` + id + `,"name":"t","config":{"a":"b"}}},` +
		`{"partition":{"topic":` + id + `,"index":0,"replicas":[1,2,3],"isr":[1],"leader":1,"leader_epoch":4,"epoch":5,` +
		`"eligible":[2],"last_known":[3]}},{"delete_topic":` + id + `}]`
	records, err := Decode([]byte(stored))
	check(t, err)
	expect(t, "encoded again", string(Encode(records)), stored)
	if _, err := Decode([]byte(`[{"from_the_future":1}]`)); err == nil {
		t.Error("an unknown field was skipped")
	}
}

func TestTopicsAreFoundInOrderAndByLookalike(t *testing.T) {
	image := replay(t, new(Image), create("c", 1), create("a.b", 2), create("b", 3), create("d_e", 4), remove(4)).New
	expect(t, "from b", slices.Collect(image.TopicsFrom("b")), []*Topic{image.Topic("b"), image.Topic("c")})
	expect(t, "lookalike", image.Lookalike("a_b"), "a.b")
	expect(t, "lookalike of a deleted topic", image.Lookalike("d.e"), "")
}

func TestTopicNamesFollowKafkasRules(t *testing.T) {
	for _, name := range []string{"aZ0._-", "...", strings.Repeat("x", 249)} {
		check(t, CheckTopicName(name))
	}
	for _, name := range []string{"", ".", "..", "a b", "a/b", "é", strings.Repeat("x", 250)} {
		expectError(t, CheckTopicName(name), kerr.InvalidTopicException)
	}
}
