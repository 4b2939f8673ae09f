package server

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"

	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/protocol"
)

// memberAddress returns where the controllers of other nodes reach this one.
func (s *Server) memberAddress() string {
	i := slices.IndexFunc(s.listeners, func(l *listener) bool { return l.ForControllers })
	if i < 0 {
		i = max(0, slices.IndexFunc(s.listeners, func(l *listener) bool { return l.ForBrokers }))
	}
	endpoint := s.listeners[i].endpoint()
	if endpoint.Host == "" {
		endpoint.Host, _ = os.Hostname()
	}
	return cmp.Or(s.plan.broker.Cluster.AddressOf(s.parts.NodeID), net.JoinHostPort(endpoint.Host, strconv.Itoa(int(endpoint.Port))))
}

func (s *Server) offer(services map[string]peer.Service) {
	for name, service := range services {
		s.services.Store(name, service)
	}
}

// servePeer hands the connection to the service that its first frame names.
func (c *connection) servePeer(size int) error {
	frame, err := protocol.ReadFrame(c.reader, size, nil)
	if err != nil {
		return errGone
	}
	header, _, err := protocol.ParseHeader(frame)
	switch {
	case err != nil:
		return err
	case !c.listener.ForControllers && !c.listener.ForBrokers:
		return fmt.Errorf("a node connected to the listener %s, which is only for clients", c.listener.Name)
	case header.Version != peer.Version:
		return fmt.Errorf("a node speaks version %d of the cluster's protocol, and this one %d", header.Version, peer.Version)
	}
	service, running := c.services.Load(header.ClientID)
	if !running {
		return errGone // This node is still starting, and the other will try again.
	}
	conn := peer.Accept(c.ctx, c.conn, c.reader)
	defer conn.Close()
	err = service.(peer.Service)(c.ctx, conn)
	if _, panicked := errors.AsType[panics.Error](err); panicked || errors.Is(err, protocol.ErrMalformed) {
		return err
	}
	c.plan.Logger.Debug().Err(err).Str("service", header.ClientID).Msg("a node's connection has ended")
	return errGone
}
