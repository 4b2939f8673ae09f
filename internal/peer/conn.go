// Package peer connects the nodes of a cluster. A connection begins with one Kafka
// frame of a private key that names a service, and is that service's from then on.
package peer

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	// Key is far from any that Kafka will assign.
	Key kmsg.Key = 0x4b49

	// Version rises with a change that an older node would misread.
	Version = 0

	dialTimeout = time.Second

	// How long a message that has begun may take to cross.
	transferTimeout = 30 * time.Second

	// A snapshot of the largest cluster's metadata, or the largest batch, fits.
	maxMessageBytes = 1 << 30
)

// Service serves one connection until it fails or ctx ends.
type Service func(ctx context.Context, conn *Conn) error

// Dialer opens connections to other nodes.
type Dialer struct {
	Network interface {
		Dial(ctx context.Context, address string) (net.Conn, error)
	}
}

// Conn carries whole messages. Any goroutine may send, and one at a time may receive.
type Conn struct {
	conn   net.Conn
	reader *bufio.Reader
	detach func() bool

	sending chan struct{} // a lock; waiting for a mutex would stop the clock of testing/synctest
}

// Dial connects to a service. The connection closes when ctx ends.
func (d Dialer) Dial(ctx context.Context, address, service string) (*Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := d.Network.Dial(dialing, address)
	if err != nil {
		return nil, err
	}
	c := Accept(ctx, conn, bufio.NewReader(conn))
	header := kbin.AppendInt32(kbin.AppendInt16(kbin.AppendInt16(nil, Key.Int16()), Version), 0)
	if err := c.Send(kbin.AppendString(header, service)); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Accept takes over a connection whose first frame has been read from reader. It closes when ctx ends.
func Accept(ctx context.Context, conn net.Conn, reader *bufio.Reader) *Conn {
	return &Conn{conn: conn, reader: reader, sending: make(chan struct{}, 1), detach: context.AfterFunc(ctx, func() { conn.Close() })}
}

// Close also ends a send or a receive in progress.
func (c *Conn) Close() {
	c.detach()
	c.conn.Close()
}

// Send writes one message, made of the pieces.
func (c *Conn) Send(pieces ...[]byte) error {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	frame := append(net.Buffers{binary.BigEndian.AppendUint32(nil, uint32(size))}, pieces...)
	c.sending <- struct{}{}
	defer func() { <-c.sending }()
	_ = c.conn.SetWriteDeadline(time.Now().Add(transferTimeout)) // A closed connection fails in the write.
	_, err := frame.WriteTo(c.conn)
	return err
}

// Receive reads the next message, into buf if it fits. It must begin within patience, unless that is 0.
func (c *Conn) Receive(buf []byte, patience time.Duration) ([]byte, error) {
	var deadline time.Time
	if patience > 0 {
		deadline = time.Now().Add(patience)
	}
	_ = c.conn.SetReadDeadline(deadline)
	var prefix [4]byte
	if _, err := io.ReadFull(c.reader, prefix[:]); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(prefix[:]))
	if size > maxMessageBytes {
		return nil, fmt.Errorf("%w: a peer's message of %d bytes", protocol.ErrMalformed, size)
	}
	if size > c.reader.Buffered() {
		_ = c.conn.SetReadDeadline(time.Now().Add(transferTimeout))
	}
	return protocol.ReadFrame(c.reader, size, buf)
}

// SendJSON sends a value as one message.
func (c *Conn) SendJSON(value any) error {
	message, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return c.Send(message)
}

// ReceiveJSON reads what [Conn.SendJSON] sent.
func (c *Conn) ReceiveJSON(into any, patience time.Duration) error {
	message, err := c.Receive(nil, patience)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(message, into); err != nil {
		return fmt.Errorf("%w: %w", protocol.ErrMalformed, err)
	}
	return nil
}
