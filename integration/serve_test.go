package integration

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestVersionIsOneLine(t *testing.T) {
	p := harness.Run(t, harness.Kiesel(t, "--version"))
	expectMatch(t, "stdout", p.Stdout.String(), `^kiesel \S.*\n$`)
	expect(t, "stderr", p.Stderr.String(), "")
}

func TestReadyLineMeansReady(t *testing.T) {
	broker := harness.StartKiesel(t, "--topic", "orders")
	// No retries: the first attempt after the line has to work.
	client := harness.Client(t, broker.Addr, kgo.RequestRetries(0), kgo.RecordRetries(1), kgo.UnknownTopicRetries(0))
	if err := client.ProduceSync(harness.Context(t), &kgo.Record{Topic: "orders"}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	broker.Stop()
	expectMatch(t, "stdout", broker.Stdout.String(), `^KAFKA_BOOTSTRAP_SERVERS=127\.0\.0\.1:[1-9]\d*\n$`)
}

func TestHTTPAddsURLLineAndHealthCheck(t *testing.T) {
	p, _ := harness.Serve(t, harness.Kiesel(t, "serve", "--memory", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"))
	url := p.Stdout.AwaitLine("KIESEL_URL=")
	expectMatch(t, "stdout", p.Stdout.String(), `^KAFKA_BOOTSTRAP_SERVERS=\S+\nKIESEL_URL=http://127\.0\.0\.1:[1-9]\d*\n$`)

	response, err := (&http.Client{Timeout: harness.Patience}).Get(url + "/healthz")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	expect(t, "status of /healthz", response.StatusCode, http.StatusOK)
}

func TestLogsAreJSONOffATerminal(t *testing.T) {
	broker := harness.StartKiesel(t, "--topic", "orders")
	harness.Produce(t, broker.Addr, "orders", 0, "a")
	// A recovery is when the libraries inside have the most to say.
	broker.Kill()
	first := broker.Stderr
	broker.Restart()
	broker.Stop()

	lines := append(first.Lines(), broker.Stderr.Lines()...)
	if len(lines) == 0 {
		t.Fatal("nothing was logged")
	}
	for _, line := range lines {
		var entry struct{ Level, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil || entry.Level == "" || entry.Message == "" {
			t.Errorf("log line is not JSON with a level and a message: %s", line)
		}
	}
}

func TestSignalsStopItCleanly(t *testing.T) {
	for name, signal := range map[string]syscall.Signal{"SIGINT": syscall.SIGINT, "SIGTERM": syscall.SIGTERM} {
		t.Run(name+" straight after the ready line", func(t *testing.T) {
			broker := harness.StartKiesel(t)
			broker.Signal(signal)
			expect(t, "exit status", broker.Wait(), 0)
		})
		t.Run(name+" with a consumer in a long poll", func(t *testing.T) {
			broker := harness.StartKiesel(t, "--topic", "orders")
			harness.Produce(t, broker.Addr, "orders", 0, "a")
			// Having delivered the record, the client polls for longer than the test waits.
			consumer := harness.Client(t, broker.Addr, kgo.ConsumeTopics("orders"), kgo.FetchMaxWait(2*harness.Patience))
			if err := consumer.PollFetches(harness.Context(t)).Err(); err != nil {
				t.Fatal(err)
			}
			topicSizes(t, broker.Addr) // A few round trips, during which that poll arrives.
			broker.Signal(signal)
			expect(t, "exit status", broker.Wait(), 0)
		})
	}
}

func TestDataSurvivesRestart(t *testing.T) {
	for name, end := range map[string]func(*harness.Broker){"stop": (*harness.Broker).Stop, "kill": (*harness.Broker).Kill} {
		t.Run(name, func(t *testing.T) {
			broker := harness.StartBroker(t)
			harness.CreateTopic(t, broker.Addr, "orders", 3)
			harness.Produce(t, broker.Addr, "orders", 2, "a", "b")
			var offsets kadm.Offsets
			offsets.AddOffset("orders", 2, 1, -1)
			if err := harness.Admin(t, broker.Addr).CommitAllOffsets(harness.Context(t), "billing", offsets); err != nil {
				t.Fatal(err)
			}
			cluster := metadata(t, broker.Addr).Cluster

			end(broker)
			broker.Restart()

			expect(t, "cluster id", metadata(t, broker.Addr).Cluster, cluster)
			expect(t, "topics", topicSizes(t, broker.Addr), map[string]int{"orders": 3})
			expect(t, "commits", harness.Committed(t, broker.Addr, "billing", "orders"), map[int32]int64{2: 1})
			harness.Produce(t, broker.Addr, "orders", 2, "c")
			expect(t, "values", harness.Values(harness.ReadTopic(t, broker.Addr, "orders")[2]), []string{"a", "b", "c"})
		})
	}
}

func TestDataGoesToKieselDataByDefault(t *testing.T) {
	cmd := serveCommand(t)
	harness.Serve(t, cmd)
	expectDataDir(t, filepath.Join(cmd.Dir, "kiesel-data"))
}

func TestMemoryKeepsNothing(t *testing.T) {
	cmd := serveCommand(t, "--memory")
	cmd.Env = append(cmd.Env, "TMPDIR="+cmd.Dir)
	_, addr := harness.Serve(t, cmd)
	harness.CreateTopic(t, addr, "orders", 1)
	harness.Produce(t, addr, "orders", 0, "a")
	expect(t, "values", harness.Values(harness.ReadTopic(t, addr, "orders")[0]), []string{"a"})
	expect(t, "files", snapshot(t, cmd.Dir), map[string]string{})
}

func TestTopicFlagCreatesWhatIsMissing(t *testing.T) {
	broker := harness.StartKiesel(t, "--topic", "one", "--topic", "six:6", "--topic", "two:2:1")
	expect(t, "topics", topicSizes(t, broker.Addr), map[string]int{"one": 1, "six": 6, "two": 2})
	harness.Produce(t, broker.Addr, "six", 5, "a")
	broker.Stop()

	_, addr := harness.Serve(t, serveCommand(t, "--data-dir", broker.DataDir, "--topic", "six:6", "--topic", "new:3"))
	expect(t, "topics after a restart", topicSizes(t, addr), map[string]int{"one": 1, "six": 6, "two": 2, "new": 3})
	expect(t, "values", harness.Values(harness.ReadTopic(t, addr, "six")[5]), []string{"a"})
}

func metadata(t *testing.T, addr string) kadm.Metadata {
	t.Helper()
	described, err := harness.Admin(t, addr).BrokerMetadata(harness.Context(t))
	if err != nil || len(described.Brokers) != 1 {
		t.Fatalf("brokers = %v, error %v", described.Brokers, err)
	}
	return described
}

func expectDataDir(t *testing.T, dir string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(dir, "kiesel.json")); err != nil {
		t.Fatalf("%s is not the data folder: %v", dir, err)
	}
}

func expectMatch(t *testing.T, what, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("%s = %q, want a match for %s", what, got, pattern)
	}
}
