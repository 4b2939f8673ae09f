package api_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/wiretest"
	"github.com/kiesel-mq/kiesel/protocol"
)

// The newest versions of the flow in which a client adds partitions itself, and the first of KIP-890's.
const (
	oldProduce, oldEnd = 11, 4
	newProduce, newEnd = 12, 5
)

func (c client) tryInit(name string, timeoutMillis int32) *kmsg.InitProducerIDResponse {
	c.t.Helper()
	wiretest.Do[*kmsg.FindCoordinatorResponse](c.Conn, 3, &kmsg.FindCoordinatorRequest{CoordinatorKey: "any", CoordinatorType: 1})
	return wiretest.Do[*kmsg.InitProducerIDResponse](c.Conn, 5, wiretest.Init(name, timeoutMillis))
}

func (c client) transactor(name string) wiretest.Transactor {
	c.t.Helper()
	resp := c.tryInit(name, 900_000)
	expectCode(c.t, "InitProducerId", resp.ErrorCode, nil)
	return wiretest.Transactor{Name: name, Producer: protocol.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch}}
}

func (c client) add(version int16, p wiretest.Transactor, partitions ...int32) int16 {
	c.t.Helper()
	return wiretest.Do[*kmsg.AddPartitionsToTxnResponse](c.Conn, version, p.Add("t", partitions...)).Topics[0].Partitions[0].ErrorCode
}

func (c client) write(p wiretest.Transactor, sequence int32, value string) {
	c.t.Helper()
	expectCode(c.t, "writing "+value, c.produceAll(newProduce, p.Produce("t", sequence, value))[0].ErrorCode, nil)
}

func (c client) tryEnd(version int16, p wiretest.Transactor, commit bool) *kmsg.EndTxnResponse {
	c.t.Helper()
	return wiretest.Do[*kmsg.EndTxnResponse](c.Conn, version, p.End(commit))
}

func (c client) end(p *wiretest.Transactor, commit bool) {
	c.t.Helper()
	resp := c.tryEnd(newEnd, *p, commit)
	expectCode(c.t, "EndTxn", resp.ErrorCode, nil)
	p.Producer = protocol.Producer{ID: resp.ProducerID, Epoch: resp.ProducerEpoch}
}

func (c client) fetchCommitted(offset int64, maxBytes int32) kmsg.FetchResponseTopicPartition {
	c.t.Helper()
	req := wiretest.Fetch("t", offset)
	req.IsolationLevel, req.Topics[0].Partitions[0].PartitionMaxBytes = 1, maxBytes
	return c.fetchAll(12, req).Topics[0].Partitions[0]
}

func TestOnlyTheNewFlowAddsPartitionsByItselfAndRaisesTheEpoch(t *testing.T) {
	c := start(t)
	levels := map[string]int16{}
	for _, feature := range wiretest.Do[*kmsg.ApiVersionsResponse](c.Conn, 3,
		&kmsg.ApiVersionsRequest{ClientSoftwareName: "test", ClientSoftwareVersion: "1"}).FinalizedFeatures {
		levels[feature.Name] = feature.MaxVersionLevel
	}
	expect(t, "transaction.version", levels["transaction.version"], 2)

	p := c.transactor("x")
	expectCode(t, "not added, v10", c.produceAll(10, p.Produce("t", 0, "a"))[0].ErrorCode, kerr.InvalidTxnState)
	expectCode(t, "not added, v11", c.produceAll(oldProduce, p.Produce("t", 0, "a"))[0].ErrorCode, kerr.TransactionAbortable)
	expectCode(t, "adding", c.add(3, p, 0), nil)
	expectCode(t, "added", c.produceAll(oldProduce, p.Produce("t", 0, "a"))[0].ErrorCode, nil)
	expectCode(t, "ending", c.tryEnd(oldEnd, p, true).ErrorCode, nil)
	expectCode(t, "after the end", c.produceAll(10, p.Produce("t", 1, "late"))[0].ErrorCode, kerr.InvalidTxnState)

	c.write(p, 1, "b")
	old := p
	c.end(&p, true)
	expect(t, "next producer", p.Producer, protocol.Producer{ID: old.ID, Epoch: 1})
	expectCode(t, "in the old epoch", c.produceAll(newProduce, old.Produce("t", 2, "late"))[0].ErrorCode, kerr.InvalidProducerEpoch)
	expect(t, "last stable offset", c.fetch("t", 0).LastStableOffset, 4)
}

func TestNewProducerAbortsTheOpenTransactionAndFencesTheOld(t *testing.T) {
	c := start(t)
	expectCode(t, "an empty id", c.tryInit("", 1000).ErrorCode, kerr.InvalidRequest)
	expectCode(t, "over 15 minutes", c.tryInit("x", 900_001).ErrorCode, kerr.InvalidTransactionTimeout)
	old := c.transactor("x")
	c.write(old, 0, "a")
	expectCode(t, "during the abort", c.tryInit("x", 1000).ErrorCode, kerr.ConcurrentTransactions)
	expect(t, "new producer", c.transactor("x").Producer, protocol.Producer{ID: old.ID, Epoch: 2})
	expect(t, "aborted", len(c.fetchCommitted(0, 1000).AbortedTransactions), 1)

	again := wiretest.Init("x", 1000)
	again.ProducerID, again.ProducerEpoch = old.ID, old.Epoch
	offsets := &kmsg.AddOffsetsToTxnRequest{TransactionalID: "x", ProducerID: old.ID, Group: "g"}
	for newer, want := range []*kerr.Error{kerr.InvalidProducerEpoch, kerr.ProducerFenced} {
		newer := int16(newer)
		expectCode(t, "InitProducerId", wiretest.Do[*kmsg.InitProducerIDResponse](c.Conn, 3+newer, again).ErrorCode, want)
		expectCode(t, "AddPartitionsToTxn", c.add(1+newer, old, 0), want)
		expectCode(t, "AddOffsetsToTxn", wiretest.Do[*kmsg.AddOffsetsToTxnResponse](c.Conn, 1+newer, offsets).ErrorCode, want)
		expectCode(t, "EndTxn", c.tryEnd(1+newer, old, true).ErrorCode, want)
	}
	expectCode(t, "Produce", c.produceAll(newProduce, old.Produce("t", 1, "b"))[0].ErrorCode, kerr.InvalidProducerEpoch)
}

