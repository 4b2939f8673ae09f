// Package record reads and writes the records of __consumer_offsets. They are in
// Kafka's format, because lag monitors and Kafka's own tools read that topic.
package record

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

// MaxStringBytes is the longest string that a record can hold.
const MaxStringBytes = math.MaxInt16

// NoTime stands for a time that a record does not have.
const NoTime = -1

// The number that opens a key says what the record is about.
const (
	oldOffsetKey = 0
	offsetKey    = 1
	groupKey     = 2
)

const (
	valueVersion       = 3 // version 4 is flexible, which older lag monitors cannot read
	expiringVersion    = 1 // the only one in which an offset has its own expiry
	newestValueVersion = 4
)

// Offset commits the offset of a group in one partition, or deletes it if Value is nil.
type Offset struct {
	Group     string
	Topic     string
	Partition int32
	Value     *Committed
}

// Committed is a committed offset. Its times are in Unix milliseconds.
type Committed struct {
	Offset      int64
	LeaderEpoch int32
	Metadata    string
	CommitTime  int64
	ExpireTime  int64 // NoTime unless the client chose a retention
}

// Classic is a generation of a classic group, or deletes the group if Value is nil.
type Classic struct {
	Group string
	Value *kmsg.GroupMetadataValue
}

// Encode returns the record in its stored form.
func (o Offset) Encode() protocol.Record {
	key := kmsg.NewOffsetCommitKey()
	key.Version, key.Group, key.Topic, key.Partition = offsetKey, o.Group, o.Topic, o.Partition
	record := protocol.Record{Key: key.AppendTo(nil)}
	if c := o.Value; c != nil {
		value := kmsg.NewOffsetCommitValue()
		value.Version = valueVersion
		if c.ExpireTime != NoTime {
			value.Version = expiringVersion
		}
		value.Offset, value.LeaderEpoch, value.Metadata = c.Offset, c.LeaderEpoch, c.Metadata
		value.CommitTimestamp, value.ExpireTimestamp = c.CommitTime, c.ExpireTime
		record.Value = value.AppendTo(nil)
	}
	return record
}

// Encode returns the record in its stored form.
func (c Classic) Encode() protocol.Record {
	key := kmsg.NewGroupMetadataKey()
	key.Version, key.Group = groupKey, c.Group
	record := protocol.Record{Key: key.AppendTo(nil)}
	if c.Value != nil {
		value := *c.Value
		value.Version = valueVersion
		record.Value = value.AppendTo(nil)
	}
	return record
}

// Decode returns an [Offset], a [Consumer] or a [Classic], whose byte fields point into r.
// For a kind that it does not know it returns nil: like Kafka, a broker that was
// downgraded passes over the newer kinds of group.
func Decode(r protocol.Record) (any, error) {
	if len(r.Key) < 2 {
		return nil, errors.New("a record has no key")
	}
	switch leadingInt16(r.Key) {
	case oldOffsetKey, offsetKey:
		return decodeOffset(r)
	case groupKey:
		return decodeClassic(r)
	}
	switch Kind(leadingInt16(r.Key)) {
	case GroupEpochKind, SubscriptionKind, TargetEpochKind, TargetKind, CurrentKind:
		return decodeConsumer(r)
	}
	return nil, nil
}

func decodeOffset(r protocol.Record) (Offset, error) {
	key, value := kmsg.NewOffsetCommitKey(), kmsg.NewOffsetCommitValue()
	if err := read(r, key.ReadFrom, value.ReadFrom); err != nil {
		return Offset{}, fmt.Errorf("an offset record does not parse: %w", err)
	}
	offset := Offset{Group: key.Group, Topic: key.Topic, Partition: key.Partition}
	if r.Value == nil {
		return offset, nil
	}
	if value.Version < valueVersion {
		value.LeaderEpoch = -1
	}
	if value.Version != expiringVersion {
		value.ExpireTimestamp = NoTime
	}
	offset.Value = &Committed{value.Offset, value.LeaderEpoch, value.Metadata, value.CommitTimestamp, value.ExpireTimestamp}
	return offset, nil
}

func decodeClassic(r protocol.Record) (Classic, error) {
	key, value := kmsg.NewGroupMetadataKey(), kmsg.NewGroupMetadataValue()
	if err := read(r, key.ReadFrom, value.ReadFrom); err != nil {
		return Classic{}, fmt.Errorf("a group record does not parse: %w", err)
	}
	if r.Value == nil {
		return Classic{Group: key.Group}, nil
	}
	if value.Version < 2 {
		value.CurrentStateTimestamp = NoTime
	}
	if value.Version < 1 {
		for i, member := range value.Members {
			value.Members[i].RebalanceTimeoutMillis = member.SessionTimeoutMillis
		}
	}
	return Classic{key.Group, &value}, nil
}

func read(r protocol.Record, key, value func([]byte) error) error {
	if err := key(r.Key); err != nil || r.Value == nil {
		return err
	}
	if len(r.Value) >= 2 && leadingInt16(r.Value) > newestValueVersion {
		return fmt.Errorf("its value has the unknown version %d", leadingInt16(r.Value))
	}
	return value(r.Value)
}

func leadingInt16(data []byte) uint16 { return binary.BigEndian.Uint16(data) }
