package server

import (
	"cmp"
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// After a failed accept, such as for lack of file descriptors, there is nothing to wait on but time.
const acceptPause = 100 * time.Millisecond

type listener struct {
	config.Listener
	socket net.Listener
}

// bind takes the ports and accepts at once, because other nodes must be heard before this one can be ready.
func (s *Server) bind() error {
	ctx, cancel := context.WithCancel(context.Background())
	var accepting sync.WaitGroup
	s.stopListening = func() { cancel(); accepting.Wait() }
	for _, l := range s.plan.listeners {
		socket, err := host.Bind(s.plan.Host.Network, l.Address)
		if err != nil {
			return err
		}
		bound := &listener{l, socket}
		s.listeners = append(s.listeners, bound)
		accepting.Go(func() { s.accept(ctx, bound) })
	}
	return nil
}

func (l *listener) port() int {
	_, port, _ := net.SplitHostPort(l.socket.Addr().String())
	n, _ := strconv.Atoi(port)
	return n
}

// host returns the host that was bound, or "" for all of the machine's addresses.
func (l *listener) host() string {
	name, _, _ := net.SplitHostPort(l.Address)
	if net.ParseIP(name).IsUnspecified() {
		return ""
	}
	return name
}

// dialAddress returns where a client on this machine finds the listener.
func (l *listener) dialAddress() string {
	return net.JoinHostPort(host.Local(l.host()), strconv.Itoa(l.port()))
}

func (l *listener) endpoint() metadata.Endpoint {
	return metadata.Endpoint{
		Listener: l.Name, Host: cmp.Or(l.AdvertisedHost, l.host()), Port: int32(cmp.Or(l.AdvertisedPort, l.port())), ForBrokers: l.ForBrokers,
	}
}

// accept serves the listener's connections until ctx ends, and then waits for them to close.
func (s *Server) accept(ctx context.Context, l *listener) {
	var connections sync.WaitGroup
	defer connections.Wait()
	connections.Go(func() { <-ctx.Done(); l.socket.Close() })
	for {
		conn, err := l.socket.Accept()
		if err == nil {
			connections.Go(func() { s.serve(ctx, l, conn) })
			continue
		}
		if ctx.Err() == nil {
			s.plan.Logger.Warn().Err(err).Str("listener", l.Name).Msg("cannot accept a connection")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(acceptPause):
		}
	}
}
