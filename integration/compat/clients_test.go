//go:build compat

package compat

import (
	"os"
	"os/exec"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/clients"
	"github.com/kiesel-mq/kiesel/integration/harness"
)

const driverSources = "integration/testdata/clients/"

func TestClientsCarryOnAcrossARestart(t *testing.T) {
	all := clients.Codecs
	// named takes a library's name for the setting client.id.
	named := func(key string) clients.Settings {
		return clients.Settings{Consumer: []string{key + "=" + clients.MemberName}}
	}
	consumerProtocol := withConsumerProtocol(named("client.id"))
	clients.Run(t,
		clients.Client{Name: "java-4", Codecs: all, Start: javaDriver(harness.Kafka4, named("client.id"))},
		clients.Client{Name: "java-3", Codecs: all, Start: javaDriver(harness.Kafka3, named("client.id"))},
		clients.Client{Name: "confluent-kafka", Codecs: all, Start: pythonDriver("drive_confluent_kafka.py", named("client.id"))},
		clients.Client{Name: "kafka-python", Codecs: all, Start: pythonDriver("drive_kafka_python.py", named("client_id"))},
		clients.Client{Name: "aiokafka", Codecs: all, Start: pythonDriver("drive_aiokafka.py", named("client_id"))},
		clients.Client{Name: "kafkajs", Codecs: []string{"none", "gzip"}, Start: kafkajsDriver(named("clientId"))},
		clients.Client{Name: "kcat", Codecs: all, NoCreate: true, Start: startKcatDriver(named("client.id"))},

		clients.Client{Name: "java-4-consumer-protocol", Codecs: all[:1], ConsumerProtocol: true,
			Start: javaDriver(harness.Kafka4, consumerProtocol)},
		clients.Client{Name: "confluent-kafka-consumer-protocol", Codecs: all[:1], ConsumerProtocol: true,
			Start: pythonDriver("drive_confluent_kafka.py", consumerProtocol)},
	)
}

func TestClientsRunTransactions(t *testing.T) {
	reader := clients.Settings{Consumer: []string{
		"client.id=" + clients.MemberName, "isolation.level=read_committed", "enable.auto.commit=false",
	}}
	clients.RunTransactions(t,
		clients.Client{Name: "java-4", Start: javaDriver(harness.Kafka4, reader)},
		clients.Client{Name: "java-3", Start: javaDriver(harness.Kafka3, reader)},
		clients.Client{Name: "confluent-kafka", Start: pythonDriver("drive_confluent_kafka.py", reader)},
		clients.Client{Name: "kafkajs", Start: kafkajsDriver(clients.Settings{Consumer: []string{
			"clientId=" + clients.MemberName, "readUncommitted=false", "autoCommit=false",
		}})},

		// These send offsets with a member epoch in place of a generation.
		clients.Client{Name: "java-4-consumer-protocol", ConsumerProtocol: true,
			Start: javaDriver(harness.Kafka4, withConsumerProtocol(reader))},
		clients.Client{Name: "confluent-kafka-consumer-protocol", ConsumerProtocol: true,
			Start: pythonDriver("drive_confluent_kafka.py", withConsumerProtocol(reader))},
	)
}

func withConsumerProtocol(settings clients.Settings) clients.Settings {
	settings.Consumer = append([]string{"group.protocol=consumer"}, settings.Consumer...)
	return settings
}

func javaDriver(kafka harness.Kafka, settings clients.Settings) func(*testing.T, string) clients.Driver {
	return func(t *testing.T, addr string) clients.Driver {
		// Given a source file in place of a class, java compiles it against this release's jars.
		cmd := kafka.Command(t, harness.CheckoutPath(t, driverSources+"java/Driver.java"))
		return clients.StartProgram(t, cmd, addr, settings)
	}
}

func pythonDriver(script string, settings clients.Settings) func(*testing.T, string) clients.Driver {
	return func(t *testing.T, addr string) clients.Driver {
		python := harness.CheckoutPath(t, ".cache/clients/python/bin/python")
		// -B keeps bytecode out of the source tree.
		cmd := exec.Command(python, "-B", harness.CheckoutPath(t, driverSources+"python/"+script))
		return clients.StartProgram(t, cmd, addr, settings)
	}
}

func kafkajsDriver(settings clients.Settings) func(*testing.T, string) clients.Driver {
	return func(t *testing.T, addr string) clients.Driver {
		cmd := exec.Command("node", harness.CheckoutPath(t, driverSources+"node/driver.js"))
		cmd.Env = append(os.Environ(), "NODE_PATH="+harness.CheckoutPath(t, ".cache/clients/node/node_modules"))
		return clients.StartProgram(t, cmd, addr, settings)
	}
}
