package config

import (
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// View is the layers of broker settings that one broker sees. The first layer
// that has a value wins, and every value has passed [Setting.Check].
type View struct {
	Node    map[string]string // altered for this broker
	Cluster map[string]string // altered for all brokers
	Static  map[string]string // given at start
}

// Entry is the value of a setting, and where it comes from.
type Entry struct {
	*Setting
	Value  *string
	Source kmsg.ConfigSource

	// Synonyms is every value that could apply, the strongest first.
	Synonyms []Synonym
}

// Synonym is one candidate for the value of a setting.
type Synonym struct {
	Name   string
	Value  string
	Source kmsg.ConfigSource
}

func (v View) brokerEntry(setting *Setting) Entry {
	entry := Entry{Setting: setting, Value: setting.Default, Source: kmsg.ConfigSourceDefaultConfig}
	if entry.Synonyms = v.candidates(setting); len(entry.Synonyms) > 0 {
		entry.take(entry.Synonyms[0], 1)
	}
	return entry
}

func (v View) topicEntry(setting *Setting, overrides map[string]string) Entry {
	return v.inheritingEntry(setting, overrides, kmsg.ConfigSourceDynamicTopicConfig)
}

func (v View) inheritingEntry(setting *Setting, overrides map[string]string, source kmsg.ConfigSource) Entry {
	entry := Entry{Setting: setting, Value: setting.Default, Source: kmsg.ConfigSourceDefaultConfig}
	add := func(candidate Synonym, scale int64) {
		if len(entry.Synonyms) == 0 {
			entry.take(candidate, scale)
		}
		entry.Synonyms = append(entry.Synonyms, candidate)
	}
	if value, ok := overrides[setting.Name]; ok {
		add(Synonym{setting.Name, value, source}, 1)
	}
	for _, unit := range setting.inherits {
		for _, candidate := range v.candidates(BrokerSettings()[unit.name]) {
			add(candidate, unit.scale)
		}
	}
	return entry
}

func (v View) candidates(setting *Setting) []Synonym {
	var found []Synonym
	for _, layer := range []struct {
		values map[string]string
		source kmsg.ConfigSource
	}{
		{v.Node, kmsg.ConfigSourceDynamicBrokerConfig},
		{v.Cluster, kmsg.ConfigSourceDynamicDefaultBrokerConfig},
		{v.Static, kmsg.ConfigSourceStaticBrokerConfig},
	} {
		if value, ok := layer.values[setting.Name]; ok {
			found = append(found, Synonym{setting.Name, value, layer.source})
		}
	}
	if setting.Default != nil {
		found = append(found, Synonym{setting.Name, *setting.Default, kmsg.ConfigSourceDefaultConfig})
	}
	return found
}

func (e *Entry) take(candidate Synonym, scale int64) {
	value, _ := e.canonical(candidate.Value)
	if scale != 1 {
		n, _ := strconv.ParseInt(value, 10, 64)
		value = strconv.FormatInt(max(n*scale, -1), 10)
	}
	e.Value, e.Source = &value, candidate.Source
}

// reader gives typed access to resolved settings. Their values were checked on the way in.
type reader func(name string) Entry

func (v View) brokerReader() reader {
	return func(name string) Entry { return v.brokerEntry(BrokerSettings()[name]) }
}

func (r reader) isSet(name string) bool { return r(name).Source != kmsg.ConfigSourceDefaultConfig }

// firstSet returns the first of the names that has been set, or else the last.
func (r reader) firstSet(names ...string) string {
	for _, name := range names {
		if r.isSet(name) && r.text(name) != "-1" {
			return name
		}
	}
	return names[len(names)-1]
}

func (r reader) text(name string) string {
	if value := r(name).Value; value != nil {
		return *value
	}
	return ""
}

func (r reader) long(name string) int64 {
	n, _ := strconv.ParseInt(r.text(name), 10, 64)
	return n
}

func (r reader) float(name string) float64 {
	n, _ := strconv.ParseFloat(r.text(name), 64)
	return n
}

func (r reader) int(name string) int              { return int(r.long(name)) }
func (r reader) bool(name string) bool            { return r.text(name) == "true" }
func (r reader) list(name string) []string        { return SplitList(r.text(name)) }
func (r reader) millis(name string) time.Duration { return Millis(r.long(name)) }

// Millis converts Kafka's milliseconds. Its "never" becomes a century, which can still be added to a time.
func Millis[N int32 | int64](n N) time.Duration {
	const century = 100 * 365 * 24 * hourMillis
	return time.Duration(min(max(int64(n), -century), century)) * time.Millisecond
}
