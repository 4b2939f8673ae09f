package soak

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/history"
)

// watchGroup looks up a group's positions throughout the run, and at its end.
func (r *run) watchGroup(group string) {
	r.groups = append(r.groups, group)
	r.spawn("watcher-of-"+group, 250*time.Millisecond, func(client *kgo.Client, progress func()) {
		began := r.Now()
		positions, err := r.lookUp(r.ctx, client, group)
		if err != nil {
			return
		}
		span := history.Span{Began: began, Ended: r.Now()}
		r.Edit(func(h *history.History) {
			for _, position := range positions {
				h.Lookups = append(h.Lookups, history.Lookup{Position: position, Span: span})
			}
		})
		progress()
	})
}

// lookUp returns a group's positions. A deposed coordinator answers from old state until it hears the
// news, as Kafka's does, so the broker must first prove that it is in office by storing another group's commit.
func (r *run) lookUp(ctx context.Context, client *kgo.Client, group string) (positions []history.Position, err error) {
	found := kadm.NewClient(client).FindGroupCoordinators(ctx, group)[group]
	if found.Err != nil {
		return nil, found.Err
	}
	image := r.cluster.image()
	if image == nil {
		return nil, kerr.CoordinatorNotAvailable
	}
	coordinator := client.Broker(int(found.NodeID))
	probe := kmsg.NewPtrOffsetCommitRequest()
	probe.Group, probe.Topics = "probe", []kmsg.OffsetCommitRequestTopic{{
		Topic: topics[0].Name, TopicID: image.Topic(topics[0].Name).ID, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{}},
	}}
	proof, err := probe.RequestWith(ctx, coordinator)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(proof.Topics[0].Partitions[0].ErrorCode); err != nil {
		return nil, err
	}

	request := kmsg.NewPtrOffsetFetchRequest()
	request.Groups = []kmsg.OffsetFetchRequestGroup{{Group: group, MemberEpoch: -1}}
	response, err := request.RequestWith(ctx, coordinator)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(response.Groups[0].ErrorCode); err != nil {
		return nil, err
	}
	offsets := map[history.Partition]int64{}
	for _, topic := range response.Groups[0].Topics {
		if topic.Topic == "" {
			topic.Topic = image.TopicByID(topic.TopicID).Name
		}
		for _, p := range topic.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return nil, err
			}
			offsets[history.Partition{Topic: topic.Topic, Index: p.Partition}] = p.Offset
		}
	}
	for _, partition := range partitions() {
		offset, stored := offsets[partition]
		if !stored {
			offset = -1
		}
		positions = append(positions, history.Position{Group: group, Partition: partition, Offset: offset})
	}
	return positions, nil
}
