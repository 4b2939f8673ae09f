package state_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group/internal/consumer"
	"github.com/kiesel-mq/kiesel/internal/coordinator"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The commands of the consumer protocol. A client's generation is its member epoch.
//
//	enter  joins, with nothing owned
//	beat   says nothing but its options
//	ack    first comes to own what it was last assigned, and says so
//	retry  repeats its subscription and what it owns, as after a lost reply
//
// The options are topics=a,b regex= assignor= instance= generation=, and reply=lost.
func (w *world) consumerHeartbeat(verb, name string, opts map[string]string) {
	c, req := w.client(name, opts), kmsg.NewPtrConsumerGroupHeartbeatRequest()
	me := w.clients[name]
	req.Version, req.Group, req.MemberID, req.InstanceID, req.MemberEpoch = 1, groupID, name, c.instance, c.generation
	if topics, ok := opts["topics"]; ok || verb == "enter" {
		req.SubscribedTopicNames = append([]string{}, strings.FieldsFunc(topics, func(c rune) bool { return c == ',' })...)
		if !ok {
			req.SubscribedTopicNames = []string{"orders"}
		}
		me.topics = req.SubscribedTopicNames
	}
	if regex, ok := opts["regex"]; ok {
		req.SubscribedTopicRegex = &regex
	}
	if assignor, ok := opts["assignor"]; ok {
		req.ServerAssignor = &assignor
	}
	switch verb {
	case "enter":
		me.id, me.owned, me.assigned, req.MemberEpoch = name, nil, nil, 0
		fallthrough
	case "retry":
		req.RebalanceTimeoutMillis, req.SubscribedTopicNames = 30_000, append([]string{}, me.topics...)
	case "ack":
		me.owned = me.assigned
	}
	if verb != "beat" {
		req.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{}
		for _, p := range me.owned {
			req.Topics = append(req.Topics, kmsg.ConsumerGroupHeartbeatRequestTopic{TopicID: p.Topic, Partitions: []int32{p.Index}})
		}
	}
	if req.MemberEpoch < 0 {
		me.owned, me.assigned = nil, nil
	}

	var resp *kmsg.ConsumerGroupHeartbeatResponse
	h := consumer.Heartbeat{ConsumerGroupHeartbeatRequest: req}
	err := h.Check(w.settings.Consumer.Assignors)
	if err == nil {
		w.step(func(step *coordinator.Step) { resp, err = w.machine.ConsumerHeartbeat(step, h) })
	}
	switch {
	case err != nil:
		w.printf("%s: %s", name, outcome(err))
	case opts["reply"] != "lost":
		w.receive(name, resp, opts["show"] == "interval")
	}
}

func (w *world) receive(name string, resp *kmsg.ConsumerGroupHeartbeatResponse, showInterval bool) {
	me, extra := w.clients[name], ""
	me.generation = resp.MemberEpoch
	if resp.Assignment != nil {
		me.assigned = nil
		for _, topic := range resp.Assignment.Topics {
			for _, index := range topic.Partitions {
				me.assigned = append(me.assigned, protocol.PartitionID{Topic: topic.TopicID, Index: index})
			}
		}
		var names []string
		for _, p := range me.assigned {
			if !slices.Contains(me.owned, p) {
				me.owned = append(slices.Clip(me.owned), p) // It starts at once, and stops only with an ack.
			}
			names = append(names, fmt.Sprintf("%s-%d", bytes.TrimRight(p.Topic[:], "\x00"), p.Index))
		}
		extra = fmt.Sprint(", assigned ", names)
	}
	if showInterval {
		extra += fmt.Sprintf(", next in %d ms", resp.HeartbeatIntervalMillis)
	}
	w.printf("%s: epoch %d%s", name, resp.MemberEpoch, extra)
}

// growTopic creates a topic if need be, and gives it at least that many partitions.
func (w *world) growTopic(name string, partitions int) {
	topic := cmp.Or(w.image.Topic(name), &metadata.Topic{ID: topicID(name), Name: name})
	records := []metadata.Record{{Topic: topic}}
	for i := len(topic.Partitions); i < partitions; i++ {
		records = append(records, metadata.PartitionChange(topic.PartitionID(int32(i)), new(metadata.Partition)))
	}
	w.changeMetadata(records...)
}

func (w *world) describeConsumers() {
	described, err := w.machine.DescribeConsumers(groupID)
	if err != nil {
		w.printf("%s", outcome(err))
		return
	}
	line := fmt.Sprintf("%s at epoch %d, %s", described.State, described.Epoch, described.AssignorName)
	for _, m := range described.Members {
		line += fmt.Sprintf(", %s@%d", m.MemberID, m.MemberEpoch)
		for _, topic := range m.Assignment.TopicPartitions {
			line += fmt.Sprint(" ", topic.Topic, topic.Partitions)
		}
	}
	w.printf("%s", line)
}
