package config

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// pairs returns the map that a text such as "a=1 b=2" spells.
func pairs(text string) map[string]string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return values
}

func named(entries []Entry, name string) Entry {
	if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == name }); i >= 0 {
		return entries[i]
	}
	return Entry{}
}

func TestEveryDefaultIsLegal(t *testing.T) {
	for _, setting := range slices.Concat(BrokerSettings().Sorted(), TopicSettings().Sorted()) {
		if setting.Default == nil {
			continue
		}
		if err := setting.Check(*setting.Default); err != nil {
			t.Errorf("%s=%s: %v", setting.Name, *setting.Default, err)
		}
	}
}

func TestStrongestLayerWinsAndTheRestAreSynonyms(t *testing.T) {
	view := View{Node: pairs("message.max.bytes=2"), Cluster: pairs("message.max.bytes=3"), Static: pairs("message.max.bytes=4")}
	overrides := pairs("max.message.bytes=1")
	want := []Synonym{
		{"max.message.bytes", "1", kmsg.ConfigSourceDynamicTopicConfig},
		{"message.max.bytes", "2", kmsg.ConfigSourceDynamicBrokerConfig},
		{"message.max.bytes", "3", kmsg.ConfigSourceDynamicDefaultBrokerConfig},
		{"message.max.bytes", "4", kmsg.ConfigSourceStaticBrokerConfig},
		{"message.max.bytes", "1048588", kmsg.ConfigSourceDefaultConfig},
	}
	for i, layer := range []map[string]string{overrides, view.Node, view.Cluster, view.Static, nil} {
		entry := named(view.DescribeTopic(overrides), "max.message.bytes")
		expect(t, "value", *entry.Value, want[i].Value)
		expect(t, "source", entry.Source, want[i].Source)
		expect(t, "synonyms", entry.Synonyms, want[i:])
		expect(t, "the broker's synonyms", named(view.DescribeBroker(), "message.max.bytes").Synonyms, want[max(i, 1):])
		clear(layer)
	}
}

func TestFinestUnitOfRetentionWins(t *testing.T) {
	for static, want := range map[string]int64{
		"":                       168 * hourMillis,
		"log.retention.hours=2":  2 * hourMillis,
		"log.retention.hours=-1": -1,
		"log.retention.hours=2 log.retention.minutes=3": 3 * minuteMillis,
		"log.retention.minutes=3 log.retention.ms=4":    4,
	} {
		expect(t, static, View{Static: pairs(static)}.Topic(nil).RetentionMillis, want)
	}
}

func TestValuesAreDescribedAsKafkaPrintsThem(t *testing.T) {
	for _, c := range [][3]string{
		{"preallocate", "TRUE", "true"},
		{"retention.ms", " +007 ", "7"},
		{"min.cleanable.dirty.ratio", "1", "1.0"},
		{"cleanup.policy", "compact , delete", "compact,delete"},
	} {
		expect(t, c[0], *named(View{}.DescribeTopic(map[string]string{c[0]: c[1]}), c[0]).Value, c[2])
	}
}

func TestHiddenSettingsShowOnlyWhenSet(t *testing.T) {
	const name = "advertised.port"
	expect(t, "shown unset", named(View{}.DescribeBroker(), name).Setting != nil, false)
	expect(t, "value", named(View{Static: pairs(name + "=1")}.DescribeBroker(), name).Value, new("1"))
}

func TestUnknownClusterSettingsAreSensitive(t *testing.T) {
	sensitive := map[string]bool{}
	for _, entry := range (View{Cluster: pairs("plugin.token=x num.io.threads=2")}).DescribeCluster() {
		sensitive[entry.Name] = entry.Sensitive()
	}
	expect(t, "sensitive", sensitive, map[string]bool{"plugin.token": true, "num.io.threads": false, "min.insync.replicas": false})
}

func TestTopicSettingsBecomeRules(t *testing.T) {
	topic := View{}.Topic(pairs("cleanup.policy=compact compression.type=lz4 message.timestamp.type=LogAppendTime flush.ms=0"))
	expect(t, "rules", topic.Rules, protocol.Rules{
		MaxBytes: 1048588, RequireKey: true, Recompress: true, Codec: protocol.CodecLZ4,
		LogAppendTime: true, MaxBeforeMillis: math.MaxInt64, MaxAfterMillis: hourMillis,
	})
	flags := func(t *Topic) []bool { return []bool{t.Compact, t.Delete, t.Fsync, t.Rules.Recompress} }
	expect(t, "compact, delete, fsync, recompress", flags(topic), []bool{true, false, true, true})
	expect(t, "the same by default", flags(View{}.Topic(nil)), []bool{false, true, false, false})
}

func TestOlderBrokerNamesYieldToNewer(t *testing.T) {
	for static, want := range map[string]int32{"": 1, "broker.id=-1": 1, "broker.id=0": 0, "broker.id=5 node.id=6": 6} {
		expect(t, static, View{Static: pairs(static)}.Broker().NodeID, want)
	}
	for static, want := range map[string]string{"": "kiesel-data", "log.dir=a": "a", "log.dir=a log.dirs=b": "b"} {
		expect(t, static, View{Static: pairs(static)}.Broker().LogDirs, []string{want})
	}
}

func TestNeverIsStillInTheFuture(t *testing.T) {
	expect(t, "never", Millis(int64(math.MaxInt64)), 100*365*24*time.Hour)
}

func TestOverridesAreChecked(t *testing.T) {
	check(t, CheckTopic(pairs("retention.ms=-1 cleanup.policy=compact,delete leader.replication.throttled.replicas=0:1,1:2")))
	for _, overrides := range []string{
		"retention.msec=1", "retention.ms=-2", "retention.ms=1h", "max.message.bytes=2147483648", "preallocate=yes",
		"cleanup.policy=compact,keep", "min.cleanable.dirty.ratio=NaN", "min.cleanable.dirty.ratio=1.1",
		"compression.gzip.level=0", "remote.storage.enable=TRUE", "min.compaction.lag.ms=2 max.compaction.lag.ms=1",
	} {
		t.Run(overrides, func(t *testing.T) { expectError(t, CheckTopic(pairs(overrides)), kerr.InvalidConfig) })
	}
	check(t, CheckDynamic(pairs("log.retention.ms=1 plugin.token=x")))
	for _, overrides := range []string{"node.id=2", "listeners=A://:1", "log.retention.ms=0", "min.insync.replicas=0"} {
		t.Run(overrides, func(t *testing.T) { expectError(t, CheckDynamic(pairs(overrides)), kerr.InvalidRequest) })
	}
}
