package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Kafka is a release of Apache Kafka whose jars `make compat` has fetched.
type Kafka string

// The Makefile names the same releases.
const (
	Kafka4 Kafka = "4.4.0"
	Kafka3 Kafka = "3.9.2"
)

// The main classes behind Kafka's shell scripts, where the releases agree.
const (
	Topics          = "org.apache.kafka.tools.TopicCommand"
	ConsoleConsumer = "org.apache.kafka.tools.consumer.ConsoleConsumer"
	ConsumerGroups  = "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand"
)

// ConsoleProducer returns the main class of kafka-console-producer.sh, which moved in Kafka 4.
func (k Kafka) ConsoleProducer() string {
	if k == Kafka3 {
		return "kafka.tools.ConsoleProducer"
	}
	return "org.apache.kafka.tools.ConsoleProducer"
}

// Command returns a command that runs a main class of this release.
func (k Kafka) Command(t testing.TB, class string, args ...string) *exec.Cmd {
	t.Helper()
	root, err := repoRoot()
	if err != nil {
		t.Fatal(err)
	}
	libs := filepath.Join(root, ".cache", "kafka", string(k), "libs")
	if _, err := os.Stat(libs); err != nil {
		t.Fatalf("the jars of Kafka %s are missing, and `make compat` fetches them: %v", k, err)
	}
	jvm := []string{
		// These JVMs live for seconds, so start-up time is all that counts.
		"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-Dlog4j.configuration=file:" + filepath.Join(root, "integration", "testdata", "kafka", "log4j.properties"),
		"-cp", filepath.Join(libs, "*"), class,
	}
	cmd := exec.Command("java", append(jvm, args...)...)
	cmd.Dir = t.TempDir()
	return cmd
}

// Run runs a tool to its end and returns the lines of its standard output.
// A logged error fails the test, because the console tools exit with 0 after one.
func (k Kafka) Run(t testing.TB, class, stdin string, args ...string) []string {
	t.Helper()
	cmd := k.Command(t, class, args...)
	cmd.Stdin = strings.NewReader(stdin)
	p := Run(t, cmd)
	if strings.Contains(p.Stderr.String(), "] ERROR ") {
		t.Fatalf("%s logged an error", class)
	}
	return p.Stdout.Lines()
}

// Start runs a one-node KRaft cluster with Kiesel's defaults and then the
// given KEY=VALUE settings, and waits until it is ready.
func (k Kafka) Start(t testing.TB, settings ...string) *Broker {
	t.Helper()
	addrs := FreeAddrs(t, 2)
	addr, controller := addrs[0], addrs[1]
	dataDir := filepath.Join(t.TempDir(), "data")
	properties := Properties(t, append([]string{
		"node.id=1",
		"process.roles=broker,controller",
		"listeners=PLAINTEXT://" + addr + ",CONTROLLER://" + controller,
		"advertised.listeners=PLAINTEXT://" + addr,
		"controller.listener.names=CONTROLLER",
		"controller.quorum.voters=1@" + controller,
		"log.dirs=" + dataDir,
		"group.initial.rebalance.delay.ms=0",
		"offsets.topic.replication.factor=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"share.coordinator.state.topic.replication.factor=1",
		"share.coordinator.state.topic.min.isr=1",
		// The default of 128 MiB would take a quarter of the heap.
		"log.cleaner.dedupe.buffer.size=8388608",
	}, settings...)...)
	k.Run(t, "kafka.tools.StorageTool", "", "format", "--config", properties, "--cluster-id", "S2llc2VsVGVzdEthZmthMQ")

	b := &Broker{Addr: addr, DataDir: dataDir, cleanStatus: 128 + int(syscall.SIGTERM)}
	b.relaunch = func() *Process {
		t.Helper()
		p := Start(t, k.Command(t, "kafka.Kafka", properties))
		p.Stderr.AwaitLine("Kafka Server started")
		return p
	}
	b.Process = b.relaunch()
	return b
}
