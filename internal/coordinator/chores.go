package coordinator

import "sync"

// chores are the broadcasts that a shard has yet to act on. They have their own lock,
// because the shard's is held during I/O.
type chores[M Machine] struct {
	mu    sync.Mutex
	queue []func(M, *Step)
}

func (c *chores[M]) push(do func(M, *Step)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue = append(c.queue, do)
}

func (c *chores[M]) first() func(M, *Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) == 0 {
		return nil
	}
	return c.queue[0]
}

func (c *chores[M]) pop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue[0], c.queue = nil, c.queue[1:]
}
