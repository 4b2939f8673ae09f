package clients

import (
	"errors"
	"testing"

	"github.com/IBM/sarama"
)

type saramaDriver struct {
	*application
	configure func(*sarama.Config)
	producers map[string]sarama.SyncProducer

	transactional sarama.SyncProducer
}

func startSarama(configure func(*sarama.Config)) func(*testing.T, string) Driver {
	return func(t *testing.T, addr string) Driver {
		return &saramaDriver{application: newApplication(t, addr), configure: configure, producers: map[string]sarama.SyncProducer{}}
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
	return d.producers[codec].SendMessages(saramaMessages(topic, records))
}

func saramaMessages(topic string, records []Record) []*sarama.ProducerMessage {
	var batch []*sarama.ProducerMessage
	for _, r := range records {
		batch = append(batch, &sarama.ProducerMessage{
			Topic: topic, Key: sarama.StringEncoder(r.Key), Value: sarama.StringEncoder(r.Value),
		})
	}
	return batch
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

func (d *saramaDriver) Init(id string) (err error) {
	config := d.config()
	config.Producer.Transaction.ID = id
	// sarama refuses a transactional id without these.
	config.Producer.Idempotent, config.Producer.RequiredAcks, config.Net.MaxOpenRequests = true, sarama.WaitForAll, 1
	if d.transactional, err = sarama.NewSyncProducer([]string{d.addr}, config); err == nil {
		d.clients = append(d.clients, d.transactional)
	}
	return err
}

func (d *saramaDriver) Begin(topic string, records []Record) error {
	if err := d.transactional.BeginTxn(); err != nil {
		return err
	}
	return d.transactional.SendMessages(saramaMessages(topic, records))
}

func (d *saramaDriver) SendOffsets(topic, group string, offsets map[int32]int64) error {
	var positions []*sarama.PartitionOffsetMetadata
	for partition, offset := range offsets {
		positions = append(positions, &sarama.PartitionOffsetMetadata{Partition: partition, Offset: offset})
	}
	return d.transactional.AddOffsetsToTxn(map[string][]*sarama.PartitionOffsetMetadata{topic: positions}, group)
}

func (d *saramaDriver) Commit() error {
	err := d.transactional.CommitTxn()
	if errors.Is(err, sarama.ErrProducerFenced) || errors.Is(err, sarama.ErrInvalidProducerEpoch) {
		return ErrFenced
	}
	return err
}

func (d *saramaDriver) Abort() error { return d.transactional.AbortTxn() }
