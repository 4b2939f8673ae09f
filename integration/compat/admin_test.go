//go:build compat

package compat

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// The top of testdata/tools/script.txt explains its format.
func TestAdminToolsPrintWhatTheyPrintForKafka(t *testing.T) {
	dir, err := filepath.Abs(filepath.Join("..", "testdata", "tools"))
	if err != nil {
		t.Fatal(err)
	}
	settings := []string{
		"cluster.id=S2llc2VsVGVzdEthZmthMQ", "broker.rack=north", "log.retention.hours=24", "offsets.topic.num.partitions=2",
		"transaction.state.log.num.partitions=2",
		// Kafka is always started with these.
		"process.roles=broker,controller", "log.cleaner.dedupe.buffer.size=8388608", "offsets.topic.replication.factor=1",
		"transaction.state.log.replication.factor=1", "transaction.state.log.min.isr=1",
		"share.coordinator.state.topic.replication.factor=1", "share.coordinator.state.topic.min.isr=1",
	}
	kiesel := newToolTarget(t, harness.StartBroker(t, settings...))
	kafka := newToolTarget(t, harness.Kafka4.Start(t, settings...))
	runner := startToolRunner(t, dir)

	for _, step := range readToolScript(t, filepath.Join(dir, "script.txt")) {
		want, got := kafka.run(t, runner, step), kiesel.run(t, runner, step)
		for _, text := range step.expected {
			if printed := strings.Join(want, "\n"); !strings.Contains(printed, text) {
				t.Errorf("%s\ndid not print %q for Kafka, but:\n%s", step.command, text, printed)
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\n(-Kafka +Kiesel):\n%s", step.command, diff)
		}
	}
}

type toolStep struct {
	command        string
	expected       []string
	masks, dropped []*regexp.Regexp
	unordered      bool
}

func readToolScript(t *testing.T, path string) []*toolStep {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var steps []*toolStep
	var step *toolStep
	for line := range strings.Lines(string(content)) {
		switch mark, rest, _ := strings.Cut(strings.TrimSpace(line), " "); mark {
		case "", "#":
		case "$":
			step = &toolStep{command: rest}
			steps = append(steps, step)
		case ">":
			step.expected = append(step.expected, rest)
		case "mask":
			step.masks = append(step.masks, regexp.MustCompile(rest))
		case "drop":
			step.dropped = append(step.dropped, regexp.MustCompile(rest))
		case "unordered":
			step.unordered = true
		default:
			t.Fatalf("%s: cannot read the line %q", path, line)
		}
	}
	return steps
}

// toolTarget is a broker that the tools are run against.
type toolTarget struct {
	*harness.Broker
	admin   *kadm.Client
	settled int
}

// newToolTarget adds what no tool can: records with known times, groups with members, and transactions.
func newToolTarget(t *testing.T, broker *harness.Broker) *toolTarget {
	t.Helper()
	target := &toolTarget{Broker: broker, admin: harness.Admin(t, broker.Addr)}
	ctx := harness.Context(t)
	forEver := map[string]*string{"retention.ms": new("-1")}
	created, err := target.admin.CreateTopics(ctx, 2, 1, forEver, "events", "ledger", "marker")
	if err := errors.Join(err, created.Error()); err != nil {
		t.Fatal(err)
	}
	target.settle(t)

	producer := harness.Client(t, broker.Addr, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for partition, days := range [][]int{{1, 2, 3, 4, 5, 6}, {1, 9, 3}} {
		for _, day := range days {
			at := time.Date(2020, time.January, day, 12, 0, 0, 0, time.UTC)
			record := &kgo.Record{Topic: "events", Partition: int32(partition), Value: []byte("event"), Timestamp: at}
			if err := producer.ProduceSync(ctx, record).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
	}
	target.join(t, "live")
	target.join(t, "modern", kgo.ServerSideBalancer())

	if err := target.begin(t, "settled", 0).EndTransaction(ctx, kgo.TryCommit); err != nil {
		t.Fatal(err)
	}
	target.awaitTransactions(t)
	target.begin(t, "pending", 0)
	target.begin(t, "stuck", 1)
	return target
}

// join adds a member that reads and commits all of events, and stays.
func (b *toolTarget) join(t *testing.T, group string, opts ...kgo.Opt) {
	t.Helper()
	ctx := harness.Context(t)
	member := harness.Client(t, b.Addr, append(opts, kgo.ConsumerGroup(group), kgo.ConsumeTopics("events"),
		kgo.DisableAutoCommit(), kgo.Balancers(kgo.RangeBalancer()), kgo.FetchMaxWait(100*time.Millisecond))...)
	for read := 0; read < 9; {
		fetches := member.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatal(err)
		}
		read += fetches.NumRecords()
	}
	if err := member.CommitUncommittedOffsets(ctx); err != nil {
		t.Fatal(err)
	}
}

// begin opens a transaction that outlasts the script, with one record in a partition of ledger.
func (b *toolTarget) begin(t *testing.T, id string, partition int32) *kgo.Client {
	t.Helper()
	producer := harness.Client(t, b.Addr, kgo.TransactionalID(id), kgo.TransactionTimeout(15*time.Minute),
		kgo.RecordPartitioner(kgo.ManualPartitioner()))
	if err := producer.BeginTransaction(); err != nil {
		t.Fatal(err)
	}
	record := &kgo.Record{
		Topic: "ledger", Partition: partition, Value: []byte(id), Timestamp: time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC),
	}
	if err := producer.ProduceSync(harness.Context(t), record).FirstErr(); err != nil {
		t.Fatal(err)
	}
	return producer
}

// awaitTransactions waits until no transaction is ending, as a broker answers before it writes the markers.
func (b *toolTarget) awaitTransactions(t *testing.T) {
	t.Helper()
	ctx := harness.Context(t)
	harness.Eventually(t, func() error {
		ending, err := b.admin.ListTransactions(ctx, nil, []string{"PrepareCommit", "PrepareAbort", "PrepareEpochFence"})
		if len(ending) > 0 {
			return fmt.Errorf("still ending: %v", ending.TransactionalIDs())
		}
		return err
	})
}

// settle waits until the broker has applied every change so far, as Kafka answers before it has.
// It shows a change before it acts on it, so only a second change proves the first one complete.
func (b *toolTarget) settle(t *testing.T) {
	t.Helper()
	ctx := harness.Context(t)
	for range 2 {
		b.settled++
		value := strconv.Itoa(b.settled)
		if _, err := b.admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: &value}}, "marker"); err != nil {
			t.Fatal(err)
		}
		harness.Eventually(t, func() error {
			described, err := b.admin.DescribeTopicConfigs(ctx, "marker")
			if err == nil && !slices.ContainsFunc(described[0].Configs, func(c kadm.Config) bool {
				return c.Key == "retention.ms" && c.MaybeValue() == value
			}) {
				return fmt.Errorf("retention.ms is not yet %s", value)
			}
			return err
		})
	}
}

