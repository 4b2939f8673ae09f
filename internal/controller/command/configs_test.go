package command

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

const (
	opSet      = kmsg.IncrementalAlterConfigOpSet
	opDelete   = kmsg.IncrementalAlterConfigOpDelete
	opAppend   = kmsg.IncrementalAlterConfigOpAppend
	opSubtract = kmsg.IncrementalAlterConfigOpSubtract

	ofTopic  = kmsg.ConfigResourceTypeTopic
	ofBroker = kmsg.ConfigResourceTypeBroker
)

func alter(kind kmsg.ConfigResourceType, name string, edits ...ConfigEdit) Command {
	return Command{AlterConfig: &AlterConfig{Kind: kind, Name: name, Edits: edits}}
}

func TestListsAreEditedFromTheirDefault(t *testing.T) {
	const policy = "cleanup.policy"
	for edit, want := range map[ConfigEdit]string{
		{policy, opAppend, "compact"}:                 "delete,compact",
		{policy, opAppend, "compact, delete,compact"}: "delete,compact",
		{policy, opSubtract, "compact"}:               "delete",
		{policy, opSubtract, "delete"}:                "",
	} {
		c := newCluster(t, "")
		c.must(create("t", 1, 1))
		c.must(alter(ofTopic, "t", edit))
		expect(t, edit.Value, c.Topic("t").Config, map[string]string{policy: want})
	}
}

func TestEditsKeepOtherOverridesUnlessTheyReplace(t *testing.T) {
	c := newCluster(t, "")
	c.must(create("t", 2, 1))
	c.must(alter(ofTopic, "t", ConfigEdit{"retention.ms", opSet, "1"}, ConfigEdit{"segment.ms", opSet, "2"}))
	c.must(alter(ofTopic, "t", ConfigEdit{"segment.ms", opDelete, ""}))
	expect(t, "edited", c.Topic("t").Config, map[string]string{"retention.ms": "1"})

	replace := alter(ofTopic, "t", ConfigEdit{"flush.ms", opSet, "3"})
	replace.AlterConfig.Replace = true
	c.must(replace)
	expect(t, "replaced", c.Topic("t").Config, map[string]string{"flush.ms": "3"})
	expect(t, "partitions", len(c.Topic("t").Partitions), 2)
	c.must(replace)
	expect(t, "records of an edit that changes nothing", c.last.Records, nil)
}

func TestBrokersAreAlteredSinglyOrTogether(t *testing.T) {
	c := newCluster(t, "")
	c.must(alter(ofBroker, "1", ConfigEdit{"log.retention.ms", opSet, "1"}))
	c.must(alter(ofBroker, "", ConfigEdit{"log.retention.ms", opSet, "2"}))
	expect(t, "one", c.BrokerConfig(1), map[string]string{"log.retention.ms": "1"})
	expect(t, "all", c.BrokerConfig(metadata.AllBrokers), map[string]string{"log.retention.ms": "2"})
}

func TestBadEditsChangeNothing(t *testing.T) {
	c := newCluster(t, "")
	c.must(create("t", 1, 1))
	good := ConfigEdit{"retention.ms", opSet, "1"}
	c.refuses(alter(ofTopic, "missing", good), kerr.UnknownTopicOrPartition)
	c.refuses(alter(ofTopic, "t", good, ConfigEdit{"segment.ms", opSet, "0"}), kerr.InvalidConfig)
	c.refuses(alter(ofTopic, "t", ConfigEdit{"segment.ms", opAppend, "1"}), kerr.InvalidConfig)
	c.refuses(alter(ofTopic, "t", ConfigEdit{"segment.ms", 9, "1"}), kerr.InvalidRequest)
	c.refuses(alter(ofBroker, "1", ConfigEdit{"node.id", opSet, "2"}), kerr.InvalidRequest)
	for _, name := range []string{"2", "-1", "one"} {
		c.refuses(alter(ofBroker, name), kerr.InvalidRequest)
	}
	c.refuses(alter(kmsg.ConfigResourceTypeUnknown, "t"), kerr.InvalidRequest)
}
