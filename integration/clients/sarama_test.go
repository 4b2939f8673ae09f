package clients

import (
	"testing"

	"github.com/IBM/sarama"
)

type saramaDriver struct {
	*application
	configure func(*sarama.Config)
	producers map[string]sarama.SyncProducer
}

func startSarama(configure func(*sarama.Config)) func(*testing.T, string) Driver {
	return func(t *testing.T, addr string) Driver {
		return &saramaDriver{newApplication(t, addr), configure, map[string]sarama.SyncProducer{}}
	}
}

func (d *saramaDriver) config() *sarama.Config {
	config := sarama.NewConfig()
	config.Producer.Return.Successes = true // A SyncProducer requires it.
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	d.configure(config)
	return config
}

func (d *saramaDriver) Create(topic string, partitions int32) error {
	admin, err := sarama.NewClusterAdmin([]string{d.addr}, d.config())
	if err != nil {
		return err
	}
	defer admin.Close()
	return admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: partitions, ReplicationFactor: 1}, false)
}

func (d *saramaDriver) Produce(topic, codec string, records []Record) error {
	if d.producers[codec] == nil {
		config := d.config()
		if err := config.Producer.Compression.UnmarshalText([]byte(codec)); err != nil {
			return err
		}
		producer, err := sarama.NewSyncProducer([]string{d.addr}, config)
		if err != nil {
			return err
		}
		d.producers[codec], d.clients = producer, append(d.clients, producer)
	}
	var batch []*sarama.ProducerMessage
	for _, r := range records {
		batch = append(batch, &sarama.ProducerMessage{
			Topic: topic, Key: sarama.StringEncoder(r.Key), Value: sarama.StringEncoder(r.Value),
		})
	}
	return d.producers[codec].SendMessages(batch)
}

func (d *saramaDriver) Consume(topic, group string) error {
	member, err := sarama.NewConsumerGroup([]string{d.addr}, group, d.config())
	if err != nil {
		return err
	}
	d.clients = append(d.clients, member)
	// Consume returns at the end of each generation.
	d.keepCalling(func() error { return member.Consume(d.ctx, []string{topic}, d) })
	return nil
}

func (*saramaDriver) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*saramaDriver) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (d *saramaDriver) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		d.receive(message.Partition, message.Offset, message.Key, message.Value)
		session.MarkMessage(message, "")
	}
	return nil
}
