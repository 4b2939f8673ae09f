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
	clients.Run(t,
		clients.Client{Name: "java-4", Codecs: all, Start: javaDriver(harness.Kafka4, named("client.id"))},
		clients.Client{Name: "java-3", Codecs: all, Start: javaDriver(harness.Kafka3, named("client.id"))},
		clients.Client{Name: "confluent-kafka", Codecs: all, Start: pythonDriver("drive_confluent_kafka.py", named("client.id"))},
		clients.Client{Name: "kafka-python", Codecs: all, Start: pythonDriver("drive_kafka_python.py", named("client_id"))},
		clients.Client{Name: "aiokafka", Codecs: all, Start: pythonDriver("drive_aiokafka.py", named("client_id"))},
		clients.Client{Name: "kafkajs", Codecs: []string{"none", "gzip"}, Start: kafkajsDriver(named("clientId"))},
		clients.Client{Name: "kcat", Codecs: all, NoCreate: true, Start: startKcatDriver(named("client.id"))},
	)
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
