// Package host is the machine that a broker runs on. A test replaces parts of it
// to cut the power, split the network or skip a week.
package host

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/clock"
)

// Host is a disk, a network and a calendar. A nil part stands for the real one.
type Host struct {
	FS       vfs.FS
	Network  Network
	Calendar *clock.Calendar

	// Started, if set, is called once the broker is ready.
	Started func(*Controls)
}

// Controls is what the process that hosts a broker can reach of it.
type Controls struct {
	api.Broker

	// StopWithAll begins a clean stop that hands nothing over, because the other brokers stop too.
	StopWithAll func()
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

// Bind listens on an address. Its error is one line for the user.
func Bind(network Network, address string) (net.Listener, error) {
	socket, err := network.Listen(address)
	if opErr, ok := errors.AsType[*net.OpError](err); ok {
		err = opErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %s (%w); stop what uses it, or choose another address with --listen or listeners", address, err)
	}
	return socket, nil
}

// Local returns the host under which this machine finds a socket that was bound to name.
func Local(name string) string {
	if name == "" || net.ParseIP(name).IsUnspecified() {
		return "127.0.0.1"
	}
	return name
}
