package local_test

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// image returns the newest metadata that any running broker shows.
func (c *cluster) image() *metadata.Image {
	newest := new(metadata.Image)
	for _, id := range c.running() {
		if image := c.broker(id).Metadata.Image(); image.Index > newest.Index {
			newest = image
		}
	}
	return newest
}

func (c *cluster) partition() *metadata.Partition { return c.image().Topic(topic).Partitions[0] }

func (c *cluster) leader() int32 { return c.partition().Leader }

func (c *cluster) isr() []int32 { return slices.Sorted(slices.Values(c.partition().ISR)) }

func (c *cluster) state() string { return fmt.Sprintf("leader %d isr %v", c.leader(), c.isr()) }

func (c *cluster) await(state string) time.Duration {
	c.t.Helper()
	return eventually(c.t, "partition", c.state, state)
}

func (c *cluster) awaitISR(ids ...int32) {
	c.t.Helper()
	eventually(c.t, "ISR", c.isr, ids)
}

func (c *cluster) awaitFenced(id int32) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("broker %d is live", id), func() bool { return c.image().IsLive(id) }, false)
}

func (c *cluster) replica(id int32) (*replica.Term, error) {
	return c.broker(id).Replicas.Replica(c.image().Topic(topic).PartitionID(0))
}

// held returns the values in a broker's own log of the partition, committed or not.
func (c *cluster) held(id int32) string {
	term, err := c.replica(id)
	if err != nil {
		return "no replica"
	}
	start, _, err := term.Bounds()
	check(c.t, err)
	batches, err := term.Read(start, 1<<30)
	check(c.t, err)
	return strings.Join(wiretest.Values(slices.Concat(batches...)), " ")
}

func (c *cluster) awaitCopies(values string, ids ...int32) {
	c.t.Helper()
	for _, id := range ids {
		eventually(c.t, fmt.Sprintf("log of broker %d", id), func() string { return c.held(id) }, values)
	}
}
