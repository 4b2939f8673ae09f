//go:build compat

package compat

import (
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// adminTools names the class behind each of Kafka's scripts, in org.apache.kafka.tools.
var adminTools = map[string]string{
	"kafka-broker-api-versions": "BrokerApiVersionsCommand",
	"kafka-cluster":             "ClusterTool",
	"kafka-configs":             "ConfigCommand",
	"kafka-consumer-groups":     "consumer.group.ConsumerGroupCommand",
	"kafka-consumer-perf-test":  "ConsumerPerformance",
	"kafka-delete-records":      "DeleteRecordsCommand",
	"kafka-features":            "FeatureCommand",
	"kafka-get-offsets":         "GetOffsetShell",
	"kafka-groups":              "GroupsCommand",
	"kafka-leader-election":     "LeaderElectionCommand",
	"kafka-log-dirs":            "LogDirsCommand",
	"kafka-metadata-quorum":     "MetadataQuorumCommand",
	"kafka-producer-perf-test":  "ProducerPerformance",
	"kafka-reassign-partitions": "reassign.ReassignPartitionsCommand",
	"kafka-topics":              "TopicCommand",
	"kafka-transactions":        "TransactionsCommand",
}

// toolRunner is one JVM that runs Kafka's tools one after another.
type toolRunner struct {
	process  *harness.Process
	commands io.Writer
	answered int
}

// startToolRunner starts the JVM in dir, where the tools find the files that a script names.
func startToolRunner(t *testing.T, dir string) *toolRunner {
	t.Helper()
	classes := t.TempDir()
	harness.Run(t, harness.Kafka4.Command(t, "com.sun.tools.javac.Main",
		"-Xlint:all", "-Werror", "-proc:none", "-d", classes, filepath.Join(dir, "ToolRunner.java")))

	cmd := harness.Kafka4.Command(t, "ToolRunner")
	cmd.Dir = dir
	cmd.Args[slices.Index(cmd.Args, "-cp")+1] += string(os.PathListSeparator) + classes
	commands, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return &toolRunner{process: harness.Start(t, cmd), commands: commands}
}

// run returns what a tool printed, and then its exit status on a line of its own.
func (r *toolRunner) run(t *testing.T, command, addr string) string {
	t.Helper()
	words := strings.Fields(strings.ReplaceAll(command, "$BROKER", addr))
	class, known := adminTools[words[0]]
	if !known {
		t.Fatalf("%s is none of Kafka's tools", words[0])
	}
	args := words[1:]
	if !strings.Contains(command, "$BROKER") {
		args = append([]string{"--bootstrap-server", addr}, args...)
	}
	if _, err := fmt.Fprintf(r.commands, "org.apache.kafka.tools.%s\t%s\n", class, strings.Join(args, "\t")); err != nil {
		t.Fatal(err)
	}
	r.answered++
	r.process.Stdout.Await("the result of "+command, func(lines []string) bool { return len(lines) >= r.answered })

	status, encoded, _ := strings.Cut(r.process.Stdout.Lines()[r.answered-1], " ")
	printed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		t.Fatal(err)
	}
	return string(printed) + "\nexit status " + status
}
