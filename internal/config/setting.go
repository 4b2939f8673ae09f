// Package config knows Kafka's broker, topic and group settings: which exist, what
// values they take, where a value comes from, and what it means to Kiesel.
package config

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Setting is the definition of one broker, topic or group setting.
type Setting struct {
	Name    string
	Type    kmsg.ConfigType
	Default *string
	Dynamic bool // can be altered while the broker runs
	Hidden  bool // described only when it is set

	// Doc says what the setting does here. It is empty if it has no effect.
	Doc string

	check func(string) error

	// A topic or group setting without a value takes that of the first of these broker settings that has one.
	inherits []unit

	units     []unit // the broker settings that say the same as this one, itself included
	startOnly bool   // dynamic in Kafka, but read here only at the start
}

// unit is a broker setting, and what to multiply it by to get its topic setting's unit.
type unit struct {
	name  string
	scale int64
}

// Sensitive reports whether the value must never be shown.
func (s *Setting) Sensitive() bool { return s.Type == kmsg.ConfigTypePassword }

// alterable reports whether a running broker takes a new value.
func (s *Setting) alterable() bool { return s.Dynamic && !s.startOnly }

// Documentation returns what a user is told about the setting.
func (s *Setting) Documentation() string { return cmp.Or(s.Doc, "Accepted, and has no effect.") }

// Table holds the settings of one scope by name. It is shared and read-only.
type Table map[string]*Setting

// Sorted returns the settings in the order of their names.
func (t Table) Sorted() []*Setting {
	return slices.SortedFunc(maps.Values(t), func(a, b *Setting) int { return strings.Compare(a.Name, b.Name) })
}

// BrokerSettings returns every broker setting.
func BrokerSettings() Table { return tables()["broker"] }

// TopicSettings returns every topic setting.
func TopicSettings() Table { return tables()["topic"] }

// GroupSettings returns every setting that a group can have.
func GroupSettings() Table { return tables()["group"] }

//go:embed kafka_settings.txt
var kafkaSettings string

var tables = sync.OnceValue(func() map[string]Table {
	scopes := map[string]Table{"broker": {}, "topic": {}, "group": {}}
	for line := range strings.Lines(kafkaSettings) {
		if !strings.HasPrefix(line, "#") {
			scope, setting := parseSetting(strings.TrimRight(line, "\r\n"))
			scopes[scope][setting.Name] = setting
		}
	}
	for _, m := range slices.Concat(brokerMeanings(), clusterMeanings(), transactionMeanings(), consumerGroupMeanings()) {
		m.applyTo(scopes["broker"][m.name])
	}
	for scope, meanings := range map[string][]meaning{"topic": topicMeanings(), "group": groupMeanings()} {
		for _, m := range meanings {
			m.applyTo(scopes[scope][m.name])
			m.passTo(scopes["broker"], scope)
		}
	}
	return scopes
})

func parseSetting(line string) (scope string, setting *Setting) {
	definition, value, hasDefault := strings.Cut(line, " =")
	fields := strings.Fields(definition)
	setting = &Setting{Name: fields[1], Dynamic: fields[3] == "dynamic", Hidden: fields[3] == "hidden"}
	setting.Type, _ = kmsg.ParseConfigType(fields[2])
	if hasDefault {
		setting.Default = &value
	}
	return fields[0], setting
}

// meaning is what Kiesel adds to Kafka's definition of a setting.
type meaning struct {
	name       string
	doc        string
	check      func(string) error
	ourDefault string
	startOnly  bool
	inherits   []unit
}

func (m meaning) applyTo(setting *Setting) {
	setting.Doc, setting.check, setting.inherits, setting.startOnly = m.doc, m.check, m.inherits, m.startOnly
	if m.ourDefault != "" {
		setting.Default = &m.ourDefault
	}
}

// passTo gives the broker settings behind a topic's or a group's setting its check and its meaning.
func (m meaning) passTo(broker Table, scope string) {
	for _, unit := range m.inherits {
		setting := broker[unit.name]
		setting.units = m.inherits
		if setting.check == nil {
			setting.check = m.check
		}
		if m.doc != "" && setting.Doc == "" {
			setting.Doc = "The default for the " + scope + " setting `" + m.name + "`."
		}
	}
}
