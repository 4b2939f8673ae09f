package metadata

import (
	"context"
	"iter"
	"maps"
	"sync"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Change is the step from one image to a later one.
type Change struct {
	Old, New *Image

	touched map[protocol.ID]bool // nil if any topic may have changed
}

// Topics yields the old and new state of each topic that changed. The old one is
// nil for a created topic, and the new one for a deleted topic. Deletions come
// first, because a name may be deleted and created again in one change.
func (c Change) Topics() iter.Seq2[*Topic, *Topic] {
	touched := c.touched
	if touched == nil {
		touched = map[protocol.ID]bool{}
		for _, image := range []*Image{c.Old, c.New} {
			for topic := range image.Topics() {
				touched[topic.ID] = true
			}
		}
	}
	return func(yield func(before, after *Topic) bool) {
		for _, deletions := range []bool{true, false} {
			for id := range touched {
				before, after := c.Old.TopicByID(id), c.New.TopicByID(id)
				if before != after && (after == nil) == deletions && !yield(before, after) {
					return
				}
			}
		}
	}
}

// AltersSettingsOf reports whether the broker settings that node sees have changed.
func (c Change) AltersSettingsOf(node int32) bool {
	return !maps.Equal(c.Old.BrokerConfig(node), c.New.BrokerConfig(node)) ||
		!maps.Equal(c.Old.BrokerConfig(AllBrokers), c.New.BrokerConfig(AllBrokers))
}

// AltersBrokers reports whether a broker has registered, left, or been fenced or unfenced.
func (c Change) AltersBrokers() bool { return !maps.Equal(c.Old.brokers, c.New.brokers) }

// Feed hands changes from the controller to one reader. Changes that the reader
// has not taken yet are merged, so the controller never waits and nothing queues up.
type Feed struct {
	mu      sync.Mutex
	pending Change
	ready   chan struct{}
}

// NewFeed returns a feed whose first change starts from the empty image.
func NewFeed() *Feed {
	empty := new(Image)
	return &Feed{pending: Change{Old: empty, New: empty}, ready: make(chan struct{}, 1)}
}

// Publish adds the change that follows the last one.
func (f *Feed) Publish(change Change) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.pending.New = change.New
	if change.touched == nil {
		f.pending.touched = nil
	} else if f.pending.touched != nil {
		maps.Copy(f.pending.touched, change.touched)
	}
	select {
	case f.ready <- struct{}{}:
	default:
	}
}

// Next waits until the metadata has changed and reached minIndex, and returns all
// that changed since the last call. It returns false once ctx has ended.
func (f *Feed) Next(ctx context.Context, minIndex uint64) (Change, bool) {
	for {
		select {
		case <-ctx.Done():
			return Change{}, false
		case <-f.ready:
		}
		if change, ok := f.take(minIndex); ok {
			return change, true
		}
	}
}

func (f *Feed) take(minIndex uint64) (Change, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change := f.pending
	if change.New.Index < minIndex {
		return Change{}, false
	}
	f.pending = Change{Old: change.New, New: change.New, touched: map[protocol.ID]bool{}}
	return change, true
}
