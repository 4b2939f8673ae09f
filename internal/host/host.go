// Package host is the machine that a broker runs on. A test replaces parts of it
// to cut the power, split the network or skip a week.
package host

import (
	"context"
	"net"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/kiesel-mq/kiesel/internal/clock"
)

// Host is a disk, a network and a calendar. A nil part stands for the real one.
type Host struct {
	FS       vfs.FS
	Network  Network
	Calendar *clock.Calendar
}

// Network makes connections between host:port addresses.
type Network interface {
	Listen(address string) (net.Listener, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// TCP is the real network.
type TCP struct{}

// Listen implements [Network].
func (TCP) Listen(address string) (net.Listener, error) { return net.Listen("tcp", address) }

// Dial implements [Network].
func (TCP) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
