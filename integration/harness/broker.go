package harness

import (
	"os"
	"syscall"
	"testing"
)

// Broker is a running Kiesel or Apache Kafka.
type Broker struct {
	*Process // Restart replaces it.

	Addr    string
	DataDir string

	relaunch    func() *Process
	cleanStatus int // The exit status after SIGTERM.
}

// StartBroker starts Kiesel with settings of the form KEY=VALUE. If
// KIESEL_TEST_BROKER names a release of Apache Kafka it starts that instead,
// which shows whether a test expects what Kafka really does.
func StartBroker(t testing.TB, settings ...string) *Broker {
	t.Helper()
	if version := os.Getenv("KIESEL_TEST_BROKER"); version != "" {
		return Kafka(version).Start(t, settings...)
	}
	var flags []string
	for _, setting := range settings {
		flags = append(flags, "--set", setting)
	}
	return StartKiesel(t, flags...)
}

// Stop sends SIGTERM and fails the test unless the broker stops cleanly.
func (b *Broker) Stop() {
	b.t.Helper()
	b.Signal(syscall.SIGTERM)
	if status := b.Wait(); status != b.cleanStatus {
		b.t.Fatalf("exit status after SIGTERM = %d, want %d", status, b.cleanStatus)
	}
}

// Restart brings the broker back after Stop or Kill, on the same port and folder.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Process = b.relaunch()
}
