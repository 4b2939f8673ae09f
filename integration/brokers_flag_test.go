package integration

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// serveThree starts three brokers in one process, and returns the addresses in the ready line.
func serveThree(t *testing.T, dir string) (*harness.Process, []string) {
	t.Helper()
	p, ready := harness.Serve(t, serveCommand(t, "--data-dir", dir, "--brokers", "3", "--topic", "orders:3:3"))
	return p, strings.Split(ready, ",")
}

func TestThreeBrokersAreReadyAtTheReadyLine(t *testing.T) {
	dir := newDataDir(t)
	p, addrs := serveThree(t, dir)
	expect(t, "addresses", len(addrs), 3)
	for _, addr := range addrs {
		resp := askMetadata(t, addr)
		var shown []string
		for _, broker := range resp.Brokers {
			shown = append(shown, net.JoinHostPort(broker.Host, fmt.Sprint(broker.Port)))
		}
		expect(t, "brokers", shown, addrs)
		expect(t, "topics", len(resp.Topics), 1)
		for _, partition := range resp.Topics[0].Partitions {
			expect(t, "ISR", slices.Sorted(slices.Values(partition.ISR)), []int32{1, 2, 3})
		}
	}
	expect(t, "lines on stdout", len(p.Stdout.Lines()), 1)

	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var folders []string
	for _, entry := range entries {
		folders = append(folders, entry.Name())
		expectDataDir(t, filepath.Join(dir, entry.Name()))
	}
	expect(t, "folders", folders, []string{"broker-1", "broker-2", "broker-3"})
}

func TestThreeBrokersKeepTheirRecordsAcrossARestart(t *testing.T) {
	for signal, status := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			dir := newDataDir(t)
			p, addrs := serveThree(t, dir)
			for partition := range int32(3) {
				harness.Produce(t, addrs[0], "orders", partition, "a")
			}
			p.Signal(signal)
			expect(t, "exit status", p.Wait(), status)

			_, addrs = serveThree(t, dir)
			for partition := range int32(3) {
				harness.Produce(t, addrs[1], "orders", partition, "b")
			}
			records := harness.ReadTopic(t, addrs[2], "orders")
			for partition := range int32(3) {
				expect(t, "values", harness.Values(records[partition]), []string{"a", "b"})
			}
		})
	}
}

func TestRefusesFolderOfOtherBrokers(t *testing.T) {
	single, shared := usedDataDir(t), newDataDir(t)
	p, _ := serveThree(t, shared)
	p.Kill()
	for _, c := range []struct{ dir, brokers, cause string }{
		{single, "3", "single broker"}, {shared, "1", "several brokers"}, {shared, "2", "broker-3"},
	} {
		cmd := serveCommand(t, "--data-dir", c.dir, "--brokers", c.brokers)
		expectRefusal(t, cmd, c.dir, refusal{subject: c.dir, cause: c.cause, remedy: "--brokers"})
	}
}

func TestRefusesWhatSeveralBrokersCannotDo(t *testing.T) {
	for _, c := range []struct {
		args []string
		want refusal
	}{
		{[]string{"--brokers", "0"}, refusal{subject: "0", cause: "brokers", remedy: "1 to 100"}},
		{[]string{"--brokers", "101"}, refusal{subject: "101", cause: "brokers", remedy: "1 to 100"}},
		{[]string{"--brokers", "3", "--set", "process.roles=broker,controller"}, refusal{subject: "process.roles", cause: "one node", remedy: "--listen"}},
	} {
		dir := newDataDir(t)
		expectRefusal(t, serveCommand(t, append(c.args, "--data-dir", dir)...), dir, c.want)
	}
}
