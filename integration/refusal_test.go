package integration

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestRefusesPortInUse(t *testing.T) {
	for name, dataDir := range map[string]func(*testing.T) string{"new folder": newDataDir, "used folder": usedDataDir} {
		t.Run("Kafka port, "+name, func(t *testing.T) {
			dir, busy := dataDir(t), harness.BusyAddr(t)
			cmd := harness.Kiesel(t, "serve", "--data-dir", dir, "--listen", busy, "--http", "off")
			expectRefusal(t, cmd, dir, refusal{subject: busy, cause: "in use", remedy: "--listen"})
		})
		t.Run("HTTP port, "+name, func(t *testing.T) {
			dir, busy := dataDir(t), harness.BusyAddr(t)
			cmd := harness.Kiesel(t, "serve", "--data-dir", dir, "--listen", "127.0.0.1:0", "--http", busy)
			expectRefusal(t, cmd, dir, refusal{subject: busy, cause: "in use", remedy: "--http"})
		})
	}
}

func TestRefusesLockedFolder(t *testing.T) {
	owner := harness.StartKiesel(t, "--topic", "orders")
	harness.Produce(t, owner.Addr, "orders", 0, "a")

	owner.Pause() // Any change to the folder is then the newcomer's doing.
	expectFolderRefusal(t, owner.DataDir, "lock|in use", "stop|--data-dir")
	owner.Resume()

	harness.Produce(t, owner.Addr, "orders", 0, "b")
	expect(t, "the owner's values", harness.Values(harness.ReadTopic(t, owner.Addr, "orders")[0]), []string{"a", "b"})
}

func TestRefusesUnwritableFolder(t *testing.T) {
	for name, dataDir := range map[string]func(*testing.T) string{
		"folder cannot be made": newDataDir, "empty folder": emptyDataDir, "used folder": usedDataDir,
	} {
		t.Run(name, func(t *testing.T) {
			dir := dataDir(t)
			cmd := serveCommand(t, "--data-dir", dir)
			cmd.Dir = filepath.Dir(dir)
			makeReadOnly(t, cmd.Dir)
			if os.Geteuid() == 0 {
				// Root ignores permissions, so the broker runs as nobody, who
				// needs a way through the folder that holds each t.TempDir.
				const nobody = 65534
				cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
				if err := os.Chmod(filepath.Dir(cmd.Dir), 0o755); err != nil {
					t.Fatal(err)
				}
			}
			expectRefusal(t, cmd, dir, refusal{subject: dir, cause: "writ|permission denied", remedy: "--data-dir|permissions|chmod"})
		})
	}
}

func TestRefusesNewerFormat(t *testing.T) {
	dir := usedDataDir(t)
	path := filepath.Join(dir, "kiesel.json")
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var fields map[string]any
	if err := json.Unmarshal(content, &fields); err != nil {
		t.Fatal(err)
	}
	format, ok := fields["format"].(float64)
	if !ok {
		t.Fatalf("kiesel.json has no format number: %s", content)
	}
	fields["format"] = format + 1
	if content, err = json.Marshal(fields); err != nil {
		t.Fatal(err)
	}
	harness.WriteFile(t, path, string(content))

	expectFolderRefusal(t, dir, "newer|format", "upgrade|newer (kiesel|version|release)|--data-dir")
}

func TestRefusesApacheKafkaLogs(t *testing.T) {
	dir := emptyDataDir(t)
	for name, content := range map[string]string{
		"meta.properties":                               "version=1\nnode.id=1\ncluster.id=S2llc2VsVGVzdEthZmthMQ\n",
		"recovery-point-offset-checkpoint":              "0\n0\n",
		"orders-0/00000000000000000000.log":             "",
		"orders-0/00000000000000000000.index":           "",
		"__cluster_metadata-0/00000000000000000000.log": "",
	} {
		harness.WriteFile(t, filepath.Join(dir, name), content)
	}
	expectFolderRefusal(t, dir, "kafka", "--data-dir")
}

func TestRefusesOtherFiles(t *testing.T) {
	dir := emptyDataDir(t)
	harness.WriteFile(t, filepath.Join(dir, "thesis.txt"), "the only copy")
	expectFolderRefusal(t, dir, `not empty|holds|contains|other files|thesis\.txt`, "--data-dir")
}

