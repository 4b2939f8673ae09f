package compare

// difference is a way in which Kiesel answers otherwise than Kafka, on purpose.
type difference struct {
	what, why string

	// Each pattern must match a line that the comparison would otherwise report:
	// "file/scenario: Request.Path: Kafka's value -> Kiesel's". See [compilePattern].
	patterns []string
}

func differences() []difference {
	return []difference{{
		what: "Requests and features that Kiesel lacks are not advertised.",
		why:  "Clients choose what to use from that list.",
		patterns: []string{
			"cluster/lists requests and features: ApiVersions.ApiKeys[*]: {*} -> -",
			"*: ApiVersions.(Supported|Finalized)Features[(group|kraft|share|streams|transaction).version]: {*} -> -",
		},
	}, {
		what: "The versions that Kafka 4 dropped are served. OffsetCommit v0 and OffsetFetch v0, which meant ZooKeeper, use the coordinator.",
		why:  "Old clients keep working, and librdkafka enables features only if it finds old versions.",
		patterns: []string{
			"cluster/lists requests and features: ApiVersions.ApiKeys[*].MinVersion: * -> -",
			"group_offsets/meant ZooKeeper: *.ErrorCode: UNSUPPORTED_VERSION -> -",
			"group_offsets/meant ZooKeeper: *.Offset: -1 -> 5",
		},
	}, {
		what: "A Metadata or FindCoordinator request that creates a topic waits for it and answers with it. Kafka answers \"not yet\".",
		why:  "The client is spared a back-off, which would be most of a short test's time.",
		patterns: []string{
			"metadata/creates a missing topic: Metadata.Topics[0].ErrorCode: UNKNOWN_TOPIC_OR_PARTITION -> -",
			"metadata/creates a missing topic: Metadata.Topics[0].(Partitions|TopicID): - -> *",
			"settings/creates the offsets topic: FindCoordinator.Coordinators[0].ErrorCode: COORDINATOR_NOT_AVAILABLE -> -",
			"settings/creates the offsets topic: FindCoordinator.Coordinators[0].(NodeID|Host|Port): *",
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
			"*.RecordBatches[*]: partial -> -",
		},
	}, {
		what: "Fetch v0-3 get uncompressed messages, the first of them even if it is over the limit, and never null records.",
		why:  "Every old client can read those, none is stuck behind a large message, and librdkafka cannot parse the null.",
		patterns: []string{
			"old_formats/converts a compressed batch: Fetch.Topics[0].Partitions[0].RecordBatches[*",
			"old_formats/has a limit below the first message: *.RecordBatches[0]: - -> {*}",
			"old_formats/cannot convert zstd: *.RecordBatches: - -> []",
		},
	}, {
		what: "ListOffsets v0 finds a time among the records, not the segments. No lookup finds a deleted record.",
		why:  "There are no segments.",
		patterns: []string{
			"log_offsets/finds the first record at or after a time: *.OldStyleOffsets: - -> [*]",
			"log_offsets/looks for the largest time in a log that was emptied: *.(Timestamp|Offset|LeaderEpoch): * -> -",
		},
	}, {
		what: "A batch that is refused for what it holds gets -1 as the log's start offset.",
		why:  "Batches are checked before the log is reached. Clients use the offset only after a sequence error, which has it.",
		patterns: []string{
			"produce/(refuses *|needs keys *|bounds timestamps|stamps the append time): Produce.*.LogStartOffset: 0 -> -",
		},
	}, {
		what: "A repeated batch gets an append time only on a `LogAppendTime` topic, as the first did.",
		why:  "Kafka sends the batch's largest timestamp, which clients then report as that of every record in it.",
		patterns: []string{
			"idempotence/drops repeats of the last five batches: Produce.*.LogAppendTime: t+0 -> -",
		},
	}, {
		what: "Produce v0-2 without one whole message is `INVALID_RECORD`, as in later versions.",
		why:  "Kafka 3 reports success and stores nothing.",
		patterns: []string{
			"old_formats/refuses a bad message set: Produce.*.ErrorCode: - -> INVALID_RECORD",
		},
	}, {
		what: "Where bad input makes Kafka fail with `UNKNOWN_SERVER_ERROR`, Kiesel names the fault. " +
			"Records with gaps between their offsets are renumbered.",
		why: "That code points at the broker, and the cause is the request.",
		patterns: []string{
			"*.ErrorCode: UNKNOWN_SERVER_ERROR -> INVALID_(RECORD|REQUEST)",
			"metadata/refuses a topic with neither name nor id: Metadata.ErrorCode: UNKNOWN_SERVER_ERROR -> -",
			"configs/refuses bad edits: *.ErrorMessage: - -> <text>",
			"produce/meets gaps between offsets: *",
		},
	}, {
		what: "An error has a message wherever the reply has room for one. Kafka often sends none.",
		why:  "Clients show it, and it says what to change.",
		patterns: []string{
			"*: (Produce|DescribeProducers|CreatePartitions|DeleteTopics|DeleteGroups).*.ErrorMessage: - -> <text>",
			`configs/refuses bad resources: DescribeConfigs.Resources[0].ErrorMessage: "" -> <text>`,
		},
	}, {
		what: "An item that is repeated in DescribeConfigs, DescribeGroups or OffsetFetch is answered once.",
		why:  "A small request could otherwise ask for a huge reply.",
		patterns: []string{
			"configs/names a resource twice: DescribeConfigs.Resources[1]: {*} -> -",
			"groups/names a group twice: DescribeGroups.Groups[1]: {*} -> -",
			"group_offsets/names a group twice: OffsetFetch.Groups[1]: {*} -> -",
		},
	}, {
		what: "Internal topics cannot be given more partitions.",
		why:  "Groups would be looked for in other partitions, and so lose their offsets.",
		patterns: []string{
			"topics/grows an internal topic: *.ErrorCode: - -> INVALID_TOPIC_EXCEPTION",
		},
	}, {
		what: "`segment.bytes` may be as low as 14, and the topic configs that Kafka 4 removed are accepted.",
		why:  "Kafka 3 takes both, so applications and their tests set them.",
		patterns: []string{
			"configs/takes (a small segment.bytes|the configs of Kafka 3): *.Error(Code|Message): (INVALID_CONFIG|<text>) -> -",
		},
	}, {
		what: "DescribeConfigs v0 marks the values that are defaults.",
		why:  "Kafka 3 never sets the flag, so old tools take every value for an override.",
		patterns: []string{
			"configs/describes the configs that are named: *.IsDefault: - -> true",
		},
	}, {
		what: "Only topics and brokers have configs. Describing another type of resource is `INVALID_REQUEST`.",
		why:  "Kiesel has no Java loggers, client metrics or settings for single groups.",
		patterns: []string{
			"configs/lists what has configs: ListConfigResources.ConfigResources[2]: {Name:1 Type:8} -> -",
			`configs/describes what Kiesel has no configs for: *.Error(Code|Message): (-|"") -> (INVALID_REQUEST|<text>)`,
		},
	}, {
		what: "A broker that runs in memory gives -1, unknown, as the size of its disk.",
		why:  "It has none.",
		patterns: []string{
			"*: DescribeLogDirs.Dirs[0].(Total|Usable)Bytes: <number> -> -",
		},
	}}
}
