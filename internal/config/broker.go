package config

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/protocol"
)

// Broker is the settings of one broker, resolved.
type Broker struct {
	ClusterID string // empty unless the user chose one
	NodeID    int32
	Rack      string
	LogDirs   []string

	MaxRequestBytes   int
	ConnectionMaxIdle time.Duration
	FetchMaxBytes     int
	FetchSessionSlots int
	MaxPartitionsPage int

	AutoCreateTopics  bool
	DeleteTopics      bool
	DefaultPartitions int32
	DefaultReplicas   int16

	RetentionCheckInterval time.Duration
	CleanerEnabled         bool
	CleanerBackoff         time.Duration
	CleanerBufferBytes     int64
	ProducerExpiry         time.Duration

	MinInsyncReplicas int

	Cluster      Cluster
	Groups       Groups
	OffsetsTopic InternalTopic
	Transactions Transactions
}

// Groups is the settings of the group coordinator.
type Groups struct {
	InitialRebalanceDelay time.Duration
	MinSessionTimeout     time.Duration
	MaxSessionTimeout     time.Duration
	MaxSize               int
	Consumer              ConsumerGroups

	OffsetMetadataMaxBytes int
	OffsetsRetention       time.Duration
	OffsetsCheckInterval   time.Duration
	CommitTimeout          time.Duration
}

// InternalTopic is how a coordinator's topic is created.
type InternalTopic struct {
	Partitions   int32
	Replicas     int16
	SegmentBytes int64

	// FitReplicas lowers Replicas to the number of brokers. It holds unless the user chose a number.
	FitReplicas bool
}

func brokerMeanings() []meaning {
	return []meaning{
		{name: "node.id", ourDefault: "1", check: atLeast(0), doc: "The broker's id. A data folder keeps the one that it began with."},
		{name: "cluster.id", doc: "The id that a new cluster takes, as `CLUSTER_ID` in Kafka's images. A data folder of another cluster is refused."},
		{name: "broker.id", check: atLeast(-1), doc: "The older name of `node.id`."},
		{name: "broker.rack", doc: "The broker's rack. The replicas of a partition are spread over racks."},
		{name: "log.dirs", check: oneFolder, doc: "The data folder, as `--data-dir`. Only one may be given."},
		{name: "log.dir", ourDefault: "kiesel-data", check: oneFolder, doc: "The data folder, if `log.dirs` is not set."},

		{name: "listeners", ourDefault: "PLAINTEXT://127.0.0.1:9092", check: listOf(checkEndpoint), startOnly: true,
			doc: "The addresses to listen on, each as `NAME://host:port`."},
		{name: "advertised.listeners", check: listOf(checkEndpoint),
			doc: "The address that each listener's clients are told. Without one, the address on which they arrived."},
		{name: "listener.security.protocol.map", check: listOf(checkProtocolMapping), startOnly: true,
			doc: "The security protocol of each listener name."},
		{name: "controller.listener.names", doc: "The listeners that are for other controllers, not for clients."},
		{name: "socket.request.max.bytes", check: atLeast(1), doc: "The largest request. Any but a Produce is also held to 16 MiB."},
		{name: "connections.max.idle.ms", doc: "How long a connection may be silent before it is closed."},
		{name: "fetch.max.bytes", check: atLeast(1024), doc: "The most record bytes in one Fetch reply."},
		{name: "max.incremental.fetch.session.cache.slots", check: atLeast(0), doc: "The most fetch sessions."},
		{name: "max.request.partition.size.limit", check: atLeast(1), doc: "The most partitions in one DescribeTopicPartitions reply."},

		{name: "authorizer.class.name", check: noAuthorizer, doc: "Must be empty: there is no access control, and it is never silently left out."},

		{name: "auto.create.topics.enable", doc: "Creates a topic when a client first asks for it."},
		{name: "delete.topic.enable", doc: "Lets clients delete topics."},
		{name: "num.partitions", check: atLeast(1), doc: "The partitions of a topic whose creator names no number."},
		{name: "default.replication.factor", check: between(1, 32767), doc: "The replicas of a topic whose creator names no number."},

		{name: "log.retention.check.interval.ms", check: atLeast(1), doc: "How often retention runs."},
		{name: "log.retention.ms", check: foreverOrPositive},
		{name: "log.retention.minutes", check: foreverOrPositive},
		{name: "log.retention.hours", check: foreverOrPositive},
		{name: "log.cleaner.enable", doc: "Runs compaction."},
		{name: "log.cleaner.backoff.ms", check: atLeast(0), doc: "How often compaction looks for work."},
		{name: "log.cleaner.dedupe.buffer.size", check: atLeast(1024), doc: "The most memory for the keys of one compaction pass."},
		{name: "producer.id.expiration.ms", check: atLeast(1), doc: "How long a partition remembers a silent idempotent producer."},

		{name: "group.initial.rebalance.delay.ms", ourDefault: "0", check: atLeast(0),
			doc: "How long an empty group waits for more members before its first rebalance."},
		{name: "group.min.session.timeout.ms", doc: "The shortest session timeout that a member may ask for."},
		{name: "group.max.session.timeout.ms", doc: "The longest session timeout that a member may ask for."},
		{name: "group.max.size", check: atLeast(1), doc: "The most members of a classic group."},
		{name: "offset.metadata.max.bytes", doc: "The longest metadata of a committed offset."},
		{name: "offsets.retention.minutes", check: atLeast(1), doc: "How long the offsets of an empty group are kept."},
		{name: "offsets.retention.check.interval.ms", check: atLeast(1), doc: "How often expired offsets are removed."},
		{name: "offsets.commit.timeout.ms", check: atLeast(1), doc: "How long a commit waits for its replicas."},
		{name: "offsets.topic.num.partitions", check: atLeast(1), doc: "The partitions of `__consumer_offsets`, when it is created."},
		{name: "offsets.topic.replication.factor", check: atLeast(1),
			doc: "The replicas of `__consumer_offsets`. The default is lowered to the number of brokers."},
		{name: "offsets.topic.segment.bytes", check: atLeast(14), doc: "The `segment.bytes` of `__consumer_offsets`."},
	}
}

