//go:build compat

package compat

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const (
	wordsTopic, countsTopic = "words", "counts"

	tallyPartitions = 4
	vocabulary      = 23  // Prime, so that each word goes to every partition.
	uncountedLimit  = 400 // How far the words may be ahead of their counts.
)

// tally sends words to WordCount.java, and checks that the committed counts of each go 1, 2, 3 and so on.
type tally struct {
	t      *testing.T
	client *kgo.Client

	sent, counted int
	sentOf        map[string]int
	countOf       map[string]int
}

func startTally(t *testing.T, c *harness.Cluster) *tally {
	t.Helper()
	c.CreateTopic(wordsTopic, tallyPartitions, 3)
	c.CreateTopic(countsTopic, tallyPartitions, 3)
	client := harness.Client(t, c.Addrs()[0], kgo.SeedBrokers(c.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ConsumeTopics(countsTopic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(100*time.Millisecond))
	return &tally{t: t, client: client, sentOf: map[string]int{}, countOf: map[string]int{}}
}

// step sends the words that the limit allows, and checks the counts that have arrived.
func (w *tally) step(ctx context.Context) {
	w.t.Helper()
	var records []*kgo.Record
	for ; w.sent < w.counted+uncountedLimit; w.sent++ {
		word := fmt.Sprint("word-", w.sent%vocabulary)
		w.sentOf[word]++
		records = append(records, &kgo.Record{Topic: wordsTopic, Partition: int32(w.sent % tallyPartitions), Value: []byte(word)})
	}
	w.produce(ctx, records...)
	w.check(ctx)
}

// advance returns once so many words are counted that no partition can be stuck:
// its words would have used up the limit.
func (w *tally) advance() {
	w.t.Helper()
	for ctx, goal := harness.Context(w.t), w.sent+2*tallyPartitions*uncountedLimit; w.counted < goal; {
		w.step(ctx)
	}
}

// drain waits for the counts of all the words sent.
func (w *tally) drain() {
	w.t.Helper()
	for ctx := harness.Context(w.t); w.counted < w.sent; {
		w.check(ctx)
	}
	expect(w.t, "counts", w.countOf, w.sentOf)
}

// expectNoMore checks that the next record in each partition of the counts is one that it appends itself.
// A transaction that was left open would hide that record.
func (w *tally) expectNoMore() {
	w.t.Helper()
	ctx := harness.Context(w.t)
	for partition := range int32(tallyPartitions) {
		w.produce(ctx, &kgo.Record{Topic: countsTopic, Partition: partition, Value: []byte("end")})
	}
	var rest []string
	for len(rest) < tallyPartitions {
		rest = append(rest, harness.Values(w.poll(ctx))...)
	}
	expect(w.t, "records after the last count", rest, slices.Repeat([]string{"end"}, tallyPartitions))
	w.t.Logf("%d words were counted", w.counted)
}

func (w *tally) check(ctx context.Context) {
	w.t.Helper()
	for _, record := range w.poll(ctx) {
		word := string(record.Key)
		w.counted++
		w.countOf[word]++
		if want := w.countOf[word]; string(record.Value) != strconv.Itoa(want) || want > w.sentOf[word] {
			w.t.Fatalf("count %d of %s, which was sent %d times, is %s (partition %d, offset %d)",
				want, word, w.sentOf[word], record.Value, record.Partition, record.Offset)
		}
	}
}

// poll may return nothing, because a caller may be looking for a transaction that is still open.
func (w *tally) poll(ctx context.Context) []*kgo.Record {
	w.t.Helper()
	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	fetches := w.client.PollFetches(brief)
	if err := fetches.Err(); ctx.Err() != nil || err != nil && !errors.Is(err, context.DeadlineExceeded) {
		w.t.Fatalf("with %d of %d words counted: %v", w.counted, w.sent, err)
	}
	return fetches.Records()
}

func (w *tally) produce(ctx context.Context, records ...*kgo.Record) {
	w.t.Helper()
	if err := w.client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		w.t.Fatalf("producing: %v", err)
	}
}
