//go:build compat

package compat

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

const streamsApp = "word-count"

func TestStreamsCountsExactlyOnceThroughKills(t *testing.T) {
	rounds := 1
	if harness.Full() {
		rounds = 10
	}
	c := harness.StartCluster(t, "min.insync.replicas=2")
	words := startTally(t, c)
	classes := compileFrameworkSources(t, "WordCount.java")
	survivor, victim := startInstance(t, c, classes, t.TempDir()), startInstance(t, c, classes, t.TempDir())

	for range rounds {
		survivor.awaitTransaction(words)
		victim.pauseInTransaction(words)
		victim.Kill()
		// The survivor must wait for that transaction to time out, and restore the store without it.
		words.advance()

		coordinator := c.Nodes[survivor.pauseInTransaction(words).Coordinator]
		coordinator.Kill()
		survivor.Resume()
		words.advance()

		coordinator.Restart()
		survivor, victim = startInstance(t, c, classes, victim.stateDir), survivor
		c.AwaitInSync()
	}

	survivor.awaitTransaction(words)
	words.advance()
	words.drain()
	survivor.stop()
	victim.stop()
	words.expectNoMore()
	for _, topic := range []string{"-by-word-repartition", "-totals-changelog"} {
		expect(t, "partitions of "+streamsApp+topic, len(c.Partitions(streamsApp+topic)), tallyPartitions)
	}
}

// instance is one process of WordCount.java.
type instance struct {
	*harness.Process

	t        *testing.T
	stateDir string
	input    io.Closer
}

func startInstance(t *testing.T, c *harness.Cluster, classes, stateDir string) *instance {
	t.Helper()
	cmd := frameworkCommand(t, classes, "WordCount", strings.Join(c.Addrs(), ","), stateDir)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return &instance{Process: harness.Start(t, cmd), t: t, stateDir: stateDir, input: input}
}

// transactionalID is that of the instance's only thread. Streams derives it from an id in the state folder.
func (i *instance) transactionalID() string {
	i.t.Helper()
	i.Stdout.AwaitLine("RUNNING")
	text, err := os.ReadFile(filepath.Join(i.stateDir, streamsApp, "kafka-streams-process-metadata"))
	if err != nil {
		i.t.Fatal(err)
	}
	var metadata struct{ ProcessID string }
	if err := json.Unmarshal(text, &metadata); err != nil {
		i.t.Fatal(err)
	}
	return streamsApp + "-" + metadata.ProcessID + "-1"
}

// awaitTransaction feeds the application until this instance has counts in an open transaction.
func (i *instance) awaitTransaction(words *tally) {
	i.t.Helper()
	i.pauseInTransaction(words)
	i.Resume()
}

// pauseInTransaction is awaitTransaction, but leaves the instance frozen at that point.
func (i *instance) pauseInTransaction(words *tally) (open kadm.DescribedTransaction) {
	i.t.Helper()
	id := i.transactionalID()
	ctx, admin := harness.Context(i.t), kadm.NewClient(words.client)
	harness.Eventually(i.t, func() error {
		words.step(ctx)
		i.Pause()
		described, err := admin.DescribeTransactions(ctx, id)
		if open = described[id]; open.State == "Ongoing" && len(open.Topics[countsTopic]) > 0 {
			return nil
		}
		i.Resume()
		return errors.Join(err, fmt.Errorf("no counts are in the transaction %+v", open))
	})
	return open
}

func (i *instance) stop() {
	i.t.Helper()
	i.input.Close()
	expect(i.t, "exit status of WordCount", i.Wait(), 0)
}