var (
	changesMetadata = regexp.MustCompile(`^kafka-(topics|configs) .*--(create|alter|delete)\b`)
	stackFrame      = regexp.MustCompile(`^(at \S+\(.*\)|\.\.\. \d+ more)$`)
	topicID         = regexp.MustCompile(`TopicId: \S+`)
	memberID        = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// run returns the masked lines of a step's output, with single spaces between the columns.
func (b *toolTarget) run(t *testing.T, runner *toolRunner, step *toolStep) []string {
	t.Helper()
	printed := runner.run(t, step.command, b.Addr)
	if changesMetadata.MatchString(step.command) {
		b.settle(t)
	}
	if strings.Contains(step.command, "forceTerminateTransaction") {
		b.awaitTransactions(t)
	}
	host, port, _ := strings.Cut(b.Addr, ":")
	places := strings.NewReplacer(b.Addr, "$BROKER", host+" "+port, "$BROKER", b.DataDir, "$DATA")
	var lines []string
	for line := range strings.Lines(printed) {
		line = places.Replace(strings.Join(strings.Fields(line), " "))
		matches := func(pattern *regexp.Regexp) bool { return pattern.MatchString(line) }
		if line == "" || matches(stackFrame) || slices.ContainsFunc(step.dropped, matches) {
			continue
		}
		for _, mask := range append([]*regexp.Regexp{topicID, memberID}, step.masks...) {
			line = mask.ReplaceAllString(line, "${1}*")
		}
		lines = append(lines, line)
	}
	if step.unordered {
		slices.Sort(lines)
	}
	return lines
}
