package command

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Default, as a number of partitions or replicas, asks for the broker's default.
const Default = -1

// MaxPartitions is the most partitions that a cluster holds.
const MaxPartitions = 500_000

// CreateTopic makes a topic, from two numbers or from an assignment.
type CreateTopic struct {
	Name       string
	Partitions int32
	Replicas   int16
	Assignment []Assignment       `json:",omitempty"`
	Config     map[string]*string `json:",omitempty"`
}

// NewTopic returns the command for a topic that a user asked for, where 0 stands for a default.
func NewTopic(name string, partitions, replicas int) (CreateTopic, error) {
	if partitions < 0 || partitions > MaxPartitions || replicas < 0 || replicas > math.MaxInt16 {
		return CreateTopic{}, fmt.Errorf("the topic %q cannot have %d partitions of %d replicas", name, partitions, replicas)
	}
	create := CreateTopic{Name: name, Partitions: int32(cmp.Or(partitions, Default)), Replicas: int16(cmp.Or(replicas, Default))}
	return create, metadata.CheckTopicName(name)
}

// Assignment names the brokers that hold a partition.
type Assignment struct {
	Partition int32
	Replicas  []int32
}

// GrowTopic raises the number of a topic's partitions.
type GrowTopic struct {
	Name       string
	Partitions int32
	Assignment [][]int32 // of the new partitions; nil leaves it to the controller
}

// DeleteTopic deletes the topic with that id, or else with that name.
type DeleteTopic struct {
	Name string
	ID   protocol.ID
}

func (d *decision) createTopic(c *CreateTopic, result *Result) error {
	if err := d.checkNewName(c.Name); err != nil {
		return err
	}
	overrides, err := topicOverrides(c.Config)
	if err != nil {
		return err
	}
	assignment, err := d.newAssignment(c)
	if err != nil {
		return err
	}
	topic := &metadata.Topic{ID: d.NewID(), Name: c.Name, Config: overrides}
	d.emit(metadata.Record{Topic: topic})
	d.addPartitions(topic, assignment)
	result.TopicID, result.Partitions, result.Replicas = topic.ID, int32(len(assignment)), int16(len(assignment[0]))
	return nil
}

func (d *decision) checkNewName(name string) error {
	switch lookalike := d.image.Lookalike(name); {
	case lookalike == "":
		return metadata.CheckTopicName(name)
	case lookalike == name:
		return protocol.Errorf(kerr.TopicAlreadyExists, "Topic '%s' already exists.", name)
	default:
		return protocol.Errorf(kerr.InvalidTopicException, "Topic '%s' collides with existing topic: %s", name, lookalike)
	}
}

func topicOverrides(given map[string]*string) (map[string]string, error) {
	overrides := make(map[string]string, len(given))
	for name, value := range given {
		if value == nil {
			return nil, protocol.Errorf(kerr.InvalidConfig, "the topic config %s cannot be null", name)
		}
		overrides[name] = *value
	}
	return overrides, config.CheckTopic(overrides)
}

// newAssignment returns the replicas of each partition of a new topic.
func (d *decision) newAssignment(c *CreateTopic) ([][]int32, error) {
	partitions, replicas := c.Partitions, c.Replicas
	switch {
	case len(c.Assignment) > 0 && (partitions != Default || replicas != Default):
		return nil, protocol.Errorf(kerr.InvalidRequest, "with an assignment, the partitions and the replication factor must be -1")
	case len(c.Assignment) > 0:
		return d.givenAssignment(c.Assignment)
	case replicas < Default || replicas == 0:
		return nil, protocol.Errorf(kerr.InvalidReplicationFactor, "the replication factor must be at least 1, or -1 for the default")
	case partitions < Default || partitions == 0:
		return nil, protocol.Errorf(kerr.InvalidPartitions, "the number of partitions must be at least 1, or -1 for the default")
	}
	if partitions == Default {
		partitions = d.view().Broker().DefaultPartitions
	}
	if replicas == Default {
		replicas = d.view().Broker().DefaultReplicas
	}
	return d.place(int(partitions), int(replicas))
}

