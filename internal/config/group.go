package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	groupSessionTimeout    = "consumer.session.timeout.ms"
	groupHeartbeatInterval = "consumer.heartbeat.interval.ms"
)

// ConsumerGroups is the settings of the groups that speak the consumer protocol.
type ConsumerGroups struct {
	SessionTimeout    time.Duration
	HeartbeatInterval time.Duration
	MaxSize           int
	Assignors         []string // the default first
}

func consumerGroupMeanings() []meaning {
	return []meaning{
		{name: "group.consumer.assignors", check: assignors,
			doc: "The assignors that members of the consumer protocol may ask for. The first is the default."},
		{name: "group.consumer.max.size", check: atLeast(1), doc: "The most members of a group of the consumer protocol."},
		{name: "group.consumer.min.session.timeout.ms", check: atLeast(1), doc: "The lowest `" + groupSessionTimeout + "` of a group."},
		{name: "group.consumer.max.session.timeout.ms", check: atLeast(1), doc: "The highest `" + groupSessionTimeout + "` of a group."},
		{name: "group.consumer.min.heartbeat.interval.ms", check: atLeast(1), doc: "The lowest `" + groupHeartbeatInterval + "` of a group."},
		{name: "group.consumer.max.heartbeat.interval.ms", check: atLeast(1), doc: "The highest `" + groupHeartbeatInterval + "` of a group."},
		{name: "group.consumer.migration.policy", ourDefault: "disabled"},
	}
}

func groupMeanings() []meaning {
	meanings := []meaning{
		{name: groupSessionTimeout, inherits: from("group." + groupSessionTimeout), check: atLeast(1),
			doc: "How long a member of the consumer protocol may be silent."},
		{name: groupHeartbeatInterval, inherits: from("group." + groupHeartbeatInterval), check: atLeast(1),
			doc: "How often such a member sends a heartbeat once its group is quiet. After a change it is told to send them sooner."},
		{name: "streams.assignor.name", inherits: from("group.streams.assignors")},
	}
	for _, name := range []string{
		"consumer.assignment.interval.ms", "share.assignment.interval.ms", "share.delivery.count.limit",
		"share.heartbeat.interval.ms", "share.partition.max.record.locks", "share.record.lock.duration.ms",
		"share.session.timeout.ms", "streams.assignment.interval.ms", "streams.heartbeat.interval.ms",
		"streams.initial.rebalance.delay.ms", "streams.num.standby.replicas", "streams.rack.aware.assignment.tags",
		"streams.session.timeout.ms",
	} {
		meanings = append(meanings, meaning{name: name, inherits: from("group." + name)})
	}
	return meanings
}

func assignors(value string) error {
	names := assignorNames(value)
	if len(names) == 0 {
		return errors.New("it must name an assignor")
	}
	return listOf(oneOf("uniform", "range"))(strings.Join(names, ","))
}

// assignorNames also takes Kafka's two assignors by their classes, as older settings name them.
func assignorNames(value string) []string {
	const java = "org.apache.kafka.coordinator.group.assignor."
	return SplitList(strings.NewReplacer(java+"UniformAssignor", "uniform", java+"RangeAssignor", "range").Replace(value))
}

func (r reader) consumerGroups() ConsumerGroups {
	return ConsumerGroups{
		SessionTimeout:    r.millis("group." + groupSessionTimeout),
		HeartbeatInterval: r.millis("group." + groupHeartbeatInterval),
		MaxSize:           r.int("group.consumer.max.size"),
		Assignors:         assignorNames(r.text("group.consumer.assignors")),
	}
}

// With returns the settings of a group that has the given overrides.
func (c ConsumerGroups) With(overrides map[string]string) ConsumerGroups {
	override := func(name string, setting *time.Duration) {
		if value, set := overrides[name]; set {
			n, _ := strconv.ParseInt(strings.TrimSpace(value), 10, 64)
			*setting = Millis(n)
		}
	}
	override(groupSessionTimeout, &c.SessionTimeout)
	override(groupHeartbeatInterval, &c.HeartbeatInterval)
	return c
}

// CheckGroup returns INVALID_CONFIG unless a group may have these overrides.
func (v View) CheckGroup(overrides map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		setting, known := GroupSettings()[name]
		if !known {
			return protocol.Errorf(kerr.InvalidConfig, "groups have no setting %q%s", name, GroupSettings().hint(name))
		}
		err := setting.Check(overrides[name])
		if err == nil {
			err = v.checkGroupBounds(name, strings.TrimSpace(overrides[name]))
		}
		if err != nil {
			return protocol.Errorf(kerr.InvalidConfig, "%s cannot be %q: %v", name, overrides[name], err)
		}
	}
	if c := v.brokerReader().consumerGroups().With(overrides); len(overrides) > 0 && c.SessionTimeout <= c.HeartbeatInterval {
		return protocol.Errorf(kerr.InvalidConfig, "%s must be longer than %s", groupSessionTimeout, groupHeartbeatInterval)
	}
	return nil
}

// checkGroupBounds holds a setting such as consumer.x to group.consumer.min.x and group.consumer.max.x, if those exist.
func (v View) checkGroupBounds(name, value string) error {
	kind, rest, _ := strings.Cut(name, ".")
	lowest, highest := "group."+kind+".min."+rest, "group."+kind+".max."+rest
	if BrokerSettings()[lowest] == nil || BrokerSettings()[highest] == nil {
		return nil
	}
	get := v.brokerReader()
	if err := between(get.float(lowest), get.float(highest))(value); err != nil {
		return fmt.Errorf("%w, as %s and %s say", err, lowest, highest)
	}
	return nil
}

// DescribeGroup returns the settings of a group that has the given overrides.
func (v View) DescribeGroup(overrides map[string]string) []Entry {
	return describe(GroupSettings(), func(s *Setting) Entry {
		entry := v.inheritingEntry(s, overrides, kmsg.ConfigSourceGroupConfig)
		if len(s.inherits) == 0 {
			entry.Synonyms = append(entry.Synonyms, Synonym{s.Name, *s.Default, kmsg.ConfigSourceDefaultConfig})
		}
		return entry
	})
}
