package consumer

import (
	"bytes"
	"encoding/binary"
	"hash/fnv"
	"maps"
	"regexp"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kiesel-mq/kiesel/group/internal/record"
	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// interest is the topics that a subscription asks for. Members that ask for the same
// share one, so that a group resolves it once, however large it is.
type interest struct {
	key     string
	names   []string       // in order
	pattern *regexp.Regexp // or nil
	members int

	resolvedAt uint64 // the index of the image from which topics came
	topics     []*metadata.Topic
}

// interestOf returns the group's interest for a subscription, or else one that it does not hold.
func (g *Group) interestOf(s record.Subscription) *interest {
	key := kbin.AppendCompactString(nil, s.Regex)
	for _, name := range s.Topics {
		key = kbin.AppendCompactString(key, name)
	}
	if known := g.interests[string(key)]; known != nil {
		return known
	}
	wanted := &interest{key: string(key), names: s.Topics}
	if pattern, err := regexp.Compile(s.Regex); err == nil && s.Regex != "" {
		pattern.Longest()
		wanted.pattern = pattern
	}
	return wanted
}

func (in *interest) includes(topic string) bool {
	if _, named := slices.BinarySearch(in.names, topic); named || in.pattern == nil {
		return named
	}
	match := in.pattern.FindStringIndex(topic)
	return match != nil && match[1]-match[0] == len(topic)
}

// resolve returns those of its topics that exist.
func (in *interest) resolve(image *metadata.Image) []*metadata.Topic {
	if in.resolvedAt == image.Index {
		return in.topics
	}
	in.resolvedAt, in.topics = image.Index, nil
	if in.pattern != nil {
		for topic := range image.Topics() {
			if in.includes(topic.Name) {
				in.topics = append(in.topics, topic)
			}
		}
		return in.topics
	}
	for _, name := range in.names {
		if topic := image.Topic(name); topic != nil {
			in.topics = append(in.topics, topic)
		}
	}
	return in.topics
}

// roster is the members as they will be once a step's records are replayed, and what they subscribe to.
type roster struct {
	image   *metadata.Image
	members []*member
	topics  []*metadata.Topic // in the order of their ids
}

// rosterWith returns the roster without some members, and with another unless that is nil.
func (g *Group) rosterWith(image *metadata.Image, added *member, removed ...*member) roster {
	r := roster{image: image, members: make([]*member, 0, len(g.members)+1)}
	for _, m := range g.members {
		if !slices.Contains(removed, m) {
			r.members = append(r.members, m)
		}
	}
	if added != nil {
		r.members = append(r.members, added)
	}
	seen, topics := map[*interest]bool{}, map[*metadata.Topic]bool{}
	for _, m := range r.members {
		if !seen[m.interest] {
			seen[m.interest] = true
			for _, topic := range m.interest.resolve(image) {
				topics[topic] = true
			}
		}
	}
	r.topics = slices.SortedFunc(maps.Keys(topics), func(a, b *metadata.Topic) int { return bytes.Compare(a.ID[:], b.ID[:]) })
	return r
}

// hash changes when a subscribed topic is created, grown or deleted.
func (r roster) hash() int64 {
	if len(r.topics) == 0 {
		return 0
	}
	sum := fnv.New64a()
	var entry []byte
	for _, topic := range r.topics {
		entry = binary.BigEndian.AppendUint32(append(entry[:0], topic.ID[:]...), uint32(len(topic.Partitions)))
		sum.Write(entry)
	}
	return int64(sum.Sum64())
}
