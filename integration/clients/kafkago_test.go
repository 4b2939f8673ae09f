//go:build compat

package clients

import (
	"fmt"
	"slices"
	"testing"

	"github.com/segmentio/kafka-go"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

// kafka-go's default timers make the story last a minute, which is too long for `make test`.
func TestKafkaGoCarriesOnAcrossARestart(t *testing.T) {
	t.Parallel()
	named := func(dialer *kafka.Dialer, _ *kafka.Transport) { dialer.ClientID = MemberName }
	Run(t, Client{Name: "kafka-go", Codecs: Codecs, Start: startKafkaGo(named)})
}

func TestKafkaGoProducesWithoutAcknowledgementsByDefault(t *testing.T) {
	addr := harness.StartBroker(t).Addr
	harness.CreateTopic(t, addr, topic, 1)
	writer := &kafka.Writer{Addr: kafka.TCP(addr), Topic: topic}
	defer writer.Close()
	if err := writer.WriteMessages(harness.Context(t), kafka.Message{Value: []byte("a")}, kafka.Message{Value: []byte("b")}); err != nil {
		t.Fatal(err)
	}
	harness.Eventually(t, func() error {
		if got := harness.Values(harness.ReadTopic(t, addr, topic)[0]); !slices.Equal(got, []string{"a", "b"}) {
			return fmt.Errorf("stored values = %q, want a and b", got)
		}
		return nil
	})
}

type kafkaGoDriver struct {
	*application
	dialer    *kafka.Dialer    // For the reader.
	transport *kafka.Transport // For the rest. The default one would be shared with other tests.
	writers   map[string]*kafka.Writer
}

func startKafkaGo(configure func(*kafka.Dialer, *kafka.Transport)) func(*testing.T, string) Driver {
	return func(t *testing.T, addr string) Driver {
		dialer, transport := *kafka.DefaultDialer, &kafka.Transport{}
		configure(&dialer, transport)
		t.Cleanup(transport.CloseIdleConnections)
		return &kafkaGoDriver{newApplication(t, addr), &dialer, transport, map[string]*kafka.Writer{}}
	}
}

func (d *kafkaGoDriver) Create(topic string, partitions int32) error {
	client := kafka.Client{Addr: kafka.TCP(d.addr), Transport: d.transport}
	reply, err := client.CreateTopics(harness.Context(d.t), &kafka.CreateTopicsRequest{
		Topics: []kafka.TopicConfig{{Topic: topic, NumPartitions: int(partitions), ReplicationFactor: 1}},
	})
	if err != nil {
		return err
	}
	return reply.Errors[topic]
}

func (d *kafkaGoDriver) Produce(topic, codec string, records []Record) error {
	if d.writers[codec] == nil {
		// The default is acks=0, which loses what it writes to a connection that the restart has closed.
		writer := &kafka.Writer{Addr: kafka.TCP(d.addr), Transport: d.transport, RequiredAcks: kafka.RequireAll}
		if err := writer.Compression.UnmarshalText([]byte(codec)); err != nil {
			return err
		}
		d.writers[codec], d.clients = writer, append(d.clients, writer)
	}
	var batch []kafka.Message
	for _, r := range records {
		batch = append(batch, kafka.Message{Topic: topic, Key: []byte(r.Key), Value: []byte(r.Value)})
	}
	return d.writers[codec].WriteMessages(harness.Context(d.t), batch...)
}

func (d *kafkaGoDriver) Consume(topic, group string) error {
	reader := kafka.NewReader(kafka.ReaderConfig{Brokers: []string{d.addr}, Dialer: d.dialer, Topic: topic, GroupID: group})
	d.clients = append(d.clients, reader)
	// ReadMessage is these two calls, but it drops the message when the commit fails.
	d.keepCalling(func() error {
		message, err := reader.FetchMessage(d.ctx)
		if err != nil {
			return err
		}
		d.receive(int32(message.Partition), message.Offset, message.Key, message.Value)
		return reader.CommitMessages(d.ctx, message)
	})
	return nil
}