func noAuthorizer(value string) error {
	if value != "" {
		return errors.New("this broker has no authorizer")
	}
	return nil
}

func oneFolder(value string) error {
	if len(SplitList(value)) != 1 {
		return errors.New("it must name exactly one folder")
	}
	return nil
}

func foreverOrPositive(value string) error {
	if value == "0" {
		return errors.New("it must be -1 for no limit, or at least 1")
	}
	return nil
}

// Broker resolves the broker's settings.
func (v View) Broker() *Broker {
	get := v.brokerReader()
	node := int32(get.int(get.firstSet("node.id", "broker.id", "node.id")))
	return &Broker{
		ClusterID: get.text("cluster.id"),
		NodeID:    node,
		Rack:      get.text("broker.rack"),
		LogDirs:   get.list(get.firstSet("log.dirs", "log.dir")),

		MaxRequestBytes:   get.int("socket.request.max.bytes"),
		ConnectionMaxIdle: get.millis("connections.max.idle.ms"),
		FetchMaxBytes:     get.int("fetch.max.bytes"),
		FetchSessionSlots: get.int("max.incremental.fetch.session.cache.slots"),
		MaxPartitionsPage: get.int("max.request.partition.size.limit"),

		AutoCreateTopics:  get.bool("auto.create.topics.enable"),
		DeleteTopics:      get.bool("delete.topic.enable"),
		DefaultPartitions: int32(get.int("num.partitions")),
		DefaultReplicas:   int16(get.int("default.replication.factor")),

		RetentionCheckInterval: get.millis("log.retention.check.interval.ms"),
		CleanerEnabled:         get.bool("log.cleaner.enable"),
		CleanerBackoff:         get.millis("log.cleaner.backoff.ms"),
		CleanerBufferBytes:     get.long("log.cleaner.dedupe.buffer.size"),
		ProducerExpiry:         get.millis("producer.id.expiration.ms"),

		MinInsyncReplicas: get.int("min.insync.replicas"),

		Cluster:      get.cluster(node),
		Transactions: get.transactions(),
		Groups: Groups{
			InitialRebalanceDelay:  get.millis("group.initial.rebalance.delay.ms"),
			MinSessionTimeout:      get.millis("group.min.session.timeout.ms"),
			MaxSessionTimeout:      get.millis("group.max.session.timeout.ms"),
			MaxSize:                get.int("group.max.size"),
			Consumer:               get.consumerGroups(),
			OffsetMetadataMaxBytes: get.int("offset.metadata.max.bytes"),
			OffsetsRetention:       Millis(get.long("offsets.retention.minutes") * minuteMillis),
			OffsetsCheckInterval:   get.millis("offsets.retention.check.interval.ms"),
			CommitTimeout:          get.millis("offsets.commit.timeout.ms"),
		},
		OffsetsTopic: InternalTopic{
			Partitions:   int32(get.int("offsets.topic.num.partitions")),
			Replicas:     int16(get.int("offsets.topic.replication.factor")),
			SegmentBytes: get.long("offsets.topic.segment.bytes"),
			FitReplicas:  !get.isSet("offsets.topic.replication.factor"),
		},
	}
}

// CheckDynamic returns INVALID_REQUEST unless running brokers may be given these settings.
// As in Kafka, an unknown name passes: it may belong to a plug-in.
func CheckDynamic(overrides map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(overrides)) {
		setting, known := BrokerSettings()[name]
		if !known {
			continue
		}
		if !setting.alterable() {
			return protocol.Errorf(kerr.InvalidRequest, "%s cannot be altered while the broker runs", name)
		}
		if err := setting.Check(overrides[name]); err != nil {
			return protocol.Errorf(kerr.InvalidRequest, "%s cannot be %s: %v", name, setting.quote(overrides[name]), err)
		}
	}
	return nil
}
