package replica

import (
	"sync"

	"github.com/kiesel-mq/kiesel/internal/pace"
)

// pending is work for one goroutine, in the order of its arrival. An item stands in it once, which bounds it.
type pending[T comparable] struct {
	ready pace.Signal

	mu     sync.Mutex
	items  []T
	queued map[T]bool
}

func newPending[T comparable]() *pending[T] {
	return &pending[T]{ready: pace.NewSignal(), queued: map[T]bool{}}
}

func (p *pending[T]) add(items ...T) {
	p.addQuietly(items...)
	p.ready.Raise()
}

// addQuietly is for what can wait until the goroutine wakes anyway.
func (p *pending[T]) addQuietly(items ...T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, item := range items {
		if !p.queued[item] {
			p.queued[item], p.items = true, append(p.items, item)
		}
	}
}

func (p *pending[T]) take() []T {
	p.mu.Lock()
	defer p.mu.Unlock()
	items := p.items
	for _, item := range items {
		delete(p.queued, item)
	}
	p.items = nil
	return items
}
