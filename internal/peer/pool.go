package peer

import (
	"context"
	"slices"
	"sync"
)

const maxIdlePerService = 64

// Pool makes calls over connections that it keeps. A call may be made twice, so it must do no harm then.
type Pool struct {
	ctx    context.Context
	dialer Dialer

	mu   sync.Mutex
	idle map[[2]string][]*Conn // by address and service
}

// NewPool returns a pool whose connections close when ctx ends.
func NewPool(ctx context.Context, dialer Dialer) *Pool {
	return &Pool{ctx: ctx, dialer: dialer, idle: map[[2]string][]*Conn{}}
}

// Call sends a request to a service that [Answer] made, and reads its reply.
func (p *Pool) Call(ctx context.Context, address, service string, request, reply any) error {
	key := [2]string{address, service}
	if conn := p.take(key); conn != nil {
		// The other node may have restarted while this connection was idle.
		if err := p.callOver(ctx, key, conn, request, reply); err == nil || ctx.Err() != nil {
			return err
		}
	}
	conn, err := p.dialer.Dial(p.ctx, address, service)
	if err != nil {
		return err
	}
	return p.callOver(ctx, key, conn, request, reply)
}

func (p *Pool) take(key [2]string) *Conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.idle[key]
	if len(idle) == 0 {
		return nil
	}
	conn := idle[len(idle)-1]
	p.idle[key] = slices.Delete(idle, len(idle)-1, len(idle))
	return conn
}

func (p *Pool) callOver(ctx context.Context, key [2]string, conn *Conn, request, reply any) error {
	spare := context.AfterFunc(ctx, conn.Close)
	err := conn.SendJSON(request)
	if err == nil {
		err = conn.ReceiveJSON(reply, 0)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if spare() && err == nil && len(p.idle[key]) < maxIdlePerService {
		p.idle[key] = append(p.idle[key], conn)
	} else {
		conn.Close()
	}
	return err
}
