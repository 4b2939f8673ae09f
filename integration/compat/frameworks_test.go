//go:build compat

package compat

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// compileFrameworkSources compiles files of testdata/frameworks, and returns the folder of their classes.
func compileFrameworkSources(t *testing.T, files ...string) string {
	t.Helper()
	classes := t.TempDir()
	args := []string{"-proc:none", "-d", classes}
	for _, file := range files {
		args = append(args, harness.CheckoutPath(t, "integration/testdata/frameworks/"+file))
	}
	harness.Run(t, frameworkCommand(t, classes, "com.sun.tools.javac.Main", args...))
	return classes
}

// frameworkCommand runs a class of Kafka, of Kafka Streams, or in the folder classes.
func frameworkCommand(t *testing.T, classes, class string, args ...string) *exec.Cmd {
	t.Helper()
	libs := harness.CheckoutPath(t, ".cache/frameworks/"+string(harness.Kafka4)+"/libs")
	cmd := harness.Kafka4.Command(t, class, args...)
	cmd.Args[slices.Index(cmd.Args, "-cp")+1] += ":" + libs + "/*:" + classes
	// RocksDB unpacks its library, and a killed JVM would leave it behind.
	cmd.Env = append(os.Environ(), "ROCKSDB_SHAREDLIB_DIR="+cmd.Dir)
	return cmd
}

// onOneBrokerAndOnThree runs a test twice, side by side. The settings are of the form KEY=VALUE.
func onOneBrokerAndOnThree(t *testing.T, test func(*testing.T, []*harness.Broker), settings ...string) {
	t.Run("one", func(t *testing.T) {
		t.Parallel()
		test(t, []*harness.Broker{harness.StartBroker(t, settings...)})
	})
	t.Run("three", func(t *testing.T) {
		t.Parallel()
		c := harness.StartCluster(t, settings...)
		test(t, []*harness.Broker{c.Nodes[101], c.Nodes[102], c.Nodes[103]})
	})
}

func bootstrapServers(brokers []*harness.Broker) string {
	var addrs []string
	for _, broker := range brokers {
		addrs = append(addrs, broker.Addr)
	}
	return strings.Join(addrs, ",")
}
