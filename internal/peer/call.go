package peer

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// ErrNotSent marks the failure of a call that certainly had no effect.
var ErrNotSent = errors.New("the node cannot be reached")

// FirstMessageWait is how long a service waits for a new connection to say what it wants.
const FirstMessageWait = 10 * time.Second

// How long a service keeps a connection that a [Pool] may use again.
const idleWait = 10 * time.Minute

// Call sends one request to a service that [Answer] made, and returns its reply.
func Call[Reply any](ctx context.Context, d Dialer, address, service string, request any) (reply Reply, err error) {
	conn, err := d.Dial(ctx, address, service)
	if err != nil {
		return reply, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	defer conn.Close()
	if err = conn.SendJSON(request); err == nil {
		err = conn.ReceiveJSON(&reply, 0)
	}
	return reply, err
}

// Answer returns a service that replies to one request after another.
func Answer[Request, Reply any](answer func(context.Context, Request) Reply) Service {
	return func(ctx context.Context, conn *Conn) (err error) {
		for patience := FirstMessageWait; err == nil; patience = idleWait {
			var request Request
			if err = conn.ReceiveJSON(&request, patience); err == nil {
				err = conn.SendJSON(answer(ctx, request))
			}
		}
		return err
	}
}
