package config

import (
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Topic is the settings of one topic, resolved. Times that may be "never" stay
// in Kafka's milliseconds, because a time.Duration cannot hold its largest value.
type Topic struct {
	Rules                 protocol.Rules
	MinInsyncReplicas     int
	UncleanLeaderElection bool
	Fsync                 bool

	Delete          bool
	RetentionMillis int64 // negative for ever
	RetentionBytes  int64 // negative for no limit

	Compact                bool
	DeleteRetentionMillis  int64
	MinCompactionLagMillis int64
	MaxCompactionLagMillis int64
	MinCleanableRatio      float64
	SegmentBytes           int64
	SegmentMillis          int64
}

const minuteMillis, hourMillis = 60_000, 3_600_000

func from(name string) []unit { return []unit{{name, 1}} }

func topicMeanings() []meaning {
	return []meaning{
		{name: "cleanup.policy", inherits: from("log.cleanup.policy"), check: listOf(oneOf("compact", "delete")),
			doc: "`delete` drops old records, `compact` keeps the last record of each key; both may be given."},
		{name: "compression.type", inherits: from("compression.type"),
			check: oneOf("uncompressed", "zstd", "lz4", "snappy", "gzip", "producer"),
			doc:   "The codec of stored batches; `producer` keeps the one that they came in."},
		{name: "delete.retention.ms", inherits: from("log.cleaner.delete.retention.ms"), check: atLeast(0),
			doc: "How long a tombstone stays after compaction first passes it."},
		{name: "flush.messages", inherits: from("log.flush.interval.messages"), check: atLeast(1),
			doc: "1 syncs the disk before each acknowledgement. With any other value it is synced within a second."},
		{name: "flush.ms", inherits: []unit{{"log.flush.interval.ms", 1}, {"log.flush.scheduler.interval.ms", 1}},
			check: atLeast(0), doc: "0 syncs the disk before each acknowledgement, as `flush.messages=1` does."},
		{name: "max.compaction.lag.ms", inherits: from("log.cleaner.max.compaction.lag.ms"), check: atLeast(1),
			doc: "The age at which a record is compacted, whatever `min.cleanable.dirty.ratio` says, once a later batch has closed its segment."},
		{name: "max.message.bytes", inherits: from("message.max.bytes"), check: atLeast(0),
			doc: "The largest batch that is accepted, measured as sent."},
		{name: "message.timestamp.after.max.ms", inherits: from("log.message.timestamp.after.max.ms"), check: atLeast(0),
			doc: "How far a producer's timestamp may lie in the future."},
		{name: "message.timestamp.before.max.ms", inherits: from("log.message.timestamp.before.max.ms"), check: atLeast(0),
			doc: "How far a producer's timestamp may lie in the past."},
		{name: "message.timestamp.type", inherits: from("log.message.timestamp.type"),
			check: oneOf("CreateTime", "LogAppendTime"),
			doc:   "`CreateTime` keeps the producer's timestamps, `LogAppendTime` sets the broker's."},
		{name: "min.cleanable.dirty.ratio", inherits: from("log.cleaner.min.cleanable.ratio"), check: between(0, 1),
			doc: "The share of a partition that must be new before it is compacted again."},
		{name: "min.compaction.lag.ms", inherits: from("log.cleaner.min.compaction.lag.ms"), check: atLeast(0),
			doc: "The age below which a record is never compacted."},
		{name: "min.insync.replicas", inherits: from("min.insync.replicas"), check: atLeast(1),
			doc: "The in-sync replicas that `acks=all` needs, at most the topic's replicas."},
		{name: "retention.bytes", inherits: from("log.retention.bytes"),
			doc: "The size that a partition is cut back to; -1 for no limit."},
		{name: "retention.ms", check: atLeast(-1),
			inherits: []unit{{"log.retention.ms", 1}, {"log.retention.minutes", minuteMillis}, {"log.retention.hours", hourMillis}},
			doc:      "The age at which records are deleted; -1 for never."},
		{name: "segment.bytes", inherits: from("log.segment.bytes"), check: atLeast(14),
			doc: "There are no segments, but compaction spares what Kafka's active segment of this size would hold."},
		{name: "segment.ms", inherits: []unit{{"log.roll.ms", 1}, {"log.roll.hours", hourMillis}}, check: atLeast(1),
			doc: "The same as `segment.bytes`, by age."},
		{name: "unclean.leader.election.enable", inherits: from("unclean.leader.election.enable"),
			doc: "Lets a replica that lacks records lead when no complete one is left."},

		// These have no effect, but are checked and inherited as in Kafka.
		{name: "compression.gzip.level", inherits: from("compression.gzip.level"), check: gzipLevel},
		{name: "compression.lz4.level", inherits: from("compression.lz4.level"), check: between(1, 17)},
		{name: "compression.zstd.level", inherits: from("compression.zstd.level"), check: between(-131072, 22)},
		{name: "file.delete.delay.ms", inherits: from("log.segment.delete.delay.ms"), check: atLeast(0)},
		{name: "follower.replication.throttled.replicas", check: throttledReplicas},
		{name: "index.interval.bytes", inherits: from("log.index.interval.bytes"), check: atLeast(0)},
		{name: "leader.replication.throttled.replicas", check: throttledReplicas},
		{name: "local.retention.bytes", inherits: from("log.local.retention.bytes"), check: atLeast(-2)},
		{name: "local.retention.ms", inherits: from("log.local.retention.ms"), check: atLeast(-2)},
		{name: "max.decompressed.message.bytes", inherits: from("max.decompressed.message.bytes"), check: atLeast(1)},
		{name: "preallocate", inherits: from("log.preallocate")},
		{name: "remote.copy.lag.bytes", inherits: from("log.remote.copy.lag.bytes"), check: atLeast(-1)},
		{name: "remote.copy.lag.ms", inherits: from("log.remote.copy.lag.ms"), check: atLeast(-1)},
		{name: "remote.storage.enable", check: noTieredStorage},
		{name: "segment.index.bytes", inherits: from("log.index.size.max.bytes"), check: atLeast(4)},
		{name: "segment.jitter.ms", check: atLeast(0),
			inherits: []unit{{"log.roll.jitter.ms", 1}, {"log.roll.jitter.hours", hourMillis}}},
	}
}

// Topic resolves the settings of a topic that has the given overrides.
func (v View) Topic(overrides map[string]string) *Topic {
	get := reader(func(name string) Entry { return v.topicEntry(TopicSettings()[name], overrides) })
	policy := get.list("cleanup.policy")
	topic := &Topic{
		Rules: protocol.Rules{
			MaxBytes:        get.int("max.message.bytes"),
			RequireKey:      slices.Contains(policy, "compact"),
			LogAppendTime:   get.text("message.timestamp.type") == "LogAppendTime",
			MaxBeforeMillis: get.long("message.timestamp.before.max.ms"),
			MaxAfterMillis:  get.long("message.timestamp.after.max.ms"),
		},
		MinInsyncReplicas:     get.int("min.insync.replicas"),
		UncleanLeaderElection: get.bool("unclean.leader.election.enable"),
		Fsync:                 get.long("flush.messages") == 1 || get.long("flush.ms") == 0,

		Delete:          slices.Contains(policy, "delete"),
		RetentionMillis: get.long("retention.ms"),
		RetentionBytes:  get.long("retention.bytes"),

		Compact:                slices.Contains(policy, "compact"),
		DeleteRetentionMillis:  get.long("delete.retention.ms"),
		MinCompactionLagMillis: get.long("min.compaction.lag.ms"),
		MaxCompactionLagMillis: get.long("max.compaction.lag.ms"),
		MinCleanableRatio:      get.float("min.cleanable.dirty.ratio"),
		SegmentBytes:           get.long("segment.bytes"),
		SegmentMillis:          get.long("segment.ms"),
	}
	compression := get.text("compression.type")
	for codec := protocol.CodecNone; codec <= protocol.CodecZstd; codec++ {
		if codec.String() == compression {
			topic.Rules.Recompress, topic.Rules.Codec = true, codec
		}
	}
	return topic
}

// MinInsyncReplicas resolves that setting of a topic for a broker that started with static.
func (v View) MinInsyncReplicas(overrides map[string]string, static int) int {
	const name = "min.insync.replicas"
	v.Static = map[string]string{name: strconv.Itoa(static)}
	return reader(func(name string) Entry { return v.topicEntry(TopicSettings()[name], overrides) }).int(name)
}

// CheckTopic returns INVALID_CONFIG unless a topic may have these overrides.
func CheckTopic(overrides map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		setting, known := TopicSettings()[name]
		if !known {
			return protocol.Errorf(kerr.InvalidConfig, "Unknown topic config name: %s%s", name, TopicSettings().hint(name))
		}
		if err := setting.Check(overrides[name]); err != nil {
			return protocol.Errorf(kerr.InvalidConfig, "Invalid value %s for configuration %s: %v", overrides[name], name, err)
		}
	}
	if topic := (View{}).Topic(overrides); topic.MinCompactionLagMillis > topic.MaxCompactionLagMillis {
		return protocol.Errorf(kerr.InvalidConfig, "min.compaction.lag.ms may not be larger than max.compaction.lag.ms")
	}
	return nil
}
