package command

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

func TestBadTopicCommandsEarnKafkasCodes(t *testing.T) {
	on := func(partition int32, replicas ...int32) Assignment { return Assignment{partition, replicas} }
	grow := func(name string, partitions int32, assignment ...[]int32) Command {
		return Command{GrowTopic: &GrowTopic{name, partitions, assignment}}
	}
	configured := func(value *string) Command {
		return Command{CreateTopic: &CreateTopic{Name: "t", Partitions: 1, Replicas: 1, Config: map[string]*string{"retention.ms": value}}}
	}
	for want, commands := range map[*kerr.Error][]Command{
		kerr.TopicAlreadyExists:       {create("a.b", 1, 1)},
		kerr.InvalidTopicException:    {create("a_b", 1, 1), create("", 1, 1)},
		kerr.InvalidPartitions:        {create("t", 0, 1), create("t", -2, 1), grow("a.b", 2)},
		kerr.InvalidReplicationFactor: {create("t", 1, 0), create("t", 1, -2), create("t", 1, 4)},
		kerr.PolicyViolation:          {create("t", MaxPartitions-1, 1), grow("a.b", MaxPartitions+1)},
		kerr.InvalidConfig:            {configured(nil), configured(new("soon"))},
		kerr.InvalidRequest:           {{CreateTopic: &CreateTopic{Name: "t", Partitions: 1, Assignment: []Assignment{on(0, 1)}}}},
		kerr.UnknownTopicOrPartition:  {grow("t", 2), {DeleteTopic: &DeleteTopic{Name: "t"}}},
		kerr.UnknownTopicID:           {{DeleteTopic: &DeleteTopic{Name: "a.b", ID: protocol.ID{1}}}},
		kerr.InvalidReplicaAssignment: {
			assign("t", on(1, 1)), assign("t", on(0, 1), on(0, 2)), assign("t", on(0)), assign("t", on(0, 1, 1)),
			assign("t", on(0, 9)), assign("t", on(0, 3)), assign("t", on(0, 1), on(1, 1, 2)),
			grow("a.b", 4, []int32{1}), grow("a.b", 3, []int32{1, 2}),
		},
	} {
		t.Run(want.Message, func(t *testing.T) {
			c := newCluster(t, "", "", "")
			c.restart(3, true)
			c.must(create("a.b", 2, 1))
			for _, command := range commands {
				c.refuses(command, want)
			}
		})
	}
}

func TestTopicTakesTheBrokersDefaults(t *testing.T) {
	c := newCluster(t, "", "")
	c.static = map[string]string{"num.partitions": "3", "default.replication.factor": "2"}
	got := c.must(create("t", Default, Default))
	expect(t, "result", got, Result{TopicID: c.Topic("t").ID, Partitions: 3, Replicas: 2})
}

func TestGivenAssignmentIsKeptAndLedByARunningBroker(t *testing.T) {
	c := newCluster(t, "", "", "")
	c.restart(3, true)
	c.must(assign("t", Assignment{1, []int32{3, 1}}, Assignment{0, []int32{2, 1}}))
	c.must(Command{GrowTopic: &GrowTopic{"t", 3, [][]int32{{1, 2}}}})
	expect(t, "partitions", c.Topic("t").Partitions, []*metadata.Partition{
		{Replicas: []int32{2, 1}, ISR: []int32{2, 1}, Leader: 2},
		{Replicas: []int32{3, 1}, ISR: []int32{1}, Leader: 1},
		{Replicas: []int32{1, 2}, ISR: []int32{1, 2}, Leader: 1},
	})
}

func TestDeletionFreesTheName(t *testing.T) {
	c := newCluster(t, "")
	for _, byID := range []bool{true, false} {
		id, deletion := c.must(create("t", 2, 1)).TopicID, DeleteTopic{Name: "t"}
		if byID {
			deletion = DeleteTopic{ID: id}
		}
		expect(t, "result", c.must(Command{DeleteTopic: &deletion}), Result{Topic: "t", TopicID: id})
		expect(t, "partitions", c.PartitionCount(), 0)
	}
}

func TestTransactionsTopicCannotBeDeleted(t *testing.T) {
	c := newCluster(t, "")
	c.must(create(metadata.TransactionsTopic, 1, 1))
	c.refuses(Command{DeleteTopic: &DeleteTopic{Name: metadata.TransactionsTopic}}, kerr.InvalidTopicException)
}
