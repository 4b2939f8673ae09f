package soak

import (
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/history"
)

func recordOf(r *kgo.Record) history.Record {
	return history.Record{Partition: history.Partition{Topic: r.Topic, Index: r.Partition}, Offset: r.Offset, Value: string(r.Value)}
}

func topicNames() (names []string) {
	for _, topic := range topics {
		names = append(names, topic.Name)
	}
	return names
}

func (r *run) noteReads(consumer string, fixed bool, records []*kgo.Record) {
	r.Edit(func(h *history.History) {
		for _, record := range records {
			h.Reads = append(h.Reads, history.Read{Record: recordOf(record), Consumer: consumer, Fixed: fixed})
		}
	})
}

// fixedConsumers read every partition: one at the tail, and one that is always behind.
func fixedConsumers(r *run) {
	for name, rest := range map[string]time.Duration{"eager-consumer": 20 * time.Millisecond, "slow-consumer": 700 * time.Millisecond} {
		r.spawn(name, rest, func(client *kgo.Client, progress func()) {
			if records := client.PollFetches(r.ctx).Records(); len(records) > 0 {
				r.noteReads(name, true, records)
				progress()
			}
		}, kgo.ConsumeTopics(topicNames()...))
	}
}

// committingGroup has two members that commit whatever they read.
func committingGroup(r *run) {
	const group = "group"
	for _, name := range []string{"member-a", "member-b"} {
		tries := new(commitCounter)
		r.spawn(name, 200*time.Millisecond, func(client *kgo.Client, progress func()) {
			records := client.PollFetches(r.ctx).Records()
			r.noteReads(name, false, records)
			if len(records) > 0 && r.commit(client, group, records, tries) {
				progress()
			}
		}, kgo.ConsumerGroup(group), kgo.ConsumeTopics(topicNames()...), kgo.DisableAutoCommit(), kgo.WithHooks(tries),
			kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(6*time.Second), kgo.HeartbeatInterval(500*time.Millisecond))
	}
	r.watchGroup(group)
}

// commitCounter counts the OffsetCommit requests that a client writes.
type commitCounter struct{ atomic.Int64 }

func (c *commitCounter) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.OffsetCommit.Int16() {
		c.Add(1)
	}
}

func (r *run) commit(client *kgo.Client, group string, records []*kgo.Record, tries *commitCounter) (succeeded bool) {
	offsets := map[string]map[int32]kgo.EpochOffset{}
	for _, record := range records {
		if offsets[record.Topic] == nil {
			offsets[record.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[record.Topic][record.Partition] = kgo.EpochOffset{Epoch: record.LeaderEpoch, Offset: record.Offset + 1}
	}
	tries.Store(0)
	span, stored := history.Span{Began: r.Now()}, map[history.Partition]bool{}
	client.CommitOffsetsSync(r.ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, response *kmsg.OffsetCommitResponse, err error) {
		if err != nil {
			return
		}
		for _, topic := range response.Topics {
			for _, p := range topic.Partitions {
				stored[history.Partition{Topic: topic.Topic, Index: p.Partition}] = p.ErrorCode == 0
			}
		}
	})
	span.Ended = r.Now()
	r.Edit(func(h *history.History) {
		for topic, byIndex := range offsets {
			for index, at := range byIndex {
				partition := history.Partition{Topic: topic, Index: index}
				commit := history.Commit{Position: history.Position{Group: group, Partition: partition, Offset: at.Offset}, Span: span}
				// A try that the client gave up on is a commit of its own, which may yet arrive.
				if !stored[partition] || tries.Load() > 1 {
					h.Commits = append(h.Commits, commit)
				}
				if stored[partition] {
					commit.Outcome, succeeded = history.Succeeded, true
					h.Commits = append(h.Commits, commit)
				}
			}
		}
	})
	return succeeded
}
