//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// franzGoPasses and franzGoSkips are the tests of franz-go's package kgo that use the brokers
// in KGO_SEEDS. Its other tests need no broker, or dial addresses of their own.
var franzGoPasses = []string{
	"Test848RegexBrokerResolves", "TestAddRemovePartitions", "TestClient_Produce", "TestClient_ProduceLargeMessages",
	"TestConsumeMaxDecompressBatchBytes", "TestConsumeRegex", "TestDirectPartitionPurge", "TestGroupETL",
	"TestGroupSimple", "TestHookPollStart", "TestIssue325", "TestIssue337", "TestIssue434", "TestIssue523",
	"TestIssue648", "TestIssue769", "TestIssue810", "TestIssue831", "TestIssue865", "TestIssue1034",
	"TestIssueFetchLargerThanBrokerMaxReadBytes", "TestIssueProduceSyncManualPartitionNegativeDoesNotPanic",
	"TestPauseIssue489", "TestPauseIssueOct2023", "TestPing", "TestPooling", "TestTxnEtl",
}

var franzGoSkips = []string{
	// Kiesel has no share groups.
	"TestConsumeRegexShareSkipsInternal", "TestShareGroup", "TestShareGroupAckOnClose", "TestShareGroupETL",
	"TestShareGroupOffsetsAdmin",
	// Nor SASL.
	"TestSCRAMAuth", "TestSCRAMAuthBadCredentials",
	// This one needs a broker that does not advertise Produce v2, and Kafka 4 advertises it too.
	"TestIssueProduceBrokerTooOldFailsRecords",
}

func TestFranzGoPassesItsOwnTests(t *testing.T) {
	onOneBrokerAndOnThree(t, func(t *testing.T, brokers []*harness.Broker) {
		want := map[string]string{}
		for _, name := range franzGoPasses {
			want[name] = "pass"
		}
		for _, name := range franzGoSkips {
			want[name] = "skip"
		}
		outcomes, printed := runFranzGo(t, brokers, slices.Collect(maps.Keys(want)))
		for name := range outcomes {
			if strings.Contains(name, "/") {
				want[name] = "pass"
			}
		}
		for _, name := range slices.Sorted(maps.Keys(want)) {
			// The ETL tests pass without checking their records if a commit of theirs was refused as stale.
			if outcomes[name] != want[name] || strings.Contains(printed[name], "skipping validation") {
				t.Errorf("%s ended with %q, want %q with every check made:\n%s", name, outcomes[name], want[name], printed[name])
			}
		}
		t.Logf("%d tests and %d subtests ran, and %d of the tests skip",
			len(franzGoPasses)+len(franzGoSkips), len(want)-len(franzGoPasses)-len(franzGoSkips), len(franzGoSkips))
	})
}

// runFranzGo returns how each test and subtest ended, and what it printed.
func runFranzGo(t *testing.T, brokers []*harness.Broker, tests []string) (outcomes, printed map[string]string) {
	t.Helper()
	records, timeout := 20_000, "5m"
	if harness.Full() {
		records, timeout = 500_000, "1h" // The default of franz-go.
	}
	// The tests mostly wait, so more of them run at once than there are cores.
	cmd := exec.CommandContext(t.Context(), "go", "test", "-json", "-count=1", "-vet=off", "-parallel=16", "-timeout="+timeout,
		"-run=^("+strings.Join(tests, "|")+")$", "github.com/twmb/franz-go/pkg/kgo")
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "KGO_") }),
		"KGO_SEEDS="+bootstrapServers(brokers), fmt.Sprint("KGO_TEST_RF=", len(brokers)),
		fmt.Sprint("KGO_TEST_RECORDS=", records), "KGO_LOG_LEVEL=none")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	events, runErr := cmd.Output()

	outcomes, printed = map[string]string{}, map[string]string{}
	for line := range bytes.Lines(events) {
		var event struct{ Action, Test, Output string }
		if err := json.Unmarshal(line, &event); err != nil {
			t.Fatalf("go test printed %q: %v", line, err)
		}
		printed[event.Test] += event.Output
		if event.Test != "" && slices.Contains([]string{"run", "pass", "fail", "skip"}, event.Action) {
			outcomes[event.Test] = event.Action
		}
	}
	if runErr != nil {
		t.Errorf("go test: %v\n%s%s", runErr, &stderr, printed[""])
	}
	return outcomes, printed
}
