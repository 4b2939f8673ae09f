package server

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/api"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/internal/peer"
	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	// A request that has waited this long begins to watch for its client leaving.
	watchAfter = time.Second

	// How long a stopping broker tries to deliver a reply.
	lastReplyWait = time.Second

	// A request to many partitions is this large in ordinary use.
	maxPooledFrameBytes = 32 << 20
)

// connection serves one client, a request at a time, so that effects and replies keep their order.
type connection struct {
	*Server
	listener *listener
	conn     net.Conn
	reader   *bufio.Reader
	client   api.Client

	ctx    context.Context // ends when the client leaves or the broker stops
	cancel context.CancelFunc
}

// errGone ends a connection without a log line: clients come and go.
var errGone = errors.New("the connection has ended")

func (s *Server) serve(ctx context.Context, l *listener, conn net.Conn) {
	defer conn.Close()
	c := &connection{Server: s, listener: l, conn: conn, reader: bufio.NewReader(conn)}
	c.client = api.Client{Listener: l.Name, Host: hostOf(conn.RemoteAddr()), LocalHost: hostOf(conn.LocalAddr())}
	defer c.client.Close()
	c.ctx, c.cancel = context.WithCancel(ctx)
	defer c.cancel()
	defer context.AfterFunc(ctx, c.interrupt)()

	err := panics.Catch(c.serveRequests)
	if errors.Is(err, errGone) {
		return
	}
	event := s.plan.Logger.Warn()
	if _, ok := errors.AsType[panics.Error](err); ok {
		event = s.plan.Logger.Error()
	}
	event.Stringer("client", conn.RemoteAddr()).Err(err).Msg("closing a connection")
}

func hostOf(addr net.Addr) string {
	host, _, _ := net.SplitHostPort(addr.String())
	return host
}

func (c *connection) serveRequests() error {
	for {
		c.allow(c.conn.SetReadDeadline)
		size, key, err := protocol.NextFrame(c.reader, c.parts.Metadata.Settings().MaxRequestBytes)
		if errors.Is(err, protocol.ErrMalformed) {
			return err
		}
		if err != nil || c.ctx.Err() != nil {
			return errGone
		}
		if key == peer.Key {
			return c.servePeer(size)
		}
		if err := c.awaitReady(); err != nil {
			return err
		}
		reply, err := c.handle(size, key)
		if err != nil {
			return err
		}
		if c.parts.Folder.Err() != nil {
			return errGone // What the reply promises may not have reached the disk.
		}
		if len(reply) > 0 {
			c.allow(c.conn.SetWriteDeadline)
			if _, err := reply.WriteTo(c.conn); err != nil {
				return errGone
			}
		}
	}
}

// awaitReady holds back a client that came early.
func (c *connection) awaitReady() error {
	if c.listener.ForControllers || !c.plan.broker.Cluster.IsBroker {
		return fmt.Errorf("a client connected to the listener %s, which is only for controllers", c.listener.Name)
	}
	select {
	case <-c.ready:
		return nil
	default:
	}
	defer c.watchForLeaving()()
	select {
	case <-c.ready:
		return nil
	case <-c.ctx.Done():
		return errGone
	}
}

// allow gives a read or a write the time for which a client may be idle.
func (c *connection) allow(setDeadline func(time.Time) error) {
	var deadline time.Time
	if idle := c.parts.Metadata.Settings().ConnectionMaxIdle; idle > 0 {
		deadline = time.Now().Add(idle)
	}
	_ = setDeadline(deadline) // A closed connection fails in the read or write.
	if c.ctx.Err() != nil {
		c.interrupt()
	}
}

func (c *connection) interrupt() {
	_ = c.conn.SetReadDeadline(time.Now())
	_ = c.conn.SetWriteDeadline(time.Now().Add(lastReplyWait))
}

func (c *connection) handle(size int, key kmsg.Key) (net.Buffers, error) {
	if key == kmsg.Produce {
		return c.handleProduce(size)
	}
	frame, err := protocol.ReadFrame(c.reader, size, nil)
	if err != nil {
		return nil, errGone
	}
	defer c.watchForLeaving()()
	return c.handler.Handle(c.ctx, &c.client, frame)
}

// handleProduce reuses its frame. Other requests are small, and parts of them are kept.
func (c *connection) handleProduce(size int) (net.Buffers, error) {
	buffer, _ := c.frames.Get().(*[]byte)
	if buffer == nil {
		buffer = new([]byte)
	}
	frame, err := protocol.ReadFrame(c.reader, size, *buffer)
	if err != nil {
		return nil, errGone
	}
	if cap(frame) <= maxPooledFrameBytes {
		*buffer = frame
	}
	defer c.frames.Put(buffer)
	return c.handler.Handle(c.ctx, &c.client, frame)
}

// watchForLeaving ends the connection's context if the client hangs up while its
// request waits, so that a long poll does not hold a dead socket.
func (c *connection) watchForLeaving() (stop func()) {
	done := make(chan struct{})
	timer := time.AfterFunc(watchAfter, func() {
		defer close(done)
		if _, err := c.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			c.cancel()
		}
	})
	return func() {
		if !timer.Stop() {
			_ = c.conn.SetReadDeadline(time.Now())
			<-done
		}
	}
}
