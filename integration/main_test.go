package integration

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// serveCommand returns `kiesel serve` on a free port with HTTP off. It names no data folder.
func serveCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	return harness.Kiesel(t, slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--http", "off"}, args)...)
}

// topicSizes returns the number of partitions of every topic but the internal ones.
func topicSizes(t *testing.T, addr string) map[string]int {
	t.Helper()
	topics, err := harness.Admin(t, addr).ListTopics(harness.Context(t))
	if err != nil {
		t.Fatal(err)
	}
	sizes := map[string]int{}
	for name, topic := range topics {
		sizes[name] = len(topic.Partitions)
	}
	return sizes
}
