package local

import (
	"context"
	"fmt"
	"slices"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/server"
)

// awaitAgreement waits until each broker shows all, and only then creates the topics, so that they are spread over all.
func (c *Cluster) awaitAgreement(ctx context.Context, topics []server.Topic) error {
	if len(c.brokers) == 1 {
		return nil
	}
	ids := c.IDs()
	if err := c.Await(ctx, func(image *metadata.Image) bool {
		return !slices.ContainsFunc(ids, func(id int32) bool { return !image.IsLive(id) })
	}); err != nil {
		return err
	}
	first := c.Broker(ids[0])
	var wanted []command.CreateTopic
	for _, topic := range topics {
		create, err := command.NewTopic(topic.Name, topic.Partitions, topic.Replicas)
		if err != nil {
			return err
		}
		wanted = append(wanted, create)
	}
	if err := first.Controller.EnsureTopics(ctx, wanted); err != nil {
		return err
	}
	index := first.Metadata.Image().Index
	return c.Await(ctx, func(image *metadata.Image) bool { return image.Index >= index })
}

// Await returns once holds has been true of the metadata on each running broker.
func (c *Cluster) Await(ctx context.Context, holds func(*metadata.Image) bool) error {
	for _, id := range c.IDs() {
		if b := c.Broker(id); b != nil {
			if _, err := b.Metadata.Await(ctx, holds); err != nil {
				return fmt.Errorf("waiting for broker %d: %w", id, err)
			}
		}
	}
	return nil
}

// Broker returns the inside of a broker, or nil while it is stopped.
func (c *Cluster) Broker(id int32) *host.Controls {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, b := range c.pick([]int32{id}) {
		if b.running != nil {
			return b.controls
		}
	}
	return nil
}
