package integration

import (
	"encoding/json"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// What all of Kafka's sample files have in common.
const sampleSettings = `
num.network.threads=3
num.io.threads=8
socket.send.buffer.bytes=102400
socket.receive.buffer.bytes=102400
socket.request.max.bytes=104857600
log.dirs={data}
num.partitions=1
num.recovery.threads.per.data.dir=1
offsets.topic.replication.factor=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
log.retention.hours=168
log.retention.check.interval.ms=300000
`

const kraftSample = `# One node in both roles.
process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://{host},CONTROLLER://{controller}
inter.broker.listener.name=PLAINTEXT
advertised.listeners=PLAINTEXT://localhost:{port},CONTROLLER://{controller}
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_PLAINTEXT:SASL_PLAINTEXT,SASL_SSL:SASL_SSL
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
log.segment.bytes=1073741824` + sampleSettings

const kafka4Sample = kraftSample + "controller.quorum.bootstrap.servers={controller}\n"

// setup is a way in which people start Kafka, with names in braces for its ports and its folder.
// Clients of {host} are told localhost, and those of {inner} the name of the container.
type setup struct {
	file, variables string

	nodeID    int32
	clusterID string
	noEffect  []string // some of the names in the summary
}

var setups = map[string]setup{
	"sample of Kafka 4": {file: kafka4Sample, nodeID: 1, noEffect: []string{"num.io.threads"}},
	"untidy sample saved on Windows": {
		file:   "\ufeff" + strings.NewReplacer("\n", " \t\r\n", "=", " : ").Replace(strings.SplitN(kafka4Sample, "\n", 2)[1]),
		nodeID: 1, noEffect: []string{"num.io.threads"},
	},
	"sample of Kafka 3 for KRaft": {
		file: kraftSample + "controller.quorum.voters=1@{controller}", nodeID: 1, noEffect: []string{"num.io.threads"},
	},
	"sample of Kafka 3 for ZooKeeper": {
		file: sampleSettings + `broker.id=0
			listeners=PLAINTEXT://localhost:{port}
			zookeeper.connect={controller}
			zookeeper.connection.timeout.ms=18000
			group.initial.rebalance.delay.ms=0`,
		noEffect: []string{"zookeeper.connect", "num.io.threads"},
	},
	"apache/kafka": {
		variables: `KAFKA_NODE_ID=1
			KAFKA_PROCESS_ROLES=broker,controller
			KAFKA_LISTENERS=CONTROLLER://{controller},PLAINTEXT_HOST://{host},PLAINTEXT://{inner}
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT_HOST://localhost:{port},PLAINTEXT://broker:19092
			KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
			KAFKA_CONTROLLER_QUORUM_VOTERS=1@{controller}
			KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER
			KAFKA_INTER_BROKER_LISTENER_NAME=PLAINTEXT
			CLUSTER_ID=QXBhY2hlS2Fma2FJbWFnZQ
			KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
			KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS=0
			KAFKA_TRANSACTION_STATE_LOG_MIN_ISR=1
			KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR=1
			KAFKA_HEAP_OPTS=-Xmx1G -Xms1G
			KAFKA_LOG_DIRS={data}`,
		nodeID: 1, clusterID: "QXBhY2hlS2Fma2FJbWFnZQ", noEffect: []string{"KAFKA_HEAP_OPTS"},
	},
	"confluentinc/cp-kafka": {
		variables: `KAFKA_BROKER_ID=2
			KAFKA_ZOOKEEPER_CONNECT={controller}
			KAFKA_LISTENERS=PLAINTEXT://{inner},PLAINTEXT_HOST://{host}
			KAFKA_ADVERTISED_LISTENERS=PLAINTEXT://broker:19092, PLAINTEXT_HOST://localhost:{port}
			KAFKA_LISTENER_SECURITY_PROTOCOL_MAP=PLAINTEXT:PLAINTEXT,PLAINTEXT_HOST:PLAINTEXT
			KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR=1
			KAFKA_METRIC_REPORTERS=io.confluent.metrics.reporter.ConfluentMetricsReporter
			KAFKA_CONFLUENT_LICENSE_TOPIC_REPLICATION_FACTOR=1
			KAFKA_JMX_PORT=9101
			KAFKA_JMX_HOSTNAME=localhost
			KAFKA_LOG4J_LOGGERS=kafka.controller=INFO
			KAFKA_TOOLS_LOG4J_LOGLEVEL=ERROR
			CONFLUENT_METRICS_ENABLE=false
			KAFKA_LOG_DIRS={data}`,
		nodeID: 2, noEffect: []string{"zookeeper.connect", "KAFKA_JMX_PORT", "KAFKA_LOG4J_LOGGERS"},
	},
	"bitnami/kafka in Kubernetes": {
		variables: `KAFKA_CFG_NODE_ID=0
			KAFKA_CFG_PROCESS_ROLES=controller,broker
			KAFKA_CFG_CONTROLLER_QUORUM_VOTERS=0@{controller}
			KAFKA_CFG_LISTENERS=PLAINTEXT://{inner},CONTROLLER://{controller},EXTERNAL://{host}
			KAFKA_CFG_ADVERTISED_LISTENERS=PLAINTEXT://broker:19092,EXTERNAL://localhost:{port}
			KAFKA_CFG_LISTENER_SECURITY_PROTOCOL_MAP=CONTROLLER:PLAINTEXT,EXTERNAL:PLAINTEXT,PLAINTEXT:PLAINTEXT
			KAFKA_CFG_CONTROLLER_LISTENER_NAMES=CONTROLLER
			KAFKA_CFG_INTER_BROKER_LISTENER_NAME=PLAINTEXT
			KAFKA_CFG_NUM_IO_THREADS=4
			KAFKA_CFG_LOG_DIRS={data}
			KAFKA_KRAFT_CLUSTER_ID=Qml0bmFtaUthZmthSW1hZw
			KAFKA_ENABLE_KRAFT=yes
			ALLOW_PLAINTEXT_LISTENER=yes
			KAFKA_HOME=/opt/bitnami/kafka
			KAFKA_HOST=broker
			KAFKA_BOOTSTRAP_SERVERS=broker:19092
			KAFKA_PORT=tcp://{inner}
			KAFKA_PORT_9092_TCP_ADDR=127.0.0.1
			KAFKA_SERVICE_HOST=127.0.0.1
			KAFKA_HEADLESS_SERVICE_PORT=9092`,
		clusterID: "Qml0bmFtaUthZmthSW1hZw", noEffect: []string{"num.io.threads"},
	},
}

func TestExistingSetupsStartUnchanged(t *testing.T) {
	for name, s := range setups {
		t.Run(name, func(t *testing.T) {
			addrs, dir := harness.FreeAddrs(t, 3), filepath.Join(t.TempDir(), "logs")
			host, inner, controller := addrs[0], addrs[1], addrs[2]
			_, port, _ := net.SplitHostPort(host)
			fill := strings.NewReplacer("{host}", host, "{port}", port, "{inner}", inner, "{controller}", controller, "{data}", dir)
			p, _ := harness.Serve(t, setupCommand(t, fill.Replace(s.file), fill.Replace(s.variables)))

			told := askMetadata(t, host)
			expect(t, "what a client on the host is told", describeBrokers(told), fmt.Sprintf("%d@localhost:%s", s.nodeID, port))
			if s.variables != "" {
				expect(t, "what a container is told", describeBrokers(askMetadata(t, inner)), fmt.Sprintf("%d@broker:19092", s.nodeID))
			}
			if s.clusterID != "" {
				expect(t, "cluster id", *told.ClusterID, s.clusterID)
			}
			if strings.Contains(s.file+s.variables, "CONTROLLER://") {
				conn, err := net.Dial("tcp", controller)
				if err != nil {
					t.Fatalf("the controller's listener is not bound: %v", err)
				}
				conn.Close()
			}
			harness.CreateTopic(t, host, "orders", 1)
			harness.Produce(t, host, "orders", 0, "a")
			member := harness.Client(t, host, kgo.ConsumerGroup("readers"), kgo.ConsumeTopics("orders"))
			expect(t, "values", harness.Values(member.PollFetches(harness.Context(t)).Records()), []string{"a"})
			member.Close()
			expectDataDir(t, dir)

			warnings, summaries := stopAndReadLog(t, p)
			expect(t, "warnings", warnings, nil)
			expect(t, "summary lines", len(summaries), 1)
			for _, name := range s.noEffect {
				expectMatch(t, "summary", summaries[0], name)
			}
		})
	}
}

func TestMisspeltKeysGetTheNearestName(t *testing.T) {
	cmd := setupCommand(t, "log.retension.hours=1", "KAFKA_NUM_PARTITONS=2\nKAFKA_CFG_AUTO_CREATE_TOPIC_ENABLE=false")
	cmd.Args = append(cmd.Args, "--memory", "--listen", "127.0.0.1:0")
	p, _ := harness.Serve(t, cmd)
	warnings, _ := stopAndReadLog(t, p)
	expect(t, "number of warnings", len(warnings), 3)
	expectMatch(t, "warning", warnings[0], `KAFKA_CFG_AUTO_CREATE_TOPIC_ENABLE.*auto\.create\.topics\.enable`)
	expectMatch(t, "warning", warnings[1], `log\.retension\.hours.*server\.properties.*log\.retention\.hours`)
	expectMatch(t, "warning", warnings[2], `KAFKA_NUM_PARTITONS.*num\.partitions`)
}

func TestBadValuesNameTheKeyAndItsSource(t *testing.T) {
	for _, tc := range []struct{ file, variables, want string }{
		{file: "num.partitions=3 # three", want: `num\.partitions.*server\.properties`},
		{variables: "KAFKA_LOG_RETENTION_HOURS=1d", want: `log\.retention\.hours.*KAFKA_LOG_RETENTION_HOURS`},
		{variables: "KAFKA_CFG_LISTENERS=127.0.0.1:0", want: `listeners.*KAFKA_CFG_LISTENERS`},
		{file: "listeners=SASL_SSL://127.0.0.1:0", want: `SASL_SSL.*listeners is set in .*server\.properties`},
		{
			file: "listeners=A://127.0.0.1:0", variables: "KAFKA_ADVERTISED_LISTENERS=B://localhost:1",
			want: `not in listeners.*server\.properties.*KAFKA_ADVERTISED_LISTENERS`,
		},
	} {
		t.Run(tc.file+tc.variables, func(t *testing.T) {
			p := harness.Start(t, setupCommand(t, tc.file, tc.variables))
			expect(t, "exit status", p.Wait(), 1)
			expectMatch(t, "message", p.Stderr.String(), `^kiesel: .*`+tc.want+`.*\n$`)
		})
	}
}

// setupCommand returns `kiesel serve` with the content of a file, and with variables on lines of their own.
func setupCommand(t *testing.T, file, variables string) *exec.Cmd {
	t.Helper()
	cmd := harness.Kiesel(t, "serve", "--http", "off")
	if file != "" {
		cmd.Args = append(cmd.Args, harness.Properties(t, file))
	}
	for variable := range strings.Lines(variables) {
		cmd.Env = append(cmd.Env, strings.TrimSpace(variable))
	}
	return cmd
}

// askMetadata asks the listener at addr itself, and dials nothing that it advertises.
func askMetadata(t *testing.T, addr string) *kmsg.MetadataResponse {
	t.Helper()
	resp, err := kmsg.NewPtrMetadataRequest().RequestWith(harness.Context(t), harness.Client(t, addr).SeedBrokers()[0])
	if err != nil {
		t.Fatal(err)
	}
	return resp
}

func describeBrokers(resp *kmsg.MetadataResponse) string {
	var brokers []string
	for _, b := range resp.Brokers {
		brokers = append(brokers, fmt.Sprintf("%d@%s:%d", b.NodeID, b.Host, b.Port))
	}
	return strings.Join(brokers, ",")
}

// stopAndReadLog returns a whole run's warnings, and its lines about settings that have no effect.
func stopAndReadLog(t *testing.T, p *harness.Process) (warnings, summaries []string) {
	t.Helper()
	p.Signal(syscall.SIGTERM)
	expect(t, "exit status", p.Wait(), 0)
	for _, line := range p.Stderr.Lines() {
		var entry struct{ Level, Message string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatal(err)
		}
		if entry.Level != "info" {
			warnings = append(warnings, entry.Message)
		} else if strings.Contains(entry.Message, "no effect") {
			summaries = append(summaries, entry.Message)
		}
	}
	return warnings, summaries
}