func (d *decision) givenAssignment(given []Assignment) ([][]int32, error) {
	assignment := make([][]int32, len(given))
	for _, a := range given {
		if a.Partition < 0 || int(a.Partition) >= len(given) || assignment[a.Partition] != nil {
			return nil, badAssignment("its partitions must be numbered from 0, each once")
		}
		assignment[a.Partition] = a.Replicas
	}
	return assignment, d.checkAssignment(assignment, len(assignment[0]))
}

func (d *decision) checkAssignment(assignment [][]int32, replicaCount int) error {
	for _, replicas := range assignment {
		switch err := d.checkReplicas(replicas); {
		case err != nil:
			return err
		case len(replicas) != replicaCount:
			return badAssignment("it gives a partition %d replicas, and others have %d", len(replicas), replicaCount)
		case !slices.ContainsFunc(replicas, d.image.IsLive):
			return badAssignment("none of the brokers %v is running", replicas)
		}
	}
	return d.checkRoom(len(assignment))
}

func (d *decision) checkReplicas(replicas []int32) error {
	if len(replicas) == 0 {
		return badAssignment("it gives a partition no replica")
	}
	for i, id := range replicas {
		if d.image.Broker(id) == nil {
			return badAssignment("no broker %d is registered", id)
		}
		if slices.Contains(replicas[:i], id) {
			return badAssignment("it names broker %d twice for one partition", id)
		}
	}
	return nil
}

func badAssignment(format string, args ...any) error {
	return protocol.Errorf(kerr.InvalidReplicaAssignment, "the assignment is invalid: "+format, args...)
}

func (d *decision) checkRoom(partitions int) error {
	if d.image.PartitionCount()+partitions > MaxPartitions {
		return protocol.Errorf(kerr.PolicyViolation, "a cluster holds at most %d partitions", MaxPartitions)
	}
	return nil
}

func (d *decision) addPartitions(topic *metadata.Topic, assignment [][]int32) {
	first := len(topic.Partitions)
	for i, replicas := range assignment {
		isr := keep(replicas, d.image.IsLive)
		partition := &metadata.Partition{Replicas: replicas, ISR: isr, Leader: isr[0]}
		d.emit(metadata.PartitionChange(topic.PartitionID(int32(first+i)), partition))
	}
}

func (d *decision) growTopic(c *GrowTopic) (err error) {
	topic := d.image.Topic(c.Name)
	if topic == nil {
		return kerr.UnknownTopicOrPartition
	}
	added, replicas := int(c.Partitions)-len(topic.Partitions), len(topic.Partitions[0].Replicas)-len(topic.Partitions[0].Removing)
	assignment := c.Assignment
	switch {
	case metadata.IsInternal(c.Name):
		err = protocol.Errorf(kerr.InvalidTopicException, "%s cannot grow: its keys would be looked for in other partitions", c.Name)
	case added <= 0:
		err = protocol.Errorf(kerr.InvalidPartitions, "the topic has %d partitions, and %d would be no more", len(topic.Partitions), c.Partitions)
	case assignment == nil:
		assignment, err = d.place(added, replicas)
	case len(assignment) != added:
		err = badAssignment("it covers %d partitions, and %d are added", len(assignment), added)
	default:
		err = d.checkAssignment(assignment, replicas)
	}
	if err == nil {
		d.addPartitions(topic, assignment)
	}
	return err
}

func (d *decision) deleteTopic(c *DeleteTopic, result *Result) error {
	topic, missing := d.image.Topic(c.Name), kerr.UnknownTopicOrPartition
	if c.ID != (protocol.ID{}) {
		topic, missing = d.image.TopicByID(c.ID), kerr.UnknownTopicID
	}
	if topic == nil {
		return missing
	}
	if topic.Name == metadata.TransactionsTopic {
		return protocol.Errorf(kerr.InvalidTopicException, "%s cannot be deleted: open transactions would never end", topic.Name)
	}
	result.Topic, result.TopicID = topic.Name, topic.ID
	d.emit(metadata.Record{DeleteTopic: &topic.ID})
	return nil
}
