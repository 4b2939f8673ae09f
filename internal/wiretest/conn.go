// Package wiretest is a Kafka client for tests that sends exactly the request it is
// given, at the version it is given, and retries nothing.
package wiretest

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Patience is how long a test waits for what should happen at once.
const Patience = 30 * time.Second

// Conn is one connection to a broker. Its methods fail the test on any error.
type Conn struct {
	net.Conn
	t      testing.TB
	reader *bufio.Reader

	sent, received int32
}

// Dial connects to a broker until the test ends.
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	conn, err := net.DialTimeout("tcp", addr, Patience)
	if err != nil {
		t.Fatal(err)
	}
	return Over(t, conn)
}

// Over is [Dial] for a connection that is already open.
func Over(t testing.TB, conn net.Conn) *Conn {
	t.Cleanup(func() { conn.Close() })
	return &Conn{Conn: conn, t: t, reader: bufio.NewReader(conn)}
}

// Do sends a request at a version and returns its reply.
func Do[Response kmsg.Response](c *Conn, version int16, request kmsg.Request) Response {
	c.t.Helper()
	c.Send(version, request)
	return Receive[Response](c, request)
}

// Send sends a request at a version without waiting for a reply.
func (c *Conn) Send(version int16, request kmsg.Request) {
	c.t.Helper()
	request.SetVersion(version)
	c.sent++
	c.SendBytes(kmsg.NewRequestFormatter(kmsg.FormatterClientID("wiretest")).AppendRequest(nil, request, c.sent))
}

// SendBytes writes anything at all.
func (c *Conn) SendBytes(data []byte) {
	c.t.Helper()
	if _, err := c.Write(data); err != nil {
		c.t.Fatal(err)
	}
}

// Receive reads the next reply, which must be that of request.
func Receive[Response kmsg.Response](c *Conn, request kmsg.Request) Response {
	c.t.Helper()
	frame, err := c.Frame()
	if err != nil {
		c.t.Fatalf("no reply to %s: %v", kmsg.NameForKey(request.Key()), err)
	}
	r := kbin.Reader{Src: frame}
	id := r.Int32()
	if id <= c.received || id > c.sent {
		c.t.Fatalf("the reply to request %d came after that to request %d", id, c.received)
	}
	c.received = id
	response := request.ResponseKind()
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		kmsg.SkipTags(&r)
	}
	if err := response.ReadFrom(r.Src); err != nil {
		c.t.Fatalf("the reply to %s does not parse: %v", kmsg.NameForKey(request.Key()), err)
	}
	return response.(Response)
}

// Frame reads the next frame, without its length.
func (c *Conn) Frame() ([]byte, error) {
	var size uint32
	err := c.SetReadDeadline(time.Now().Add(Patience))
	if err == nil {
		err = binary.Read(c.reader, binary.BigEndian, &size)
	}
	if err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err = io.ReadFull(c.reader, frame)
	return frame, err
}

// ExpectClosed fails the test unless the broker hangs up without another reply.
func (c *Conn) ExpectClosed() {
	c.t.Helper()
	if frame, err := c.Frame(); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the connection is still open: reply %x, error %v", frame, err)
	}
}
