package integration

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// BenchmarkBusyMachine counts the failovers of a cluster in which nothing fails, while a
// producer and a group use it and the cores and the disk are kept full.
// A round lasts a second, so -benchtime 600x is ten minutes.
func BenchmarkBusyMachine(b *testing.B) {
	// Retention keeps a long run from filling the disk, and adds its own load.
	c := harness.StartCluster(b, "log.retention.bytes=33554432", "log.retention.check.interval.ms=10000")
	c.CreateTopic(loadTopic, loadPartitions, 3)
	producer := harness.Client(b, c.Addrs()[0], kgo.DefaultProduceTopic(loadTopic), kgo.ProducerLinger(0))
	member := harness.Client(b, c.Addrs()[0], kgo.ConsumerGroup(loadGroup), kgo.ConsumeTopics(loadTopic))
	inBackground(b, func() { member.PollFetches(b.Context()) })
	keepMachineBusy(b)
	term := c.Quorum().LeaderEpoch

	var longest time.Duration
	var written int
	for b.Loop() {
		for until := time.Now().Add(time.Second); time.Now().Before(until); {
			records, began := randomRecords(64), time.Now()
			if err := producer.ProduceSync(b.Context(), records...).FirstErr(); err != nil {
				b.Fatal(err)
			}
			longest, written = max(longest, time.Since(began)), written+len(records)
		}
	}

	var fencings, leaderChanges int
	for _, node := range c.Nodes {
		fencings += strings.Count(node.Stderr.String(), "fencing a broker")
		for _, line := range node.Stderr.Lines() {
			if !strings.Contains(line, `"level":"info"`) {
				b.Log(line)
			}
		}
	}
	for _, p := range c.Partitions(loadTopic) {
		leaderChanges += int(p.LeaderEpoch)
	}
	b.ReportMetric(float64(fencings), "fencings")
	b.ReportMetric(float64(leaderChanges), "leader-changes")
	b.ReportMetric(float64(c.Quorum().LeaderEpoch-term), "controller-elections")
	b.ReportMetric(float64(longest.Milliseconds()), "longest-write-ms")
	b.ReportMetric(float64(written)/b.Elapsed().Seconds(), "records/s")
}

// keepMachineBusy spins on every core, and writes and syncs a file beside the data folders without a pause.
func keepMachineBusy(b *testing.B) {
	for range runtime.NumCPU() {
		harness.Start(b, exec.Command("sh", "-c", "while :; do :; done"))
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "ballast"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { file.Close() })
	ballast := randomBytes(32 << 20)
	inBackground(b, func() {
		_, err := file.WriteAt(ballast, 0)
		if err := errors.Join(err, file.Sync()); err != nil {
			b.Error(err)
		}
	})
}

// inBackground repeats work until the benchmark ends.
func inBackground(b *testing.B, work func()) {
	var worker sync.WaitGroup
	ctx := b.Context()
	worker.Go(func() {
		for ctx.Err() == nil {
			work()
		}
	})
	b.Cleanup(worker.Wait)
}

func randomRecords(n int) (records []*kgo.Record) {
	for range n {
		bytes := randomBytes(1024)
		records = append(records, &kgo.Record{Key: bytes[:8], Value: bytes[8:]})
	}
	return records
}

func randomBytes(n int) []byte {
	bytes := make([]byte, n)
	rand.Read(bytes)
	return bytes
}
