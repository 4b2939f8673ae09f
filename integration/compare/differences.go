package compare

import "fmt"

// difference is a way in which Kiesel answers otherwise than Kafka, on purpose.
type difference struct {
	what, why string

	// Each pattern must match a line that the comparison would otherwise report:
	// "file/scenario: Request.Path: Kafka's value -> Kiesel's". See [compilePattern].
	// It names its scenarios, fields and values, so that it excuses nothing else.
	patterns []string
}

// The paths to the only partition of a reply.
const (
	fetched  = "Fetch.Topics[0].Partitions[0]"
	produced = "Produce.Topics[0].Partitions[0]"
)

func differences() []difference {
	return []difference{{
		what: "Requests and features that Kiesel lacks are not advertised.",
		why:  "Clients choose what to use from that list.",
		patterns: []string{
			"cluster/lists requests and features: ApiVersions.ApiKeys[(SASL*|*ACLs|*DelegationToken|*SCRAMCredentials|*ClientQuotas)]: {*} -> -",
			"cluster/lists requests and features: ApiVersions.ApiKeys[(*Share*|StreamsGroup*)]: {*} -> -",
			"cluster/lists requests and features: ApiVersions.ApiKeys[(AlterReplicaLogDirs|UpdateFeatures|*RaftVoter|UnregisterController)]: {*} -> -",
			"cluster/lists requests and features: ApiVersions.(Supported|Finalized)Features[(kraft|share|streams).version]: {*} -> -",
		},
	}, {
		what: "The versions that Kafka 4 dropped are served. OffsetCommit v0 and OffsetFetch v0, which meant ZooKeeper, use the coordinator.",
		why:  "Old clients keep working, and librdkafka enables features only if it finds old versions.",
		patterns: []string{
			"cluster/lists requests and features: ApiVersions.ApiKeys[(Fetch|ListOffsets|OffsetCommit|OffsetFetch|OffsetForLeaderEpoch)].MinVersion: (1|2|4) -> -",
			"cluster/lists requests and features: ApiVersions.ApiKeys[(CreateTopics|DeleteTopics|DescribeConfigs|DescribeLogDirs|WriteTxnMarkers)].MinVersion: (1|2) -> -",
			"group_offsets/meant ZooKeeper: Offset(Commit|Fetch).Topics[0].Partitions[*].ErrorCode: UNSUPPORTED_VERSION -> -",
			"group_offsets/meant ZooKeeper: OffsetFetch.Topics[0].Partitions[0].Offset: -1 -> 5",
		},
	}, {
		what: "A Metadata or FindCoordinator request that creates a topic waits for it and answers with it. Kafka answers \"not yet\".",
		why:  "The client is spared a back-off, which would be most of a short test's time.",
		patterns: []string{
			"metadata/creates a missing topic: Metadata.Topics[0].ErrorCode: UNKNOWN_TOPIC_OR_PARTITION -> -",
			"metadata/creates a missing topic: Metadata.Topics[0].Partitions: - -> [{Leader:1 (|LeaderEpoch:0 )Replicas:[1] ISR:[1]}]",
			"metadata/creates a missing topic: Metadata.Topics[0].TopicID: - -> <id1>",
			"settings/creates the offsets topic: FindCoordinator.Coordinators[0].ErrorCode: COORDINATOR_NOT_AVAILABLE -> -",
			"settings/creates the offsets topic: FindCoordinator.Coordinators[0].(NodeID: -1 -> 1|Host: - -> 127.0.0.1|Port: -1 -> <port1>)",
		},
	}, {
		what: "A fetch session belongs to its connection. On another it is `FETCH_SESSION_ID_NOT_FOUND`.",
		why:  "Sessions then need no lock and no eviction. Clients answer that code with a full fetch.",
		patterns: []string{
			"fetch/continues a session on another connection: Fetch.ErrorCode: - -> FETCH_SESSION_ID_NOT_FOUND",
			"fetch/continues a session on another connection: Fetch.SessionID: <session1> -> -",
		},
	}, {
		what: "A Fetch reply ends with a whole batch or message. Kafka may add a part of the next, or padding.",
		why:  "Clients throw that part away.",
		patterns: []string{
			"fetch/(has a limit inside a later batch|waits for records): (Fetch|receive).Topics[0].Partitions[0].RecordBatches[1]: partial -> -",
			"old_formats/(converts batches|converts a compressed batch|starts inside a compressed batch): " + fetched + ".RecordBatches[*]: partial -> -",
			"old_formats/(has a limit below the first message|keeps the append time): " + fetched + ".RecordBatches[1]: partial -> -",
		},
	}, {
		what: "A Fetch reply goes on where Kafka's stops at the end of a segment.",
		why:  "There are no segments, and the client is spared a request.",
		patterns: []string{
			nextSegment("reads a thinned compressed batch", 6, 5000),
			nextSegment("starts inside a thinned batch", 5, 5000),
			nextSegment("reads a tombstone with its delete horizon", 3, 5000),
			nextSegment("misses a tombstone after its horizon", 4, 10000),
			nextSegment("starts inside a gap", 6, 5000),
			nextSegment("reads the emptied last batch of a producer", 5, 5000),
		},
	}, {
		what: "Fetch v0-3 get uncompressed messages, the first of them even if it is over the limit, and never null records.",
		why:  "Every old client can read those, none is stuck behind a large message, and librdkafka cannot parse the null.",
		patterns: []string{
			"(old_formats/converts a|compaction/reads a thinned) compressed batch: " + fetched + ".RecordBatches[(0|1)].Wrapper: 1 -> -",
			"old_formats/has a limit below the first message: " + fetched + ".RecordBatches[0]: - -> {(|Timestamp:t+0 Magic:1 )Value:x*200}",
			"old_formats/cannot convert zstd: " + fetched + ".RecordBatches: - -> []",
		},
	}, {
		what: "Fetch v0-3 get no messages from before the offset. Kafka sends all of a compressed batch.",
		why:  "Clients throw those away.",
		patterns: []string{
			"old_formats/starts inside a compressed batch: " + fetched + ".RecordBatches[0].(Offset: - -> 1|Value: a -> b|Wrapper: 2 -> -)",
			"old_formats/starts inside a compressed batch: " + fetched + ".RecordBatches[1]: {Offset:1 Value:b Wrapper:2} -> -",
		},
	}, {
		what: "Fetch v0-3 get each message once. Kafka 3 repeats those that follow a batch with nothing left to send.",
		why:  "A consumer could deliver them twice.",
		patterns: []string{
			"compaction/starts inside a thinned batch: " + fetched +
				".RecordBatches[1].(Offset: 4 -> 5|Key: a -> last|Value: 5 -> x|Timestamp: t+0 -> t+5000)",
			"compaction/starts inside a thinned batch: " + fetched + ".RecordBatches[2]: partial -> -",
			"transactional_records/gets no markers: " + fetched + ".RecordBatches[(1|2)]: ({Offset:2 *Value:b}|partial) -> -",
		},
	}, {
		what: "ListOffsets v0 finds a time among the records, not the segments. No lookup finds a deleted record.",
		why:  "There are no segments.",
		patterns: []string{
			"log_offsets/finds the first record at or after a time: ListOffsets.Topics[0].Partitions[0].OldStyleOffsets: - -> [(0|1|2|3|6)]",
			"log_offsets/looks for the largest time in a log that was emptied: " +
				"ListOffsets.Topics[0].Partitions[0].(Timestamp: t+50|Offset: 3|LeaderEpoch: 0) -> -",
		},
	}, {
		what: "A batch that is refused for what it holds gets -1 as the log's start offset.",
		why:  "Batches are checked before the log is reached. Clients use the offset only after a sequence error, which has it.",
		patterns: []string{
			"produce/refuses (a malformed batch|bytes that do not decompress): " + produced + ".LogStartOffset: 0 -> -",
			"produce/(needs keys in a compacted topic|bounds timestamps|stamps the append time): " + produced + ".LogStartOffset: 0 -> -",
			"transactional_records/misuses a transaction: " + produced + ".LogStartOffset: 0 -> -",
		},
	}, {
		what: "A repeated batch gets an append time only on a `LogAppendTime` topic, as the first did.",
		why:  "Kafka sends the batch's largest timestamp, which clients then report as that of every record in it.",
		patterns: []string{
			"(idempotence/drops repeats of the last five batches|transactional_records/misuses a transaction): " + produced + ".LogAppendTime: t+0 -> -",
		},
	}, {
		what: "Produce v0-2 without one whole message is `INVALID_RECORD`, as in later versions.",
		why:  "Kafka 3 reports success and stores nothing.",
		patterns: []string{
			"old_formats/refuses a bad message set: " + produced + ".ErrorCode: - -> INVALID_RECORD",
		},
	}, {
		what: "Where bad input makes Kafka fail with `UNKNOWN_SERVER_ERROR`, Kiesel names the fault. " +
			"Records with gaps between their offsets are renumbered.",
		why: "That code points at the broker, and the cause is the request.",
		patterns: []string{
			"produce/refuses bytes that do not decompress: " + produced + ".ErrorCode: UNKNOWN_SERVER_ERROR -> INVALID_RECORD",
			"metadata/refuses a topic with neither name nor id: Metadata.Topics[0].ErrorCode: UNKNOWN_SERVER_ERROR -> INVALID_REQUEST",
			"metadata/refuses a topic with neither name nor id: Metadata.ErrorCode: UNKNOWN_SERVER_ERROR -> -",
			"configs/refuses bad edits: IncrementalAlterConfigs.Resources[0].(ErrorCode: UNKNOWN_SERVER_ERROR -> INVALID_REQUEST|ErrorMessage: - -> <text>)",
			"produce/meets gaps between offsets: " + produced + ".(ErrorCode: UNKNOWN_SERVER_ERROR|BaseOffset: -1) -> -",
			"produce/meets gaps between offsets: " + fetched + ".(HighWatermark: -|LastStableOffset: 0) -> 2",
			"produce/meets gaps between offsets: " + fetched + ".RecordBatches[0]: - -> " +
				"{Attributes:1 LastOffsetDelta:1 FirstTimestamp:t+0 MaxTimestamp:t+0 NumRecords:2 Of:[{Value:a} {Offset:1 Value:b}]}",
		},
	}, {
		what: "An error has a message wherever the reply has room for one. Kafka often sends none.",
		why:  "Clients show it, and it says what to change.",
		patterns: []string{
			"produce/fails each partition on its own: Produce.Topics[*].Partitions[*].ErrorMessage: - -> <text>",
			"produce/(refuses an internal topic|refuses a malformed batch|refuses bytes that do not decompress|obeys max.message.bytes): " + produced + ".ErrorMessage: - -> <text>",
			"idempotence/(drops repeats of the last five batches|checks sequences and epochs): " + produced + ".ErrorMessage: - -> <text>",
			"transactions/(aborts the open transaction|comes after the timeout): " + produced + ".ErrorMessage: - -> <text>",
			"transactional_records/(writes *|numbers the next transaction|begins a transaction in mid-sequence|overtakes *|misuses a transaction): " +
				produced + ".ErrorMessage: - -> <text>",
			"idempotence/lists the producers of a partition: DescribeProducers.Topics[0].Partitions[(1|2)].ErrorMessage: - -> <text>",
			"topics/(refuses bad counts and assignments|grows an internal topic): CreatePartitions.Topics[0].ErrorMessage: - -> <text>",
			"settings/is turned off: DeleteTopics.Topics[0].ErrorMessage: - -> <text>",
			"groups/deletes only an empty group: DeleteGroups.Groups[0].ErrorMessage: - -> <text>",
			"leadership/refuses bad moves: AlterPartitionAssignments.Topics[0].Partitions[0].ErrorMessage: - -> <text>",
			"consumer_groups/meets groups that are not there: ConsumerGroupDescribe.Groups[0].ErrorMessage: - -> <text>",
			"consumer_groups/spares a consumer group and its offsets while it has members: DeleteGroups.Groups[0].ErrorMessage: - -> <text>",
			`configs/refuses bad resources: DescribeConfigs.Resources[0].ErrorMessage: "" -> <text>`,
		},
	}, {
		what: "An item that is repeated in DescribeConfigs, DescribeGroups, ConsumerGroupDescribe or OffsetFetch is answered once.",
		why:  "A small request could otherwise ask for a huge reply.",
		patterns: []string{
			"configs/names a resource twice: DescribeConfigs.Resources[1]: {*} -> -",
			"groups/names a group twice: DescribeGroups.Groups[1]: {*} -> -",
			"group_offsets/names a group twice: OffsetFetch.Groups[1]: {*} -> -",
		},
	}, {
		what: "Internal topics cannot be given more partitions, and `__transaction_state` cannot be deleted.",
		why:  "Groups would be looked for in other partitions, and so lose their offsets. Open transactions would never end.",
		patterns: []string{
			"topics/grows an internal topic: CreatePartitions.Topics[0].ErrorCode: - -> INVALID_TOPIC_EXCEPTION",
		},
	}, {
		what: "`segment.bytes` may be as low as 14, and the topic configs that Kafka 4 removed are accepted.",
		why:  "Kafka 3 takes both, so applications and their tests set them.",
		patterns: []string{
			"configs/takes (a small segment.bytes|the configs of Kafka 3): " +
				"IncrementalAlterConfigs.Resources[0].(ErrorCode: INVALID_CONFIG|ErrorMessage: <text>) -> -",
		},
	}, {
		what: "DescribeConfigs v0 marks the values that are defaults.",
		why:  "Kafka 3 never sets the flag, so old tools take every value for an override.",
		patterns: []string{
			"configs/describes the configs that are named: DescribeConfigs.Resources[0]." +
				"Configs[(cleanup.policy|flush.ms|log.retention.ms|message.max.bytes|num.partitions|ssl.key.password)].IsDefault: - -> true",
		},
	}, {
		what: "A member of the consumer protocol is told a heartbeat interval of 100 ms after its group has changed. It grows to the setting as the group stays quiet.",
		why:  "Members learn of a rebalance only by asking, so each would otherwise take 5 to 10 s.",
		patterns: []string{
			"*: ConsumerGroupHeartbeat.HeartbeatIntervalMillis: 5000 -> *",
		},
	}, {
		what: "A static member of the consumer protocol may join again under the member id that it has. Kafka answers `UNRELEASED_INSTANCE_ID`.",
		why:  "That is how a member recovers from being fenced or from a lost reply, and clients take the code as fatal.",
		patterns: []string{
			"consumer_groups/meets a static member that joins again with its id: *",
		},
	}, {
		what: "Only topics, brokers and groups have configs. Describing another type of resource is `INVALID_REQUEST`.",
		why:  "Kiesel has no Java loggers or client metrics.",
		patterns: []string{
			"configs/lists what has configs: ListConfigResources.ConfigResources[2]: {Name:1 Type:8} -> -",
			`configs/describes what Kiesel has no configs for: DescribeConfigs.Resources[0].(ErrorCode: - -> INVALID_REQUEST|ErrorMessage: "" -> <text>)`,
		},
	}, {
		what: "An InitProducerId with a stale epoch never aborts the open transaction. Kafka aborts it, and fences the caller on its next try.",
		why:  "A producer that has been replaced should not be able to stop its successor.",
		patterns: []string{
			"transactions/meets an open transaction with a stale epoch: " +
				"InitProducerID.ErrorCode: CONCURRENT_TRANSACTIONS -> (INVALID_PRODUCER_EPOCH|PRODUCER_FENCED)",
		},
	}, {
		// The scenarios wait for Kafka's markers, so none shows this.
		what: "EndTxn, and an InitProducerId that aborts a transaction, wait up to a second for the markers. Kafka answers before it writes them.",
		why:  "The producer is spared a back-off, and its records can usually be read when its commit returns.",
	}, {
		what: "`transaction.partition.verification.enable` cannot be turned off, and there is no two-phase commit.",
		why:  "Both let a transaction stay open for ever, which blocks `read_committed` consumers.",
	}, {
		what: "A `read_committed` Fetch lists only the aborted transactions that overlap its records. Kafka may add later ones.",
		why:  "Clients have no use for those.",
		patterns: []string{
			"transactional_records/lists the aborted transactions of its range: " + fetched + ".AbortedTransactions[1]: {ProducerID:<producer1> FirstOffset:5} -> -",
		},
	}, {
		what: "A `read_committed` lookup of the largest time searches the stable records. Kafka finds nothing if an unstable one has it.",
		why:  "The answer then depends only on what the consumer may read.",
		patterns: []string{
			"transactional_records/finds nothing in an open transaction: " +
				"ListOffsets.Topics[0].Partitions[0].(Timestamp: - -> t+0|Offset: - -> 0|LeaderEpoch: - -> 0)",
		},
	}, {
		what: "DescribeQuorum gives the terms and positions of Kiesel's own Raft log, and a directory id made from each member's Raft id.",
		why:  "The controllers do not run KRaft.",
		patterns: []string{
			"leadership/describes the only voter: DescribeQuorum.Topics[0].Partitions[0].CurrentVoters[0].ReplicaDirectoryID: - -> <id1>",
		},
	}, {
		// No scenario shows this, because Kafka would lose the broker that the other runs need.
		what: "UnregisterBroker refuses a running broker with `INVALID_REQUEST`.",
		why:  "It is for brokers that are gone for good, and a running one may still lead partitions.",
	}, {
		what: "A broker that runs in memory gives -1, unknown, as the size of its disk.",
		why:  "It has none.",
		patterns: []string{
			"log_offsets/gives the size of each partition: DescribeLogDirs.Dirs[0].(Total|Usable)Bytes: <number> -> -",
		},
	}}
}

// nextSegment matches the record that closed a segment in a scenario of compaction, as a batch or as an old message.
func nextSegment(scenario string, offset, millis int) string {
	const (
		batch   = "{FirstOffset:%[1]d FirstTimestamp:t+%[2]d MaxTimestamp:t+%[2]d NumRecords:1 Of:[{Offset:%[1]d Key:last Value:x}]}"
		message = "{Offset:%[1]d (|Timestamp:t+%[2]d Magic:1 )Key:last Value:x}"
	)
	return "compaction/" + scenario + ": " + fetched + fmt.Sprintf(".RecordBatches[*]: (-|partial) -> ("+batch+"|"+message+")", offset, millis)
}
