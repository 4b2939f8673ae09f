//go:build compat

package compat

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// One connector copies a file to a topic, in transactions, and another copies the topic to a file.
// If either forgot its offsets, the copy would repeat lines.
func TestConnectResumesFromItsOffsets(t *testing.T) {
	classes := compileFrameworkSources(t, "LineSource.java", "LineSink.java")
	manifests := filepath.Join(classes, "META-INF", "services", "org.apache.kafka.connect.")
	harness.WriteFile(t, manifests+"source.SourceConnector", "LineSource")
	harness.WriteFile(t, manifests+"sink.SinkConnector", "LineSink")

	onOneBrokerAndOnThree(t, func(t *testing.T, brokers []*harness.Broker) {
		dir := t.TempDir()
		files := &fileCopy{t: t, source: filepath.Join(dir, "source"), sink: filepath.Join(dir, "sink")}
		files.appendLines()

		w := startWorker(t, classes, brokers)
		w.create("source", map[string]string{
			"connector.class": "LineSource", "file": files.source, "topic": "lines", "exactly.once.support": "required",
			"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": fmt.Sprint(len(brokers)),
		})
		w.create("sink", map[string]string{
			"connector.class": "LineSink", "file": files.sink, "topics": "lines",
			"consumer.override.isolation.level": "read_committed",
		})
		files.awaitCopy()
		w.stop()

		for _, broker := range brokers {
			broker.Kill()
			broker.Restart()
		}
		files.appendLines()

		// The new worker has nothing of the old one's but what is in the brokers.
		w = startWorker(t, classes, brokers)
		files.awaitCopy()
		w.await("/connectors/source/offsets", fmt.Sprintf(`"offset":{"lines":%d}`, files.lines))
		for _, connector := range []string{"source", "sink"} {
			w.await("/connectors/"+connector+"/tasks/0/status", `"state":"RUNNING","worker_id":"`+w.addr+`"`)
		}
		w.stop()
	})
}

// fileCopy is the file that one connector reads and the file that the other writes.
type fileCopy struct {
	t            *testing.T
	source, sink string
	text         string
	lines        int
}

func (f *fileCopy) appendLines() {
	count := 1000
	if harness.Full() {
		count = 100_000
	}
	var text strings.Builder
	for range count {
		f.lines++
		fmt.Fprintln(&text, "line", f.lines)
	}
	f.text += text.String()
	harness.WriteFile(f.t, f.source, f.text)
}

func (f *fileCopy) awaitCopy() {
	f.t.Helper()
	var copied []byte
	harness.Eventually(f.t, func() (err error) {
		if copied, err = os.ReadFile(f.sink); err == nil && len(copied) < len(f.text) {
			return fmt.Errorf("%d of %d bytes are copied", len(copied), len(f.text))
		}
		return err
	})
	expect(f.t, "the copy", string(copied), f.text)
}

// worker is a process of Kafka Connect in distributed mode.
type worker struct {
	*harness.Process

	t    *testing.T
	addr string // Of the REST API.
}

func startWorker(t *testing.T, classes string, brokers []*harness.Broker) *worker {
	t.Helper()
	addr := harness.FreeAddrs(t, 1)[0]
	settings := []string{
		"bootstrap.servers=" + bootstrapServers(brokers),
		"listeners=http://" + addr,
		"group.id=workers",
		"exactly.once.source.support=enabled",
		"key.converter=org.apache.kafka.connect.storage.StringConverter",
		"value.converter=org.apache.kafka.connect.storage.StringConverter",
		// The default scans every jar, which takes most of the start.
		"plugin.discovery=service_load",
	}
	for _, store := range []string{"config", "offset", "status"} {
		settings = append(settings,
			fmt.Sprintf("%s.storage.topic=connect-%s", store, store),
			fmt.Sprintf("%s.storage.replication.factor=%d", store, len(brokers)))
	}
	cmd := frameworkCommand(t, classes, "org.apache.kafka.connect.cli.ConnectDistributed", harness.Properties(t, settings...))
	w := &worker{Process: harness.Start(t, cmd), t: t, addr: addr}
	w.await("/health", `"status":"healthy"`)
	return w
}

func (w *worker) create(connector string, config map[string]string) {
	w.t.Helper()
	body, err := json.Marshal(config)
	if err != nil {
		w.t.Fatal(err)
	}
	if _, err := w.call(http.MethodPut, "/connectors/"+connector+"/config", body); err != nil {
		w.t.Fatal(err)
	}
	w.await("/connectors/"+connector+"/tasks/0/status", `"state":"RUNNING"`)
}

// await waits until the resource at path contains want.
func (w *worker) await(path, want string) {
	w.t.Helper()
	harness.Eventually(w.t, func() error {
		if w.HasExited() {
			w.t.Fatal("the worker has exited")
		}
		reply, err := w.call(http.MethodGet, path, nil)
		if err == nil && !strings.Contains(reply, want) {
			return fmt.Errorf("%s is %s, want %s in it", path, reply, want)
		}
		return err
	})
}

func (w *worker) call(method, path string, body []byte) (string, error) {
	req, err := http.NewRequestWithContext(harness.Context(w.t), method, "http://"+w.addr+path, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, resp.Status, reply)
	}
	return string(reply), err
}

func (w *worker) stop() {
	w.t.Helper()
	w.Signal(syscall.SIGTERM)
	expect(w.t, "exit status of the worker", w.Wait(), 128+int(syscall.SIGTERM))
}
