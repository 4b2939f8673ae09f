package harness

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

const readyMarker = "KAFKA_BOOTSTRAP_SERVERS="

// StartKiesel runs `kiesel serve` on a free port and a new folder, with HTTP
// off, and waits until it is ready. The arguments are added to those.
func StartKiesel(t testing.TB, args ...string) *Broker {
	t.Helper()
	b := &Broker{Addr: "127.0.0.1:0", DataDir: filepath.Join(t.TempDir(), "data")}
	b.relaunch = func() *Process {
		t.Helper()
		base := []string{"serve", "--listen", b.Addr, "--data-dir", b.DataDir, "--http", "off"}
		p, addr := Serve(t, Kiesel(t, append(base, args...)...))
		b.Addr = addr
		return p
	}
	b.Process = b.relaunch()
	return b
}

// Serve starts a `kiesel serve` command and returns the address in its ready line.
func Serve(t testing.TB, cmd *exec.Cmd) (p *Process, addr string) {
	t.Helper()
	p = Start(t, cmd)
	return p, p.Stdout.AwaitLine(readyMarker)
}

// Kiesel returns a command that runs the real binary with exactly these
// arguments, in an empty folder and without the developer's own settings.
func Kiesel(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	binary, err := buildOnce()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(binary, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KAFKA_") || strings.HasPrefix(variable, "KIESEL_")
	})
	// A race is otherwise reported only in the status of a clean exit, which a killed broker never has.
	cmd.Env = append(cmd.Env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
	return cmd
}

// binDir is set by Main.
var binDir string

var buildOnce = sync.OnceValues(func() (string, error) {
	if binDir == "" {
		return "", errors.New("call harness.Main from TestMain")
	}
	root, err := repoRoot()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(binDir, "kiesel")
	race, cgo := "-race=false", "CGO_ENABLED=0"
	if raceEnabled() {
		race, cgo = "-race", "CGO_ENABLED=1"
	}
	cmd := exec.Command("go", "build", race, "-o", binary, "./cmd/kiesel")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), cgo)
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building kiesel: %w\n%s", err, output)
	}
	// A test may run the binary as another user.
	return binary, errors.Join(os.Chmod(binDir, 0o755), os.Chmod(binary, 0o755))
})

// raceEnabled reports whether the tests run under the race detector. The broker then does too.
func raceEnabled() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}
