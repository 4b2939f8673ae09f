package config

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// DescribeBroker returns the broker's settings in the order of their names.
func (v View) DescribeBroker() []Entry {
	id := strconv.Itoa(int(v.Broker().NodeID))
	v = v.asDescribed()
	v.Static = with(with(v.Static, "node.id", id), "broker.id", id)
	return describe(BrokerSettings(), func(s *Setting) Entry { return v.brokerEntry(s).withSynonyms(v.synonyms(s.Name)) })
}

// DescribeCluster returns the settings that were altered for all brokers.
func (v View) DescribeCluster() []Entry {
	v = View{Cluster: v.asDescribed().Cluster}
	var entries []Entry
	for _, name := range slices.Sorted(maps.Keys(v.Cluster)) {
		entry := v.brokerEntry(brokerSetting(name))
		entries = append(entries, entry.withSynonyms(entry.Synonyms[:1]))
	}
	return entries
}

// DescribeTopic returns the settings of a topic that has the given overrides.
func (v View) DescribeTopic(overrides map[string]string) []Entry {
	v = v.asDescribed()
	return describe(TopicSettings(), func(s *Setting) Entry {
		entry := v.topicEntry(s, overrides)
		var synonyms []Synonym
		if entry.Source == kmsg.ConfigSourceDynamicTopicConfig {
			synonyms = append(synonyms, Synonym{s.Name, *entry.Value, entry.Source})
		}
		if len(s.inherits) > 0 {
			synonyms = append(synonyms, v.synonyms(s.inherits[0].name)...)
		}
		return entry.withSynonyms(synonyms)
	})
}

func describe(table Table, resolve func(*Setting) Entry) []Entry {
	entries := make([]Entry, 0, len(table))
	for _, setting := range table.Sorted() {
		if entry := resolve(setting); !setting.Hidden || entry.Source != kmsg.ConfigSourceDefaultConfig {
			entries = append(entries, entry)
		}
	}
	return entries
}

// asDescribed shows min.insync.replicas as altered for all brokers. Kafka does that to every
// cluster with eligible leader replicas, so its tools print the setting for every topic.
func (v View) asDescribed() View {
	const name = "min.insync.replicas"
	v.Cluster = with(v.Cluster, name, View{Cluster: v.Cluster, Static: v.Static}.brokerReader().text(name))
	return v
}

func with(values map[string]string, name, value string) map[string]string {
	values = maps.Collect(maps.All(values))
	values[name] = value
	return values
}

// brokerSetting takes a name that it does not know for a plug-in's, whose value may be a secret.
func brokerSetting(name string) *Setting {
	if setting, known := BrokerSettings()[name]; known {
		return setting
	}
	return &Setting{Name: name, Type: kmsg.ConfigTypePassword}
}

// synonyms lists the candidates for a broker setting as Kafka does: those in all of its units,
// layer by layer, from the first that bears its own name. So a retention.ms that comes from
// log.retention.hours has none, and is described as a default.
func (v View) synonyms(name string) []Synonym {
	units := BrokerSettings()[name].units
	if units == nil {
		units = from(name)
	}
	var all []Synonym
	for _, unit := range units {
		all = append(all, v.candidates(BrokerSettings()[unit.name])...)
	}
	// Kafka numbers the sources from the strongest to the weakest.
	slices.SortStableFunc(all, func(a, b Synonym) int { return cmp.Compare(a.Source, b.Source) })
	if first := slices.IndexFunc(all, func(s Synonym) bool { return s.Name == name }); first >= 0 {
		return all[first:]
	}
	return nil
}

func (e Entry) withSynonyms(synonyms []Synonym) Entry {
	e.Synonyms, e.Source = synonyms, kmsg.ConfigSourceDefaultConfig
	if len(synonyms) > 0 {
		e.Source = synonyms[0].Source
	}
	return e
}
