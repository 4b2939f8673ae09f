package memnet

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

const address = "127.0.0.1:1"

// withPair runs a test on a connection from machine a to machine b.
func withPair(t *testing.T, test func(t *testing.T, n *Network, a, b net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := new(Network)
		listener, err := n.Machine("b").Listen(address)
		check(t, err)
		a, err := n.Machine("a").Dial(t.Context(), address)
		check(t, err)
		b, err := listener.Accept()
		check(t, err)
		test(t, n, a, b)
	})
}

func send(conn net.Conn, text string) error {
	_, err := io.WriteString(conn, text)
	return err
}

// arrived returns what can be read within a second, and what ended the reading.
func arrived(conn net.Conn) (string, error) {
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	defer func() { _ = conn.SetDeadline(time.Time{}) }()
	data, err := io.ReadAll(conn)
	return string(data), err
}

func TestCloseDeliversWhatWasWrittenAndThenBreaksThePipe(t *testing.T) {
	withPair(t, func(t *testing.T, _ *Network, a, b net.Conn) {
		expect(t, "address", b.RemoteAddr().String(), a.LocalAddr().String())
		check(t, send(a, "last words"))
		check(t, a.Close())
		text, err := arrived(b)
		check(t, err)
		expect(t, "text", text, "last words")
		expectError(t, send(b, "reply"), syscall.EPIPE)
		expectError(t, send(a, "more"), net.ErrClosed)
	})
}

func TestCutHoldsBackOneDirectionUntilItHeals(t *testing.T) {
	withPair(t, func(t *testing.T, n *Network, a, b net.Conn) {
		n.Cut("a", "b")
		check(t, send(a, "held"))
		check(t, send(b, "through"))
		text, _ := arrived(a)
		expect(t, "text against the cut", text, "through")
		a.Close()
		text, err := arrived(b)
		expectError(t, err, os.ErrDeadlineExceeded)
		expect(t, "text across the cut", text, "")
		check(t, send(b, "unaware"))

		time.AfterFunc(time.Millisecond, n.Heal)
		text, err = arrived(b)
		check(t, err)
		expect(t, "text once healed", text, "held")
	})
}

func TestWriterWaitsForItsReader(t *testing.T) {
	withPair(t, func(t *testing.T, _ *Network, a, b net.Conn) {
		data := bytes.Repeat([]byte("abc"), windowBytes)
		check(t, a.SetWriteDeadline(time.Now().Add(time.Second)))
		written, err := a.Write(data)
		expectError(t, err, os.ErrDeadlineExceeded)
		expect(t, "bytes written", written, windowBytes)
		check(t, a.SetWriteDeadline(time.Time{}))
		go func() {
			defer a.Close()
			_, _ = a.Write(data[written:])
		}()
		text, err := arrived(b)
		check(t, err)
		expect(t, "all arrived in order", text == string(data), true)
	})
}

func TestWaitingReadIsEndedFromOutside(t *testing.T) {
	withPair(t, func(t *testing.T, _ *Network, a, b net.Conn) {
		time.AfterFunc(time.Second, func() { _ = a.SetReadDeadline(time.Now()) })
		_, err := io.ReadAll(a)
		expectError(t, err, os.ErrDeadlineExceeded)
		time.AfterFunc(time.Second, func() { b.Close() })
		_, err = io.ReadAll(b)
		expectError(t, err, net.ErrClosed)
	})
}

func TestDialWaitsAcrossACutInEitherDirection(t *testing.T) {
	withPair(t, func(t *testing.T, n *Network, _, _ net.Conn) {
		for _, cut := range []route{{"a", "b"}, {"b", "a"}} {
			n.Cut(cut.from, cut.to)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := n.Machine("a").Dial(ctx, address)
			cancel()
			expectError(t, err, context.DeadlineExceeded)
			time.AfterFunc(time.Second, n.Heal)
			_, err = n.Machine("a").Dial(t.Context(), address)
			check(t, err)
		}
	})
}

func TestPortIsTakenUntilItsListenerCloses(t *testing.T) {
	m := new(Network).Machine("a")
	listener, err := m.Listen("127.0.0.1:0")
	check(t, err)
	bound := listener.Addr().String()
	_, err = m.Listen(bound)
	expectError(t, err, syscall.EADDRINUSE)
	unaccepted, err := m.Dial(t.Context(), bound)
	check(t, err)

	check(t, listener.Close())
	_, err = unaccepted.Read(make([]byte, 1))
	expectError(t, err, io.EOF)
	_, err = listener.Accept()
	expectError(t, err, net.ErrClosed)
	_, err = m.Dial(t.Context(), bound)
	expectError(t, err, syscall.ECONNREFUSED)
	_, err = m.Listen(bound)
	check(t, err)
}
