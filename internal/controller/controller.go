// Package controller changes the metadata. Package command decides what a request
// comes to, package quorum commits it, and this one runs the two in turn.
package controller

import (
	"context"
	"fmt"
	"sync"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/controller/quorum"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/internal/panics"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Options is what a [Controller] needs.
type Options struct {
	NodeID    int32
	RaftID    uint64
	ClusterID string // for a new cluster
	Static    map[string]string

	Journal quorum.Journal
	Stored  [][]byte // what the journal holds

	// Feed is given every committed change. Shown is where they are seen once the broker has acted on them.
	Feed  *metadata.Feed
	Shown *metadata.Current

	// Fail is told why the controller has stopped by itself.
	Fail   func(error)
	Logger zerolog.Logger
}

// Controller is one node's part in deciding on the metadata, and its way to ask for changes.
type Controller struct {
	opts        Options
	submissions chan *submission
	stop        context.CancelFunc
	stopped     chan struct{}

	// Only the goroutine of run touches these.
	log      *quorum.Log
	machine  machine
	proposed *submission // decided, and waiting for its entry

	producerIDs struct {
		sync.Mutex
		next, end int64
	}
}

// submission is a request on its way through the controller.
type submission struct {
	request command.Request
	outcome command.Outcome
	index   uint64 // of the first image in which the outcome holds
	done    chan struct{}
}

// Start opens the metadata, or founds a cluster if the journal is empty.
func Start(opts Options) (_ *Controller, err error) {
	if len(opts.Stored) == 0 {
		state := metadata.Encode([]metadata.Record{{ClusterID: opts.ClusterID}})
		if opts.Stored, err = quorum.Found(opts.Journal, []uint64{opts.RaftID}, state); err != nil {
			return nil, err
		}
	}
	c := &Controller{
		submissions: make(chan *submission), stopped: make(chan struct{}),
		machine: machine{image: new(metadata.Image), feed: opts.Feed},
	}
	c.log, err = quorum.Open(quorum.Options{
		ID: opts.RaftID, Journal: opts.Journal, Stored: opts.Stored, Machine: &c.machine, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	opts.Stored = nil
	ctx, stop := context.WithCancel(context.Background())
	c.opts, c.stop = opts, stop
	go func() {
		defer close(c.stopped)
		if err := panics.Catch(func() error { return c.run(ctx) }); err != nil {
			opts.Fail(fmt.Errorf("the controller has stopped: %w", err))
		}
	}()
	return c, nil
}

// Close stops the controller. Requests that wait for it fail.
func (c *Controller) Close() {
	c.stop()
	<-c.stopped
}

// run decides one request at a time, each against the image that the last one left.
func (c *Controller) run(ctx context.Context) error {
	for {
		if err := c.log.Advance(); err != nil {
			return err
		}
		if c.proposed != nil && c.machine.image.Index >= c.proposed.index {
			c.finish(c.proposed)
			c.proposed = nil
		}
		var next chan *submission
		if c.proposed == nil && c.log.Leading() {
			next = c.submissions
		}
		select {
		case s := <-next:
			if err := c.decide(s); err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *Controller) decide(s *submission) error {
	image := c.machine.image
	context := command.Context{NodeID: c.opts.NodeID, Static: c.opts.Static, NewID: protocol.NewID}
	s.outcome, s.index = command.Decide(context, image, s.request), image.Index
	if len(s.outcome.Records) == 0 {
		c.finish(s)
		return nil
	}
	s.index++
	c.proposed = s
	return c.log.Propose(metadata.Encode(s.outcome.Records))
}

func (c *Controller) finish(s *submission) {
	for _, warning := range s.outcome.Warnings {
		c.opts.Logger.Warn().Msg(warning)
	}
	close(s.done)
}

// submit returns the results of a request, and the index from which they hold.
func (c *Controller) submit(ctx context.Context, request command.Request) ([]command.Result, uint64, error) {
	s := &submission{request: request, done: make(chan struct{})}
	for queue := c.submissions; ; queue = nil {
		select {
		case queue <- s:
		case <-s.done:
			return s.outcome.Results, s.index, nil
		case <-ctx.Done():
			return nil, 0, kerr.RequestTimedOut
		case <-c.stopped:
			return nil, 0, kerr.RequestTimedOut // The entry may have been committed.
		}
	}
}
