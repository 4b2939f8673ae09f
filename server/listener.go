package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// After a failed accept, such as for lack of file descriptors, there is nothing to wait on but time.
const acceptPause = 100 * time.Millisecond

type listener struct {
	config.Listener
	socket net.Listener
}

// bind takes the ports. Clients that come early wait in the backlog until the broker accepts.
func (s *Server) bind() error {
	for _, l := range s.plan.listeners {
		socket, err := s.plan.Host.Network.Listen(l.Address)
		if err != nil {
			if opErr, ok := errors.AsType[*net.OpError](err); ok {
				err = opErr.Err
			}
			return fmt.Errorf("cannot listen on %s (%w); stop what uses it, or choose another address with --listen or listeners", l.Address, err)
		}
		s.listeners = append(s.listeners, &listener{l, socket})
		s.onStop(func() { socket.Close() })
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
	host, _, _ := net.SplitHostPort(l.Address)
	if net.ParseIP(host).IsUnspecified() {
		return ""
	}
	return host
}

// dialAddress returns where a client on this machine finds the listener.
func (l *listener) dialAddress() string {
	return net.JoinHostPort(cmp.Or(l.host(), "127.0.0.1"), strconv.Itoa(l.port()))
}

func (l *listener) endpoint() metadata.Endpoint {
	return metadata.Endpoint{Listener: l.Name, Host: cmp.Or(l.AdvertisedHost, l.host()), Port: int32(cmp.Or(l.AdvertisedPort, l.port()))}
}

// accept serves the listener's connections until ctx ends, and then waits for them to close.
func (s *Server) accept(ctx context.Context, l *listener) error {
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
			return nil
		case <-time.After(acceptPause):
		}
	}
}
