// Package offsets holds the committed offsets of groups, whatever protocol they speak.
package offsets

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/kiesel-mq/kiesel/group/internal/record"
)

// Table is the offsets in one partition of __consumer_offsets. The zero value is empty.
type Table struct {
	groups map[string]map[partition]*record.Committed
}

type partition struct {
	topic string
	index int32
}

// Replay stores or deletes an offset.
func (t *Table) Replay(r record.Offset) {
	offsets, key := t.groups[r.Group], partition{r.Topic, r.Partition}
	if r.Value == nil {
		if delete(offsets, key); len(offsets) == 0 {
			delete(t.groups, r.Group)
		}
		return
	}
	if offsets == nil {
		if t.groups == nil {
			t.groups = map[string]map[partition]*record.Committed{}
		}
		offsets = map[partition]*record.Committed{}
		t.groups[r.Group] = offsets
	}
	offsets[key] = r.Value
}

// Get returns a committed offset, or nil.
func (t *Table) Get(group, topic string, index int32) *record.Committed {
	return t.groups[group][partition{topic, index}]
}

// Count returns how many offsets a group has.
func (t *Table) Count(group string) int { return len(t.groups[group]) }

// Of returns the offsets of a group in the order of topic and partition.
func (t *Table) Of(group string) []record.Offset {
	return t.Select(group, func(record.Offset) bool { return true })
}

// Select is [Table.Of] for the offsets that match.
func (t *Table) Select(group string, matches func(record.Offset) bool) []record.Offset {
	var selected []record.Offset
	for key, value := range t.groups[group] {
		if offset := (record.Offset{Group: group, Topic: key.topic, Partition: key.index, Value: value}); matches(offset) {
			selected = append(selected, offset)
		}
	}
	slices.SortFunc(selected, func(a, b record.Offset) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition))
	})
	return selected
}

// Groups returns the groups that have offsets, in order.
func (t *Table) Groups() []string { return slices.Sorted(maps.Keys(t.groups)) }

// Expired reports whether an offset has outlived its retention. That counts from
// idleSince, or from the commit if idleSince is [record.NoTime].
func Expired(c *record.Committed, idleSince int64, retention time.Duration, now time.Time) bool {
	if c.ExpireTime != record.NoTime {
		return now.UnixMilli() >= c.ExpireTime
	}
	if idleSince == record.NoTime {
		idleSince = c.CommitTime
	}
	return now.UnixMilli()-idleSince >= retention.Milliseconds()
}
