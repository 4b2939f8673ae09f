package config

import "time"

// Transactions is the settings of the transaction coordinator.
type Transactions struct {
	MaxTimeout     time.Duration
	IDRetention    time.Duration
	ExpiryInterval time.Duration

	Topic             InternalTopic
	MinInsyncReplicas int
	FitMinInsync      bool // lowers it so that the topic can lose a replica, unless the user chose it
}

func transactionMeanings() []meaning {
	return []meaning{
		{name: "transaction.max.timeout.ms", check: atLeast(1), doc: "The longest transaction timeout that a producer may ask for."},
		{name: "transactional.id.expiration.ms", check: atLeast(1), doc: "How long an idle transactional id is remembered."},
		{name: "transaction.remove.expired.transaction.cleanup.interval.ms", check: atLeast(1), doc: "How often idle transactional ids are removed."},
		{name: "transaction.state.log.num.partitions", check: atLeast(1), doc: "The partitions of `__transaction_state`, when it is created."},
		{name: "transaction.state.log.replication.factor", check: atLeast(1),
			doc: "The replicas of `__transaction_state`. The default is lowered to the number of brokers."},
		{name: "transaction.state.log.min.isr", check: atLeast(1),
			doc: "The `min.insync.replicas` of `__transaction_state`. The default is lowered to 1 for fewer than three replicas."},
		{name: "transaction.state.log.segment.bytes", check: atLeast(14), doc: "The `segment.bytes` of `__transaction_state`."},
	}
}

func (r reader) transactions() Transactions {
	return Transactions{
		MaxTimeout:     r.millis("transaction.max.timeout.ms"),
		IDRetention:    r.millis("transactional.id.expiration.ms"),
		ExpiryInterval: r.millis("transaction.remove.expired.transaction.cleanup.interval.ms"),
		Topic: InternalTopic{
			Partitions:   int32(r.int("transaction.state.log.num.partitions")),
			Replicas:     int16(r.int("transaction.state.log.replication.factor")),
			SegmentBytes: r.long("transaction.state.log.segment.bytes"),
			FitReplicas:  !r.isSet("transaction.state.log.replication.factor"),
		},
		MinInsyncReplicas: r.int("transaction.state.log.min.isr"),
		FitMinInsync:      !r.isSet("transaction.state.log.min.isr"),
	}
}
