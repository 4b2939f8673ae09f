//go:build compat

package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// The Java producer hashes each of the three keys to a partition of its own.
var (
	typedLetters = []string{"red:a", "pink:b", "gold:c", "red:d", "pink:e", "gold:f"}
	letterShares = [][]string{{"red:a", "red:d"}, {"pink:b", "pink:e"}, {"gold:c", "gold:f"}}
)

func TestConsoleTools(t *testing.T) {
	t.Run("Kafka 4", func(t *testing.T) {
		addr := harness.StartBroker(t).Addr
		kafka4Console(addr, addr).walkThrough(t)
	})
	t.Run("Kafka 4 with a dead bootstrap port", func(t *testing.T) {
		addr := harness.StartBroker(t).Addr
		c := kafka4Console(addr, harness.DeadAddr(t)+","+addr)
		if harness.Full() {
			c.walkThrough(t)
		} else {
			c.onePartitionKeepsOrder(t)
		}
	})
	t.Run("Kafka 3 with broker-list and a dead bootstrap port", func(t *testing.T) {
		addr := harness.StartBroker(t).Addr
		kafka3Console(addr, harness.DeadAddr(t)+","+addr).walkThrough(t)
	})
}

// walkThrough is a newcomer's first hour with Kafka. Each step builds on those before it.
func (c console) walkThrough(t *testing.T) {
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"one key lands in one partition", c.oneKeyLandsInOnePartition},
		{"from-beginning returns everything", c.fromBeginningReturnsEverything},
		{"each partition returns its share in order", c.partitionsReturnTheirShares},
		{"one partition keeps order", c.onePartitionKeepsOrder},
		{"describe shows the lag", c.describeShowsLag},
		{"the offsets formatter reads the commit", c.formatterReadsCommit},
	} {
		if !t.Run(step.name, step.run) {
			t.FailNow()
		}
	}
}

func (c console) oneKeyLandsInOnePartition(t *testing.T) {
	c.createTopic(t, "letters", 3)
	c.produce(t, "letters", typedLetters, c.readerFlag, "parse.key=true", c.readerFlag, "key.separator=:")

	stored := make([][]string, 3)
	for partition, records := range harness.ReadTopic(t, c.addr, "letters") {
		for _, record := range records {
			stored[partition] = append(stored[partition], string(record.Key)+":"+string(record.Value))
		}
	}
	expect(t, "records by partition", stored, letterShares)
}

func (c console) fromBeginningReturnsEverything(t *testing.T) {
	got := c.consume(t, "letters", 6, "--from-beginning")
	slices.Sort(got)
	expect(t, "values", got, []string{"a", "b", "c", "d", "e", "f"})
}

func (c console) partitionsReturnTheirShares(t *testing.T) {
	for partition, share := range letterShares {
		got := c.consume(t, "letters", len(share), "--from-beginning", "--partition", strconv.Itoa(partition),
			c.formatterFlag, "print.key=true", c.formatterFlag, "key.separator=:")
		expect(t, "partition "+strconv.Itoa(partition), got, share)
	}
}

func (c console) onePartitionKeepsOrder(t *testing.T) {
	numbers := []string{"1", "2", "3", "4", "5"}
	c.createTopic(t, "numbers", 1)
	c.produce(t, "numbers", numbers)
	expect(t, "values", c.consume(t, "numbers", len(numbers), "--from-beginning"), numbers)
}

func (c console) describeShowsLag(t *testing.T) {
	c.consume(t, "letters", 6, "--from-beginning", "--group", "readers")
	// Three different lags, so that a row cannot pass for another.
	harness.Produce(t, c.addr, "letters", 1, "g")
	harness.Produce(t, c.addr, "letters", 2, "h", "i")

	got := map[string]string{}
	for _, row := range c.describeGroup(t, "readers") {
		got[row["TOPIC"]+"/"+row["PARTITION"]] = row["CURRENT-OFFSET"] + " of " + row["LOG-END-OFFSET"] + ", lag " + row["LAG"]
	}
	expect(t, "described partitions", got, map[string]string{
		"letters/0": "2 of 2, lag 0",
		"letters/1": "2 of 3, lag 1",
		"letters/2": "2 of 4, lag 2",
	})
}

func (c console) formatterReadsCommit(t *testing.T) {
	// --max-messages would count group metadata too, which the formatter does
	// not print, so this consumer runs until it has printed enough.
	consumer := harness.Start(t, c.kafka.Command(t, harness.ConsoleConsumer,
		"--bootstrap-server", c.bootstrap, "--topic", "__consumer_offsets", "--from-beginning",
		"--formatter", "org.apache.kafka.tools.consumer.OffsetsMessageFormatter"))
	want := map[string]int64{"letters/0": 2, "letters/1": 2, "letters/2": 2}
	harness.Eventually(t, func() error {
		got := formattedCommits(consumer.Stdout.String(), "readers")
		if !maps.Equal(got, want) {
			return fmt.Errorf("formatted commits = %v, want %v", got, want)
		}
		return nil
	})
}

// formattedCommits returns a group's latest offsets in the formatter's output:
// JSON objects, which not every release ends with a newline.
func formattedCommits(output, group string) map[string]int64 {
	offsets := map[string]int64{}
	for decoder := json.NewDecoder(strings.NewReader(output)); ; {
		var record struct {
			Key struct {
				Data struct {
					Group, Topic string
					Partition    int
				}
			}
			Value struct{ Data struct{ Offset int64 } }
		}
		if decoder.Decode(&record) != nil {
			return offsets
		}
		if key := record.Key.Data; key.Group == group {
			offsets[key.Topic+"/"+strconv.Itoa(key.Partition)] = record.Value.Data.Offset
		}
	}
}
