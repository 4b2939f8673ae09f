package memnet

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// A write waits while this much is unread.
const windowBytes = 1 << 20

// pipe is one direction of a connection.
type pipe struct {
	network *Network
	route   route

	mu             sync.Mutex
	unread         bytes.Buffer
	reader, writer end
	changed        chan struct{} // closed at the next change; nil while nobody waits
}

type end struct {
	closed   bool
	deadline time.Time
}

func newPipe(n *Network, r route) *pipe { return &pipe{network: n, route: r} }

func (p *pipe) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.wake()
}

func (p *pipe) wake() {
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
}

func (e *end) err() error {
	switch {
	case e.closed:
		return net.ErrClosed
	case !e.deadline.IsZero() && !time.Now().Before(e.deadline):
		return os.ErrDeadlineExceeded
	}
	return nil
}

// wait gives up the lock until the pipe changes, the cut heals or the deadline passes.
func (p *pipe) wait(e *end, healed <-chan struct{}) {
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	changed := p.changed
	var expired <-chan time.Time
	if !e.deadline.IsZero() {
		timer := time.NewTimer(time.Until(e.deadline))
		defer timer.Stop()
		expired = timer.C
	}
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
	case <-healed:
	case <-expired:
	}
}

func (p *pipe) read(into []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.reader.err() == nil {
		switch healed := p.network.cut(p.route); {
		case healed == nil && p.unread.Len() > 0:
			p.wake()
			return p.unread.Read(into)
		case healed == nil && p.writer.closed:
			return 0, io.EOF
		default:
			p.wait(&p.reader, healed)
		}
	}
	return 0, &net.OpError{Op: "read", Net: "tcp", Err: p.reader.err()}
}

func (p *pipe) write(data []byte) (written int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for err = p.writer.err(); err == nil; err = p.writer.err() {
		healed := p.network.cut(route{p.route.to, p.route.from})
		if p.reader.closed && healed == nil {
			err = syscall.EPIPE
			break
		}
		n, _ := p.unread.Write(data[written:min(len(data), written+windowBytes-p.unread.Len())])
		if written += n; n > 0 {
			p.wake()
		}
		if written == len(data) {
			return written, nil
		}
		p.wait(&p.writer, healed)
	}
	return written, &net.OpError{Op: "write", Net: "tcp", Err: err}
}

type conn struct {
	in, out       *pipe
	local, remote net.Addr
}

func (c *conn) Read(into []byte) (int, error)  { return c.in.read(into) }
func (c *conn) Write(data []byte) (int, error) { return c.out.write(data) }
func (c *conn) LocalAddr() net.Addr            { return c.local }
func (c *conn) RemoteAddr() net.Addr           { return c.remote }

func (c *conn) Close() error {
	c.in.change(func() { c.in.reader.closed = true })
	c.out.change(func() { c.out.writer.closed = true })
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.change(func() { c.in.reader.deadline = t })
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.change(func() { c.out.writer.deadline = t })
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}
