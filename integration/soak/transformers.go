package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/history"
)

const (
	transformingGroup = "transformers"

	// Counting, rather than chance, gives every seed some of each.
	abortEvery   = 5
	replaceEvery = 13
)

// transformers are a group of two that turn each record of the other topics into one of outputTopic, exactly once.
func transformers(r *run) {
	r.Edit(func(h *history.History) { h.TransformingGroup = transformingGroup })
	for _, id := range []string{"transformer-a", "transformer-b"} {
		t := &transformer{run: r, id: id}
		t.session = t.newSession()
		r.work(id, 150*time.Millisecond, t.turn, t.finish)
	}
	r.watchGroup(transformingGroup)
}

// transformer is a transactional id, and the client that holds it for now.
type transformer struct {
	*run
	id      string
	session *kgo.GroupTransactSession
	begun   int // transactions
}

func (t *transformer) newSession() *kgo.GroupTransactSession {
	inputs := slices.DeleteFunc(topicNames(), func(name string) bool { return name == outputTopic.Name })
	opts := t.clientOptions(t.id, kgo.TransactionalID(t.id), kgo.TransactionTimeout(5*time.Second),
		kgo.ConsumerGroup(transformingGroup), kgo.ConsumeTopics(inputs...), kgo.WithHooks(t),
		kgo.SessionTimeout(6*time.Second), kgo.RebalanceTimeout(6*time.Second), kgo.HeartbeatInterval(500*time.Millisecond))
	if t.consumerProtocol {
		opts = append(opts, kgo.ServerSideBalancer())
	}
	session, err := kgo.NewGroupTransactSession(opts...)
	if err != nil {
		panic(err) // Only a mistake in the options.
	}
	return session
}

// OnBrokerWrite notes the protocol in use, since the client may fall back to the classic one without a word.
func (t *transformer) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.ConsumerGroupHeartbeat.Int16() {
		t.tally.ConsumerHeartbeats.Add(1)
	}
}

func (t *transformer) turn(progress func()) {
	inputs := t.session.PollRecords(t.ctx, 200).Records()
	if len(inputs) == 0 {
		return
	}
	t.noteReads(t.id, false, inputs)
	if t.session.Begin() != nil {
		t.handOver(t.newSession())
		return
	}
	t.begun++
	transaction := fmt.Sprint(t.id, "#", t.begun)
	written := t.produce(transaction, inputs)

	var successor *kgo.GroupTransactSession
	var fencing sync.WaitGroup
	if t.begun%replaceEvery == 0 {
		// The fence lands before, among or after the requests that end the transaction.
		successor = t.newSession()
		fencing.Go(func() {
			if _, _, err := successor.Client().ProducerID(t.ctx); err == nil {
				t.tally.Replacements.Add(1)
			}
		})
		time.Sleep(rand.N(12 * maxLatency))
	}
	abort := t.begun%abortEvery == 0
	committed, err := t.end(transaction, written && !abort)
	fencing.Wait()
	switch {
	case committed:
		t.tally.Commits.Add(1)
		progress()
	case err == nil && written && abort:
		t.tally.Aborts.Add(1)
	case err != nil && successor == nil:
		successor = t.newSession() // The client no longer knows where the group stands.
	}
	if successor != nil {
		t.handOver(successor)
	}
}

// produce spreads the outputs over the partitions, and reports whether all were acknowledged.
func (t *transformer) produce(transaction string, inputs []*kgo.Record) bool {
	outputs, settle := make([]*kgo.Record, len(inputs)), map[*kgo.Record]func(history.Outcome, int64){}
	for i, input := range inputs {
		outputs[i] = &kgo.Record{
			Topic: outputTopic.Name, Partition: int32((t.begun + i) % outputTopic.Partitions),
			Value: fmt.Appendf(nil, "%s/%d of %s", transaction, i, input.Value),
		}
		settle[outputs[i]] = t.Send(history.Send{Record: recordOf(outputs[i]), Producer: t.id, Transaction: transaction, Input: string(input.Value)})
	}
	results := t.session.ProduceSync(t.ctx, outputs...)
	for _, result := range results {
		if result.Err == nil {
			settle[result.Record](history.Succeeded, result.Record.Offset)
		}
	}
	return results.FirstErr() == nil
}

// end ends a transaction, and records its outcome and the positions that the client put in it.
func (t *transformer) end(transaction string, commit bool) (committed bool, err error) {
	var positions []history.Position
	ctx := kgo.PreTxnCommitFnContext(t.ctx, func(request *kmsg.TxnOffsetCommitRequest) error {
		for _, topic := range request.Topics {
			for _, p := range topic.Partitions {
				partition := history.Partition{Topic: topic.Topic, Index: p.Partition}
				positions = append(positions, history.Position{Group: transformingGroup, Partition: partition, Offset: p.Offset})
			}
		}
		return nil
	})
	span := history.Span{Began: t.Now()}
	committed, err = t.session.End(ctx, kgo.TransactionEndTry(commit))
	span.Ended = t.Now()
	outcome := history.Unknown
	if committed {
		outcome = history.Succeeded
	} else if err == nil || !commit {
		outcome = history.Failed
	}
	t.Edit(func(h *history.History) {
		h.Transactions[transaction] = outcome
		for _, position := range positions {
			h.Commits = append(h.Commits, history.Commit{Position: position, Span: span, Transaction: transaction})
		}
	})
	return committed, err
}

func (t *transformer) handOver(successor *kgo.GroupTransactSession) {
	t.session.Close()
	t.session = successor
}

// finish fences the last client, so that no transaction is left open for the final read.
func (t *transformer) finish() {
	t.session.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stallAfter)
	defer cancel()
	client := t.newClient(t.id, kgo.TransactionalID(t.id))
	defer client.Close()
	if _, _, err := client.ProducerID(ctx); err != nil {
		t.stall(fmt.Sprintf("%s cannot be fenced: %v", t.id, err))
	}
}
