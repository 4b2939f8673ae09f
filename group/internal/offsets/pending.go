package offsets

import (
	"slices"

	"github.com/kiesel-mq/kiesel/group/internal/record"
)

// Pending is the offsets that wait for their transactions to end. The zero value is empty.
//
// As for compaction, the later record of a partition wins, whichever transaction ends first.
type Pending struct {
	groups     map[string]map[partition][]pending // each list in the order of the log
	byProducer map[int64][]record.Offset          // only their keys count
}

type pending struct {
	producer int64
	value    *record.Committed // nil once a later record has overtaken it
	deleted  bool              // that record was a deletion, so readers need not wait
}

// Add notes an offset in a producer's transaction.
func (p *Pending) Add(producer int64, r record.Offset) {
	if p.groups == nil {
		p.groups, p.byProducer = map[string]map[partition][]pending{}, map[int64][]record.Offset{}
	}
	if p.groups[r.Group] == nil {
		p.groups[r.Group] = map[partition][]pending{}
	}
	offsets, key := p.groups[r.Group], partition{r.Topic, r.Partition}
	others := slices.DeleteFunc(offsets[key], func(o pending) bool { return o.producer == producer })
	if len(others) == len(offsets[key]) {
		p.byProducer[producer] = append(p.byProducer[producer], r)
	}
	offsets[key] = append(others, pending{producer: producer, value: r.Value})
}

// Overtake notes a commit or deletion outside any transaction.
func (p *Pending) Overtake(r record.Offset) {
	earlier := p.groups[r.Group][partition{r.Topic, r.Partition}]
	for i := range earlier {
		earlier[i].value, earlier[i].deleted = nil, earlier[i].deleted || r.Value == nil
	}
}

// End forgets a producer's offsets, and returns those that its commit brings into force.
func (p *Pending) End(producer int64, commit bool) (committed []record.Offset) {
	for _, r := range p.byProducer[producer] {
		offsets, key := p.groups[r.Group], partition{r.Topic, r.Partition}
		list := offsets[key]
		i := slices.IndexFunc(list, func(o pending) bool { return o.producer == producer })
		if r.Value = list[i].value; commit && r.Value != nil {
			committed = append(committed, r)
			for earlier := range list[:i] {
				list[earlier].value = nil
			}
		}
		if offsets[key] = slices.Delete(list, i, i+1); len(list) == 1 {
			delete(offsets, key)
		}
		if len(offsets) == 0 {
			delete(p.groups, r.Group)
		}
	}
	delete(p.byProducer, producer)
	return committed
}

// Has reports whether a transaction has an offset in a group's partition that has not been deleted.
func (p *Pending) Has(group, topic string, index int32) bool {
	return slices.ContainsFunc(p.groups[group][partition{topic, index}], func(o pending) bool { return !o.deleted })
}

// HasAny reports whether a transaction has any offset of a group.
func (p *Pending) HasAny(group string) bool { return len(p.groups[group]) > 0 }

// Select returns the offsets that match, of those that may yet come into force.
func (p *Pending) Select(matches func(record.Offset) bool) (selected []record.Offset) {
	for group, offsets := range p.groups {
		for key, list := range offsets {
			offset := record.Offset{Group: group, Topic: key.topic, Partition: key.index, Value: list[len(list)-1].value}
			if offset.Value != nil && matches(offset) {
				selected = append(selected, offset)
			}
		}
	}
	return selected
}
