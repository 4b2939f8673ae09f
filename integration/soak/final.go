package soak

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/history"
	"github.com/kiesel-mq/kiesel/server"
)

// drainTime outlasts the requests that clients left behind when they closed.
const drainTime = 5 * time.Second

// readAll has a fresh client read every record and position, and reports whether it could.
func (r *run) readAll(ctx context.Context) bool {
	time.Sleep(drainTime)
	if !r.openFollowers() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, stallAfter)
	defer cancel()
	for {
		err := r.tryReadAll(ctx) // Leaders still move, to their preferred replicas.
		if err == nil {
			return true
		}
		if time.Sleep(time.Second); ctx.Err() != nil {
			r.stall("the final read: " + err.Error())
			return false
		}
	}
}

// openFollowers restarts the cluster so that followers serve reads. With that setting they would
// have heard of each high watermark at once, and the faults should meet ones that lag.
func (r *run) openFollowers() bool {
	r.workers = nil
	r.cluster.inflict(step{fault: kill, target: everyone}, offsetsPartition)
	for _, id := range r.cluster.IDs() {
		r.cluster.Reconfigure(id, func(cfg *server.Config) {
			cfg.Settings["replica.selector.class"] = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
		})
	}
	r.cluster.inflict(step{fault: restart, target: everyone}, offsetsPartition)
	return r.awaitRecovery()
}

func (r *run) tryReadAll(ctx context.Context) error {
	client := r.newClient("final", kgo.ConsumeTopics(topicNames()...), kgo.KeepControlRecords())
	defer client.Close()
	var positions []history.Position
	for _, group := range r.groups {
		found, err := r.lookUp(ctx, client, group)
		if err != nil {
			return err
		}
		positions = append(positions, found...)
	}
	ends, err := kadm.NewClient(client).ListEndOffsets(ctx, topicNames()...)
	if err != nil {
		return err
	}
	if err := ends.Error(); err != nil {
		return err
	}
	var records []history.Record
	next := map[history.Partition]int64{}
	for _, p := range partitions() {
		end := ends[p.Topic][p.Index].Offset
		for next[p] < end {
			if ctx.Err() != nil {
				return fmt.Errorf("%s ends at %d, and was read only up to %d", p, end, next[p])
			}
			client.PollFetches(ctx).EachRecord(func(record *kgo.Record) {
				read := recordOf(record)
				if next[read.Partition] = read.Offset + 1; !record.Attrs.IsControl() {
					records = append(records, read)
				}
			})
		}
		if err := r.readReplicas(ctx, client, p, end); err != nil {
			return err
		}
	}
	r.Edit(func(h *history.History) { h.Final, h.FinalPositions = records, positions })
	return nil
}

// readReplicas reads each copy of a partition, since one that differs would otherwise show only if it came to lead.
func (r *run) readReplicas(ctx context.Context, client *kgo.Client, p history.Partition, end int64) error {
	topic := r.cluster.image().Topic(p.Topic)
	for _, id := range topic.Partition(p.Index).Replicas {
		wanted := kmsg.NewFetchRequestTopicPartition()
		wanted.Partition, wanted.PartitionMaxBytes = p.Index, 1<<24
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel, request.Rack = 1, "any"
		request.Topics = []kmsg.FetchRequestTopic{{Topic: p.Topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{wanted}}}
		response, err := request.RequestWith(ctx, client.Broker(int(id)))
		if err != nil {
			return err
		}
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			Topic: p.Topic, Partition: p.Index, IsolationLevel: kgo.ReadCommitted(),
		}, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil {
			return fmt.Errorf("%s on broker %d: %w", p, id, fetched.Err)
		}
		if next < end {
			return fmt.Errorf("%s ends at %d, but on broker %d at %d", p, end, id, next)
		}
		r.noteReads(fmt.Sprintf("reader %d of broker %d", r.Now(), id), true, fetched.Records)
	}
	return nil
}
