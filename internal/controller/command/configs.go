package command

import (
	"maps"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// AlterConfig edits the overrides of a topic, a broker or a group.
type AlterConfig struct {
	Kind    kmsg.ConfigResourceType
	Name    string // of a broker: its id, or "" for all
	Replace bool   // drops the overrides that the edits do not set
	Edits   []ConfigEdit
}

// ConfigEdit changes one setting.
type ConfigEdit struct {
	Name  string
	Op    kmsg.IncrementalAlterConfigOp
	Value string
}

func (d *decision) alterConfig(c *AlterConfig) error {
	switch c.Kind {
	case kmsg.ConfigResourceTypeTopic:
		return d.alterTopicConfig(c)
	case kmsg.ConfigResourceTypeBroker:
		return d.alterBrokerConfig(c)
	case kmsg.ConfigResourceTypeGroupConfig:
		return d.alterGroupConfig(c)
	}
	return protocol.Errorf(kerr.InvalidRequest, "resources of type %d have no configs here", c.Kind)
}

func (d *decision) alterTopicConfig(c *AlterConfig) error {
	if c.Name == "" {
		return protocol.Errorf(kerr.InvalidRequest, "topics have no default resource: name one")
	}
	topic := d.image.Topic(c.Name)
	var current map[string]string
	if topic != nil {
		current = topic.Config
	}
	next, err := c.applyTo(current, config.TopicSettings(), kerr.InvalidConfig)
	if err == nil {
		err = config.CheckTopic(next)
	}
	switch {
	case err != nil:
		return err
	case topic == nil:
		return protocol.Errorf(kerr.UnknownTopicOrPartition, "The topic '%s' does not exist.", c.Name)
	case !maps.Equal(next, current):
		d.emit(metadata.Record{Topic: &metadata.Topic{ID: topic.ID, Name: topic.Name, Config: next}})
		d.reviseTopic(d.image.Topic(c.Name), isWanting, asItIs)
	}
	return nil
}

func (d *decision) alterBrokerConfig(c *AlterConfig) error {
	node := int32(metadata.AllBrokers)
	if c.Name != "" {
		id, err := strconv.ParseInt(c.Name, 10, 32)
		if node = int32(id); err != nil || d.image.Broker(node) == nil {
			return protocol.Errorf(kerr.InvalidRequest, "%q is not the id of a registered broker", c.Name)
		}
	}
	current := d.image.BrokerConfig(node)
	next, err := c.applyTo(current, config.BrokerSettings(), kerr.InvalidRequest)
	if err == nil {
		err = config.CheckDynamic(next)
	}
	if err == nil && !maps.Equal(next, current) {
		d.emit(metadata.Record{BrokerConfig: &metadata.BrokerConfig{Node: node, Config: next}})
		d.reviseWhere(isWanting, asItIs)
	}
	return err
}

// alterGroupConfig needs no group: the overrides wait for one, and outlive it.
func (d *decision) alterGroupConfig(c *AlterConfig) error {
	if c.Name == "" {
		return protocol.Errorf(kerr.InvalidRequest, "groups have no default resource: name one")
	}
	current := d.image.GroupConfig(c.Name)
	next, err := c.applyTo(current, config.GroupSettings(), kerr.InvalidConfig)
	if err == nil {
		err = d.image.View(d.NodeID, d.Static).CheckGroup(next)
	}
	if err == nil && !maps.Equal(next, current) {
		d.emit(metadata.Record{GroupConfig: &metadata.GroupConfig{Group: c.Name, Config: next}})
	}
	return err
}

// applyTo returns the overrides after the edits. A list that has no override is edited from its default.
func (c *AlterConfig) applyTo(current map[string]string, table config.Table, refusal *kerr.Error) (map[string]string, error) {
	next := map[string]string{}
	if !c.Replace {
		maps.Copy(next, current)
	}
	for _, edit := range c.Edits {
		switch edit.Op {
		case kmsg.IncrementalAlterConfigOpSet:
			next[edit.Name] = edit.Value
		case kmsg.IncrementalAlterConfigOpDelete:
			delete(next, edit.Name)
		case kmsg.IncrementalAlterConfigOpAppend, kmsg.IncrementalAlterConfigOpSubtract:
			setting := table[edit.Name]
			if setting == nil || setting.Type != kmsg.ConfigTypeList {
				return nil, protocol.Errorf(refusal, "%s is no list, so nothing can be appended to it or subtracted", edit.Name)
			}
			list, set := next[edit.Name]
			if !set && setting.Default != nil {
				list = *setting.Default
			}
			next[edit.Name] = edit.applyToList(list)
		default:
			return nil, protocol.Errorf(kerr.InvalidRequest, "the operation %d on %s is unknown", edit.Op, edit.Name)
		}
	}
	return next, nil
}

func (e ConfigEdit) applyToList(list string) string {
	items, given := config.SplitList(list), config.SplitList(e.Value)
	if e.Op == kmsg.IncrementalAlterConfigOpAppend {
		return strings.Join(union(items, given...), ",")
	}
	return strings.Join(without(items, given...), ",")
}
