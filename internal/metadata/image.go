// Package metadata is what the cluster knows: brokers, topics, leaders and configs.
// It changes only by replaying records that the controller has committed.
package metadata

import (
	"cmp"
	"iter"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/btree"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/protocol"
)

// AllBrokers stands for a node id in the configs that every broker shares.
const AllBrokers = -1

// Image is the metadata at one point of its log. It never changes, nor does
// anything that it hands out, so it is read without locks. The zero value is empty.
type Image struct {
	Index          uint64 // of the last entry that it reflects
	ClusterID      string
	NextProducerID int64

	members       map[int32]*Member
	brokers       map[int32]*Broker
	brokerConfigs map[int32]map[string]string
	groupConfigs  map[string]map[string]string
	byName        btree.Map[string, *Topic]
	byID          btree.Map[string, *Topic]
	byMetricName  btree.Map[string, string]
	partitions    int
	deleted       []protocol.ID // the oldest first
}

// Broker is one run of a broker, as it registered.
type Broker struct {
	ID          int32       `json:"id"`
	Epoch       int64       `json:"epoch"` // rises with each registration
	Incarnation protocol.ID `json:"incarnation"`
	Disk        uint64      `json:"disk,string,omitempty"` // the raft id of its data folder
	MinInsync   int         `json:"min_insync,omitempty"`  // the min.insync.replicas that it started with
	Rack        string      `json:"rack,omitempty"`
	Endpoints   []Endpoint  `json:"endpoints"`

	// Fenced is set until the broker has caught up, and once it has gone silent.
	Fenced bool `json:"fenced,omitempty"`
}

// Endpoint is the address that the clients of one listener are told.
type Endpoint struct {
	Listener   string `json:"listener"`
	Host       string `json:"host"` // empty for the address on which the client arrived
	Port       int32  `json:"port"`
	ForBrokers bool   `json:"for_brokers,omitempty"` // where followers connect
}

// Endpoint returns the broker's address for the named listener.
func (b *Broker) Endpoint(listener string) (Endpoint, bool) {
	i := slices.IndexFunc(b.Endpoints, func(e Endpoint) bool { return e.Listener == listener })
	if i < 0 {
		return Endpoint{}, false
	}
	return b.Endpoints[i], true
}

// Broker returns the registration of a broker, or nil.
func (m *Image) Broker(id int32) *Broker { return m.brokers[id] }

// Brokers returns the registered brokers in the order of their ids.
func (m *Image) Brokers() []*Broker {
	return slices.SortedFunc(maps.Values(m.brokers), func(a, b *Broker) int { return cmp.Compare(a.ID, b.ID) })
}

// IsLive reports whether a broker is registered and not fenced.
func (m *Image) IsLive(id int32) bool {
	broker := m.brokers[id]
	return broker != nil && !broker.Fenced
}

// Host returns where others reach an endpoint of a broker: for one that names no host, where they reach the node.
func (m *Image) Host(broker int32, endpoint Endpoint) string {
	if member := m.members[broker]; endpoint.Host == "" && member != nil {
		endpoint.Host, _, _ = net.SplitHostPort(member.Address)
	}
	return endpoint.Host
}

// BrokerAddress returns the host:port on which a broker serves other brokers, or "".
func (m *Image) BrokerAddress(id int32) string {
	if broker := m.brokers[id]; broker != nil {
		for _, endpoint := range broker.Endpoints {
			if endpoint.ForBrokers {
				return net.JoinHostPort(m.Host(id, endpoint), strconv.Itoa(int(endpoint.Port)))
			}
		}
	}
	return ""
}

// Topic returns the topic of that name, or nil.
func (m *Image) Topic(name string) *Topic {
	topic, _ := m.byName.Get(name)
	return topic
}

// TopicByID returns the topic with that id, or nil.
func (m *Image) TopicByID(id protocol.ID) *Topic {
	topic, _ := m.byID.Get(string(id[:]))
	return topic
}

// Lookalike returns the topic whose name equals name once '.' and '_' count as the same, or "".
// Kafka allows only one of them, because their metrics would share a name.
func (m *Image) Lookalike(name string) string {
	found, _ := m.byMetricName.Get(metricName(name))
	return found
}

func metricName(topic string) string { return strings.ReplaceAll(topic, ".", "_") }

// Topics yields the topics in the order of their names.
func (m *Image) Topics() iter.Seq[*Topic] { return m.TopicsFrom("") }

// TopicsFrom is [Image.Topics] from the given name on.
func (m *Image) TopicsFrom(name string) iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		m.byName.Ascend(name, func(_ string, topic *Topic) bool { return yield(topic) })
	}
}

// PartitionCount returns the number of partitions of all topics.
func (m *Image) PartitionCount() int { return m.partitions }

// WasDeleted reports whether id is one of the topics that were deleted last. A
// broker that was away deletes records on this word, never because a topic is absent.
func (m *Image) WasDeleted(id protocol.ID) bool { return slices.Contains(m.deleted, id) }

// BrokerConfig returns the settings that were altered for a node id, or for [AllBrokers].
func (m *Image) BrokerConfig(node int32) map[string]string { return m.brokerConfigs[node] }

// GroupConfig returns the settings that were altered for a group.
func (m *Image) GroupConfig(group string) map[string]string { return m.groupConfigs[group] }

// ConfiguredGroups returns the groups that have altered settings, in order.
func (m *Image) ConfiguredGroups() []string { return slices.Sorted(maps.Keys(m.groupConfigs)) }

// View returns the settings that a broker sees, given those that it started with.
func (m *Image) View(node int32, static map[string]string) config.View {
	return config.View{Node: m.brokerConfigs[node], Cluster: m.brokerConfigs[AllBrokers], Static: static}
}
