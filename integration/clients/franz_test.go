package clients

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

var franzCodecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

type franzDriver struct {
	*application
	settings  []kgo.Opt
	producers map[string]*kgo.Client
}

func startFranz(settings ...kgo.Opt) func(*testing.T, string) Driver {
	return func(t *testing.T, addr string) Driver {
		return &franzDriver{newApplication(t, addr), settings, map[string]*kgo.Client{}}
	}
}

func (d *franzDriver) open(opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(slices.Concat([]kgo.Opt{kgo.SeedBrokers(d.addr)}, opts, d.settings)...)
	if err == nil {
		d.clients = append(d.clients, closer(client.Close))
	}
	return client, err
}

func (d *franzDriver) Create(topic string, partitions int32) error {
	client, err := d.open()
	if err != nil {
		return err
	}
	_, err = kadm.NewClient(client).CreateTopic(harness.Context(d.t), partitions, 1, nil, topic)
	return err
}

func (d *franzDriver) Produce(topic, codec string, records []Record) (err error) {
	if d.producers[codec] == nil {
		if d.producers[codec], err = d.open(kgo.ProducerBatchCompression(franzCodecs[codec])); err != nil {
			return err
		}
	}
	var batch []*kgo.Record
	for _, r := range records {
		batch = append(batch, &kgo.Record{Topic: topic, Key: []byte(r.Key), Value: []byte(r.Value)})
	}
	return d.producers[codec].ProduceSync(harness.Context(d.t), batch...).FirstErr()
}

func (d *franzDriver) Consume(topic, group string) error {
	client, err := d.open(kgo.ConsumeTopics(topic), kgo.ConsumerGroup(group))
	if err != nil {
		return err
	}
	d.keepCalling(func() error {
		fetches := client.PollFetches(d.ctx)
		for r := range fetches.RecordsAll() {
			d.receive(r.Partition, r.Offset, r.Key, r.Value)
		}
		return fetches.Err()
	})
	return nil
}
