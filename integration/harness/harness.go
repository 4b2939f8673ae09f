// Package harness runs real programs for black-box tests: the kiesel binary,
// Apache Kafka and Kafka's command-line tools. Everything listens on free
// loopback ports, and ends with the test that started it.
//
// Two environment variables change a run:
//
//	KIESEL_TEST_FULL=1         run at full size
//	KIESEL_TEST_BROKER=4.4.0   make StartBroker start that release of Apache Kafka
package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. It is generous because only a failing test uses it up.
const Patience = 90 * time.Second

// Main runs a package's tests and removes the binary that they built. Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "kiesel-bin-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	binDir = dir
	m.Run()
}

// Full reports whether the tests run at full size.
func Full() bool { return os.Getenv("KIESEL_TEST_FULL") == "1" }

// Eventually polls check until it returns nil, and fails with its last error if it never does.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.After(Patience)
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for err := check(); err != nil; err = check() {
		select {
		case <-poll.C:
		case <-deadline:
			t.Fatalf("after %v: %v", Patience, err)
		}
	}
}

// WriteFile writes a file, and the folders above it.
func WriteFile(t testing.TB, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Properties writes KEY=VALUE lines to a new server.properties and returns its path.
func Properties(t testing.TB, lines ...string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "server.properties")
	WriteFile(t, path, strings.Join(lines, "\n")+"\n")
	return path
}

// repoRoot finds the checkout from the folder in which `go test` runs a package.
func repoRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "integration", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a checkout of Kiesel")
}
