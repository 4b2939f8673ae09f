package server

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/internal/host"
	"github.com/kiesel-mq/kiesel/internal/wiretest"
)

// logLines collects a broker's warnings and errors.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func startLogged(t *testing.T, cfg Config) (*Server, logLines) {
	t.Helper()
	lines := make(logLines, 100)
	cfg.Listen, cfg.Memory, cfg.Topics = "127.0.0.1:0", true, []Topic{{Name: "t"}}
	cfg.Logger = zerolog.New(lines).Level(zerolog.WarnLevel)
	s, err := Start(context.Background(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	return s, lines
}

func (l logLines) expectOnly(t *testing.T, words string) {
	t.Helper()
	if len(l) != 1 {
		t.Fatalf("%d lines were logged, want 1", len(l))
	}
	if line := <-l; !strings.Contains(line, words) {
		t.Errorf("the log says %s, want %q in it", line, words)
	}
}

func expectServed(t *testing.T, c *wiretest.Conn) {
	t.Helper()
	if resp := wiretest.Do[*kmsg.MetadataResponse](c, 1, wiretest.Metadata()); len(resp.Brokers) != 1 {
		t.Errorf("brokers = %v, want one", resp.Brokers)
	}
}

// rawFrame returns a request with the correlation id 0 and a null client id.
func rawFrame(key, version int16, body ...byte) []byte {
	frame := kbin.AppendInt32(nil, int32(10+len(body)))
	frame = kbin.AppendInt32(kbin.AppendInt16(kbin.AppendInt16(frame, key), version), 0)
	return append(kbin.AppendInt16(frame, -1), body...)
}

func TestBadFrameClosesItsConnectionAloneAndSaysWhy(t *testing.T) {
	s, lines := startLogged(t, Config{})
	bystander := wiretest.Dial(t, s.Addr())
	for why, data := range map[string][]byte{
		"spoke HTTP":               []byte("GET / HTTP/1.1\r\n\r\n"),
		"TLS handshake":            {0x16, 0x03, 0x01, 0x02, 0x00, 0x01},
		"socket.request.max.bytes": kbin.AppendInt32(nil, 100<<20+1),
		"other than Produce":       kbin.AppendInt16(kbin.AppendInt32(nil, 50<<20), 3),
		"cannot hold a request":    kbin.AppendInt32(nil, -1),
		"API key 999":              rawFrame(999, 0),
		"Metadata v99":             rawFrame(3, 99),
		"does not parse":           rawFrame(3, 1, 0, 0, 0, 5),
	} {
		c := wiretest.Dial(t, s.Addr())
		c.SendBytes(data)
		c.ExpectClosed()
		lines.expectOnly(t, why)
		expectServed(t, bystander)
	}
}

func TestNullClientIDIsAccepted(t *testing.T) {
	s, _ := startLogged(t, Config{})
	c := wiretest.Dial(t, s.Addr())
	c.SendBytes(rawFrame(18, 0))
	if reply, err := c.Frame(); err != nil || reply[5] != 0 {
		t.Errorf("reply %x, error %v", reply, err)
	}
}

func TestIdleConnectionIsClosed(t *testing.T) {
	s, _ := startLogged(t, Config{Settings: map[string]string{"connections.max.idle.ms": "1"}})
	wiretest.Dial(t, s.Addr()).ExpectClosed()
}

// tappedNetwork lets a test stand between the broker and each connection that it accepts.
type tappedNetwork struct {
	host.TCP
	net.Listener
	tap func(net.Conn) net.Conn
}

func (n *tappedNetwork) Listen(address string) (_ net.Listener, err error) {
	n.Listener, err = n.TCP.Listen(address)
	return n, err
}

func (n *tappedNetwork) Accept() (net.Conn, error) {
	conn, err := n.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return n.tap(conn), nil
}

type explosiveConn struct{ net.Conn }

func (c explosiveConn) Write(data []byte) (int, error) {
	if strings.Contains(string(data), "fuse") {
		panic("boom")
	}
	return c.Conn.Write(data)
}

func TestPanicInARequestIsLoggedAndEndsOnlyItsConnection(t *testing.T) {
	network := &tappedNetwork{tap: func(c net.Conn) net.Conn { return explosiveConn{c} }}
	s, lines := startLogged(t, Config{Host: host.Host{Network: network}})
	c := wiretest.Dial(t, s.Addr())
	c.Send(12, wiretest.Metadata("fuse"))
	c.ExpectClosed()
	lines.expectOnly(t, "panic: boom")
	expectServed(t, wiretest.Dial(t, s.Addr()))
}

type watchedConn struct {
	net.Conn
	closed chan struct{}
}

func (c watchedConn) Close() error {
	close(c.closed)
	return c.Conn.Close()
}

func TestLongPollLetsGoOfAClientThatLeft(t *testing.T) {
	closed := make(chan struct{})
	network := &tappedNetwork{tap: func(c net.Conn) net.Conn { return watchedConn{c, closed} }}
	s, _ := startLogged(t, Config{Host: host.Host{Network: network}})
	c, req := wiretest.Dial(t, s.Addr()), wiretest.Fetch("t", 0)
	req.MaxWaitMillis = 1 << 30
	c.Send(12, req)
	c.Close()
	select {
	case <-closed:
	case <-time.After(wiretest.Patience):
		t.Fatal("the broker still holds the socket")
	}
}

func TestFailedDiskStopsTheBrokerAndCloseSaysWhy(t *testing.T) {
	s, _ := startLogged(t, Config{})
	c, cause := wiretest.Dial(t, s.Addr()), errors.New("input/output error")
	expectServed(t, c)
	s.parts.Folder.Fail(cause)
	<-s.Done()
	c.ExpectClosed()
	if err := s.Close(); !errors.Is(err, cause) {
		t.Errorf("Close() = %v, want %v", err, cause)
	}
}
