package metadata

import (
	"context"
	"sync/atomic"

	"github.com/kiesel-mq/kiesel/internal/config"
)

// Current holds the newest image that a broker has acted on, and so may show to clients.
type Current struct {
	node   int32
	static map[string]string
	state  atomic.Pointer[shown]
}

type shown struct {
	image    *Image
	settings *config.Broker
	altered  chan struct{} // closed when the settings are replaced
	replaced chan struct{}
}

// NewCurrent starts from the empty image, for a broker with the given id and settings.
func NewCurrent(node int32, static map[string]string) *Current {
	c := &Current{node: node, static: static}
	empty := new(Image)
	c.state.Store(&shown{empty, c.View(empty).Broker(), make(chan struct{}), make(chan struct{})})
	return c
}

// Image returns the current image.
func (c *Current) Image() *Image { return c.state.Load().image }

// Settings returns the broker's settings under the current image.
func (c *Current) Settings() *config.Broker { return c.state.Load().settings }

// View returns the layers of the broker's settings under image.
func (c *Current) View(image *Image) config.View { return image.View(c.node, c.static) }

// Show makes the result of a change current. Only one goroutine calls it.
func (c *Current) Show(change Change) {
	last := c.state.Load()
	next := &shown{change.New, last.settings, last.altered, make(chan struct{})}
	if change.AltersSettingsOf(c.node) {
		next.settings, next.altered = c.View(change.New).Broker(), make(chan struct{})
		defer close(last.altered)
	}
	c.state.Store(next)
	close(last.replaced)
}

// Altered returns a channel that is closed when [Current.Settings] next changes.
func (c *Current) Altered() <-chan struct{} { return c.state.Load().altered }

// Await returns the first current image for which holds is true.
func (c *Current) Await(ctx context.Context, holds func(*Image) bool) (*Image, error) {
	for {
		state := c.state.Load()
		if holds(state.image) {
			return state.image, nil
		}
		select {
		case <-state.replaced:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// AwaitIndex waits until the entry at index shows.
func (c *Current) AwaitIndex(ctx context.Context, index uint64) error {
	_, err := c.Await(ctx, func(image *Image) bool { return image.Index >= index })
	return err
}
