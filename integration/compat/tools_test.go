//go:build compat

package compat

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// console runs one release of Kafka's console tools, with that release's flags.
type console struct {
	kafka     harness.Kafka
	addr      string // The broker.
	bootstrap string // What the tools are told.

	producerBootstrapFlag, readerFlag, formatterFlag string
}

func kafka4Console(addr, bootstrap string) console {
	return console{
		kafka: harness.Kafka4, addr: addr, bootstrap: bootstrap,
		producerBootstrapFlag: "--bootstrap-server", readerFlag: "--reader-property", formatterFlag: "--formatter-property",
	}
}

func kafka3Console(addr, bootstrap string) console {
	return console{
		kafka: harness.Kafka3, addr: addr, bootstrap: bootstrap,
		producerBootstrapFlag: "--broker-list", readerFlag: "--property", formatterFlag: "--property",
	}
}

func (c console) createTopic(t *testing.T, topic string, partitions int) {
	t.Helper()
	got := c.kafka.Run(t, harness.Topics, "", "--bootstrap-server", c.bootstrap,
		"--create", "--topic", topic, "--partitions", strconv.Itoa(partitions), "--replication-factor", "1")
	expect(t, "output of kafka-topics", got, []string{"Created topic " + topic + "."})
}

func (c console) produce(t *testing.T, topic string, lines []string, flags ...string) {
	t.Helper()
	args := []string{c.producerBootstrapFlag, c.bootstrap, "--topic", topic}
	c.kafka.Run(t, c.kafka.ConsoleProducer(), strings.Join(lines, "\n")+"\n", append(args, flags...)...)
}

func (c console) consume(t *testing.T, topic string, count int, flags ...string) []string {
	t.Helper()
	args := []string{"--bootstrap-server", c.bootstrap, "--topic", topic, "--max-messages", strconv.Itoa(count)}
	return c.kafka.Run(t, harness.ConsoleConsumer, "", append(args, flags...)...)
}

// describeGroup returns the rows of kafka-consumer-groups --describe, by column name.
func (c console) describeGroup(t *testing.T, group string) []map[string]string {
	t.Helper()
	var columns []string
	var rows []map[string]string
	for _, line := range c.kafka.Run(t, harness.ConsumerGroups, "", "--bootstrap-server", c.bootstrap, "--describe", "--group", group) {
		switch fields := strings.Fields(line); {
		case slices.Contains(fields, "LAG"):
			columns = fields
		case len(fields) > 0 && len(fields) == len(columns):
			row := map[string]string{}
			for i, column := range columns {
				row[column] = fields[i]
			}
			rows = append(rows, row)
		}
	}
	return rows
}
