// Package api answers Kafka's requests. Each has a file that calls the owner of
// the state and builds the reply, and a row in the table of routes.
package api

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/group"
	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/replica"
	"github.com/kiesel-mq/kiesel/internal/txn"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Broker is the parts of a broker that requests reach.
type Broker struct {
	NodeID       int32
	Metadata     *metadata.Current
	Controller   *controller.Controller
	Replicas     *replica.Manager
	Groups       *group.Coordinator
	Transactions *txn.Coordinator
	Calendar     *clock.Calendar
	Folder       *disk.Folder
	Logger       zerolog.Logger
}

// Handler answers the requests of all of a broker's connections.
type Handler struct {
	Broker
	routes        map[kmsg.Key]route
	fetchSessions atomic.Int64
}

// NewHandler returns a handler for the broker.
func NewHandler(broker Broker) *Handler {
	h := &Handler{Broker: broker, routes: map[kmsg.Key]route{}}
	for _, r := range routes() {
		h.routes[r.Key] = r
	}
	return h
}

// Client is what is known of one connection. Its requests are handled one at a time.
type Client struct {
	Listener  string
	Host      string // the peer's address, without the port
	LocalHost string // the address on which it arrived

	session *fetchSession
}

// Close releases what the client held.
func (c *Client) Close() { c.closeFetchSession() }

// call is one request being handled.
type call struct {
	ctx      context.Context
	self     int32
	client   *Client
	clientID string
	image    *metadata.Image

	hangUp error // why the connection must close instead of a reply
}

// Handle returns the reply to a request frame, which is empty if none is due.
// After an error the connection must be closed. The reply does not point into the frame.
func (h *Handler) Handle(ctx context.Context, client *Client, frame []byte) (net.Buffers, error) {
	header, rest, err := protocol.ParseHeader(frame)
	if err != nil {
		return nil, err
	}
	route, known := h.routes[header.Key]
	switch served := route.Min <= header.Version && header.Version <= route.Max; {
	case !known:
		return nil, fmt.Errorf("%w: API key %d (%s) is not served", protocol.ErrMalformed, header.Key, header.Key.Name())
	case !served && header.Key == kmsg.ApiVersions:
		return protocol.EncodeResponse(header.CorrelationID, unsupportedAPIVersions(route)), nil
	case !served:
		return nil, fmt.Errorf("%w: %s v%d is not served, only v%d to v%d",
			protocol.ErrMalformed, header.Key.Name(), header.Version, route.Min, route.Max)
	}
	request, err := protocol.ParseRequest(header, rest)
	if err != nil {
		return nil, err
	}
	c := &call{ctx: ctx, self: h.NodeID, client: client, clientID: header.ClientID, image: h.Metadata.Image()}
	response := route.handle(h, c, request)
	if response == nil {
		return nil, c.hangUp
	}
	response.SetVersion(header.Version)
	return protocol.EncodeResponse(header.CorrelationID, response), nil
}

// How long a request waits for the controller if it names no time of its own.
const defaultTimeout = 30 * time.Second

// within returns the call's context, limited to a timeout from the request.
func (c *call) within(millis int32) (context.Context, context.CancelFunc) {
	if millis <= 0 {
		return context.WithTimeout(c.ctx, defaultTimeout)
	}
	return context.WithTimeout(c.ctx, config.Millis(millis))
}
