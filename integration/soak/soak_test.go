//go:build synctests

package soak

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/integration/history"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 4, "how many seeds to run")
)

func TestSeeds(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { runSeed(t, seed) })
		})
	}
}

func runSeed(t *testing.T, seed uint64) {
	var log bytes.Buffer
	logger := zerolog.New(zerolog.SyncWriter(&log)).Level(zerolog.InfoLevel).Hook(zerolog.HookFunc(stamp))
	result, err := Run(t.Context(), seed, logger)
	h := result.History
	t.Logf("%d sends, %d reads, %d commits, %d lookups", len(h.Sends), len(h.Reads), len(h.Commits), len(h.Lookups))
	checkTally(t, seed, result)
	if err == nil && len(result.Anomalies) == 0 {
		return
	}
	if err != nil {
		t.Errorf("a broker failed: %v", err)
	}
	t.Errorf("\n%s\n%s\nTo run it again: make soak SEED=%d SEEDS=1", history.Summarize(result.Anomalies), result.Schedule, seed)
	path := filepath.Join(t.ArtifactDir(), "brokers.log")
	if err := os.WriteFile(path, log.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Log("The brokers' log:", path)
}

func checkTally(t *testing.T, seed uint64, result Result) {
	commits, aborts, replacements := result.Tally.Commits.Load(), result.Tally.Aborts.Load(), result.Tally.Replacements.Load()
	t.Logf("%d transactions: %d committed, %d aborted on purpose, %d met a successor", len(result.History.Transactions), commits, aborts, replacements)
	if commits == 0 || aborts == 0 || replacements == 0 {
		t.Error("the transformers must commit, abort and be replaced in every seed")
	}
	if used := result.Tally.ConsumerHeartbeats.Load() > 0; used != newSchedule(seed).consumerProtocol {
		t.Errorf("the transformers used the consumer protocol: %t, against the schedule", used)
	}
}

func stamp(event *zerolog.Event, _ zerolog.Level, _ string) {
	event.Str("at", time.Now().UTC().Format(TimeFormat))
}