func TestRefusesFileAsFolder(t *testing.T) {
	path := newDataDir(t)
	harness.WriteFile(t, path, "the only copy")
	expectFolderRefusal(t, path, "not a (folder|directory)|is a file", "--data-dir")
}

func TestRefusesBadArguments(t *testing.T) {
	for _, tc := range []struct {
		args    []string
		subject string
	}{
		{[]string{"--no-such-flag"}, "--no-such-flag"},
		{[]string{"--set", "num.partitions"}, "num.partitions"},
		{[]string{"--set", "num.partitions=many"}, "num.partitions"},
		{[]string{"--topic", "orders:many"}, "orders:many"},
		{[]string{"missing.properties"}, "missing.properties"},
	} {
		t.Run(strings.Join(tc.args, " "), func(t *testing.T) {
			dir := newDataDir(t)
			expectRefusal(t, serveCommand(t, append(tc.args, "--data-dir", dir)...), dir, refusal{subject: tc.subject})
		})
	}
}

// refusal is what the one line must say.
type refusal struct {
	subject       string // The address, path or argument at fault, literally.
	cause, remedy string // Patterns, loose enough to allow rewording.
}

func expectFolderRefusal(t *testing.T, dir, cause, remedy string) {
	t.Helper()
	expectRefusal(t, serveCommand(t, "--data-dir", dir), dir, refusal{subject: dir, cause: cause, remedy: remedy})
}

func expectRefusal(t *testing.T, cmd *exec.Cmd, dataDir string, want refusal) {
	t.Helper()
	// Watching the parent also catches a data folder that should not have been made.
	parent := filepath.Dir(dataDir)
	before := snapshot(t, parent)
	p := harness.Start(t, cmd)
	if status := p.Wait(); status <= 0 {
		t.Errorf("exit status = %d, want a failure", status)
	}
	expect(t, "stdout", p.Stdout.String(), "")
	expect(t, "lines on stderr", len(p.Stderr.Lines()), 1)

	line := p.Stderr.Lines()[0]
	expectMatch(t, "subject", line, regexp.QuoteMeta(want.subject))
	// The path holds the test's name, which must not pass for the cause.
	line = strings.ReplaceAll(line, parent, "")
	expectMatch(t, "cause", line, "(?i)"+want.cause)
	expectMatch(t, "remedy", line, "(?i)"+want.remedy)
	expect(t, "files", snapshot(t, parent), before)
	t.Log(p.Stderr.Lines()[0])
}

func newDataDir(t *testing.T) string { return filepath.Join(t.TempDir(), "data") }

func emptyDataDir(t *testing.T) string {
	t.Helper()
	dir := newDataDir(t)
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	return dir
}

// usedDataDir returns the folder of a killed broker, where opening the store would start a recovery.
func usedDataDir(t *testing.T) string {
	t.Helper()
	broker := harness.StartKiesel(t, "--topic", "orders")
	harness.Produce(t, broker.Addr, "orders", 0, "a")
	broker.Kill()
	return broker.DataDir
}

// makeReadOnly lets everyone read a tree and nobody write to it, until the test ends.
func makeReadOnly(t *testing.T, root string) {
	t.Helper()
	chmod := func(mode fs.FileMode) {
		walk(t, root, func(path string, _ fs.FileInfo) error { return os.Chmod(path, mode) })
	}
	chmod(0o555)
	t.Cleanup(func() { chmod(0o755) })
}

// snapshot describes everything below root by mode and content.
func snapshot(t *testing.T, root string) map[string]string {
	t.Helper()
	files := map[string]string{}
	walk(t, root, func(path string, info fs.FileInfo) (err error) {
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if path != root {
			files[strings.TrimPrefix(path, root)] = fmt.Sprintf("%v %x", info.Mode(), sha256.Sum256(content))
		}
		return err
	})
	return files
}

func walk(t *testing.T, root string, visit func(string, fs.FileInfo) error) {
	t.Helper()
	err := filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return visit(path, info)
	})
	if err != nil {
		t.Fatal(err)
	}
}