func TestEndTxnMayBeRepeatedButNotReversed(t *testing.T) {
	c := start(t)
	for _, version := range []int16{oldEnd, newEnd} {
		for _, commit := range []bool{true, false} {
			p := c.transactor("x")
			expectCode(t, "before it begins", c.tryEnd(version, p, true).ErrorCode, kerr.InvalidTxnState)
			c.write(p, 0, "a")
			first := c.tryEnd(version, p, commit)
			expectCode(t, "the first try", first.ErrorCode, nil)
			expect(t, "the retry", c.tryEnd(version, p, commit), first)
			expectCode(t, "the opposite", c.tryEnd(version, p, !commit).ErrorCode, kerr.InvalidTxnState)
		}
	}
	p := c.transactor("x")
	expectCode(t, "aborting nothing, old flow", c.tryEnd(oldEnd, p, false).ErrorCode, kerr.InvalidTxnState)
	expectCode(t, "aborting nothing, new flow", c.tryEnd(newEnd, p, false).ErrorCode, nil)
	expect(t, "high watermark", c.fetch("t", 0).HighWatermark, 8)
}

func TestEachEndAddsOneMarkerToEachPartition(t *testing.T) {
	c := start(t)
	p := c.transactor("x")
	for _, commit := range []bool{false, true} {
		expectCode(t, "adding", c.add(3, p, 0, 1), nil)
		c.end(&p, commit)
	}
	for _, partition := range c.fetchAll(12, wiretest.Fetch("t", 0, 0)).Topics[0].Partitions {
		expect(t, "high watermark", partition.HighWatermark, 2)
		batches := wiretest.Batches(partition.RecordBatches)
		expect(t, "batches", len(batches), 2)
		for kind, raw := range batches {
			var batch kmsg.RecordBatch
			var record kmsg.Record
			expect(t, "error", batch.ReadFrom(raw), nil)
			expect(t, "error", record.ReadFrom(batch.Records), nil)
			expect(t, "attributes, sequence, count", []int32{int32(batch.Attributes), batch.FirstSequence, batch.NumRecords}, []int32{0x30, -1, 1})
			expect(t, "key", record.Key, []byte{0, 0, 0, byte(kind)})
		}
	}
}

func TestReadCommittedStopsAtAnOpenTransactionAndListsTheAborted(t *testing.T) {
	type aborted = []kmsg.FetchResponseTopicPartitionAbortedTransaction
	c := start(t)
	x, y := c.transactor("x"), c.transactor("y")
	c.write(x, 0, "0")
	c.write(y, 0, "1")
	c.end(&y, false)
	c.write(y, 0, "3")
	c.end(&y, false)
	expect(t, "bytes behind an open transaction", len(c.fetchCommitted(0, 1000).RecordBatches), 0)
	c.end(&x, false)
	c.write(x, 0, "6")

	all := c.fetchCommitted(0, 1000)
	expect(t, "batches, stable, end", []int64{int64(len(wiretest.Batches(all.RecordBatches))), all.LastStableOffset, all.HighWatermark}, []int64{6, 6, 7})
	expect(t, "aborted", all.AbortedTransactions, aborted{{ProducerID: y.ID, FirstOffset: 1}, {ProducerID: y.ID, FirstOffset: 3}, {ProducerID: x.ID}})
	expect(t, "aborted at offset 3", c.fetchCommitted(3, 1).AbortedTransactions, aborted{{ProducerID: y.ID, FirstOffset: 3}, {ProducerID: x.ID}})
	uncommitted := c.fetch("t", 0)
	expect(t, "uncommitted batches", len(wiretest.Batches(uncommitted.RecordBatches)), 7)
	expect(t, "their list", uncommitted.AbortedTransactions, nil)
}

func TestOffsetsInATransactionAreUnstableUntilItEnds(t *testing.T) {
	c := start(t)
	p := c.transactor("x")
	fetch := func(stable bool) kmsg.OffsetFetchResponseTopicPartition {
		req := &kmsg.OffsetFetchRequest{Group: "g", RequireStable: stable, Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "t", Partitions: []int32{0}}}}
		return wiretest.Do[*kmsg.OffsetFetchResponse](c.Conn, 7, req).Topics[0].Partitions[0]
	}
	for _, step := range []struct {
		offset, before, after int64
		commit                bool
	}{{5, -1, 5, true}, {9, 5, 5, false}} {
		resp := wiretest.Do[*kmsg.TxnOffsetCommitResponse](c.Conn, 5, p.Commit("g", "t", step.offset))
		expectCode(t, "TxnOffsetCommit", resp.Topics[0].Partitions[0].ErrorCode, nil)
		expect(t, "offset meanwhile", fetch(false).Offset, step.before)
		expectCode(t, "stable offset meanwhile", fetch(true).ErrorCode, kerr.UnstableOffsetCommit)
		c.end(&p, step.commit)
		expect(t, "stable offset afterwards", fetch(true).Offset, step.after)
	}
}
