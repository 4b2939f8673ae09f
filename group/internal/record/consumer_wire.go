package record

// The values of a consumer group are in the protocol's flexible encoding. kmsg has no types for them.

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	consumerValueVersion = 0
	noTags               = 0
)

func (e GroupEpoch) appendTo(b []byte) []byte  { return appendEpoch(b, e.Epoch, e.TopicsHash) }
func (e TargetEpoch) appendTo(b []byte) []byte { return appendEpoch(b, e.Epoch, e.Time) }

func appendEpoch(b []byte, epoch int32, tagged int64) []byte {
	if b = kbin.AppendInt32(b, epoch); tagged == 0 {
		return append(b, noTags)
	}
	return appendTag(b, kbin.AppendInt64(nil, tagged))
}

// appendTag ends a struct with its field of tag 0, the only tag that these values have.
func appendTag(b, field []byte) []byte {
	return append(kbin.AppendUvarint(append(b, 1, 0), uint32(len(field))), field...)
}

func (s Subscription) appendTo(b []byte) []byte {
	b = kbin.AppendCompactNullableString(kbin.AppendCompactNullableString(b, s.InstanceID), s.RackID)
	b = kbin.AppendCompactString(kbin.AppendCompactString(b, s.ClientID), s.ClientHost)
	b = kbin.AppendCompactArrayLen(b, len(s.Topics))
	for _, topic := range s.Topics {
		b = kbin.AppendCompactString(b, topic)
	}
	b = kbin.AppendInt32(kbin.AppendCompactString(b, s.Regex), s.RebalanceTimeoutMillis)
	return appendTag(kbin.AppendCompactNullableString(b, s.Assignor), []byte{0}) // Null: it is no classic member.
}

func (t Target) appendTo(b []byte) []byte {
	held := make([]Held, len(t))
	for i, p := range t {
		held[i].PartitionID = p
	}
	return append(appendHeld(b, held, false), noTags)
}

func (c Current) appendTo(b []byte) []byte {
	b = kbin.AppendInt8(kbin.AppendInt32(kbin.AppendInt32(b, c.Epoch), c.PreviousEpoch), int8(c.Progress))
	return append(appendHeld(appendHeld(b, c.Assigned, true), c.Revoking, true), noTags)
}

func appendHeld(b []byte, held []Held, withEpochs bool) []byte {
	var topics [][]Held
	for start, end := 0, 1; start < len(held); end++ {
		if end == len(held) || held[end].Topic != held[start].Topic {
			topics, start = append(topics, held[start:end]), end
		}
	}
	b = kbin.AppendCompactArrayLen(b, len(topics))
	for _, partitions := range topics {
		b = kbin.AppendCompactArrayLen(kbin.AppendUuid(b, partitions[0].Topic), len(partitions))
		for _, p := range partitions {
			b = kbin.AppendInt32(b, p.Index)
		}
		if !withEpochs {
			b = append(b, noTags)
			continue
		}
		epochs := kbin.AppendCompactArrayLen(nil, len(partitions))
		for _, p := range partitions {
			epochs = kbin.AppendInt32(epochs, p.Since)
		}
		b = appendTag(b, epochs)
	}
	return b
}

func decodeConsumer(r protocol.Record) (Consumer, error) {
	key, value := &kbin.Reader{Src: r.Key}, &kbin.Reader{Src: r.Value}
	decoded := Consumer{Kind: Kind(key.Int16()), Group: key.String()}
	if decoded.Kind.isOfMember() {
		decoded.Member = key.String()
	}
	if r.Value != nil {
		if version := value.Int16(); version != consumerValueVersion {
			return Consumer{}, fmt.Errorf("a consumer group's record has the unknown version %d", version)
		}
		decoded.Value = readPart(decoded.Kind, value)
	}
	if err := errors.Join(key.Complete(), value.Complete()); err != nil {
		return Consumer{}, fmt.Errorf("a consumer group's record does not parse: %w", err)
	}
	return decoded, nil
}

func readPart(kind Kind, r *kbin.Reader) Part {
	switch kind {
	case GroupEpochKind:
		return GroupEpoch{r.Int32(), readTag(r).Int64()}
	case TargetEpochKind:
		return TargetEpoch{r.Int32(), readTag(r).Int64()}
	case SubscriptionKind:
		return readSubscription(r)
	case TargetKind:
		var target Target
		for _, held := range readHeld(r, 0) {
			target = append(target, held.PartitionID)
		}
		readTag(r)
		return target
	default:
		c := Current{Epoch: r.Int32(), PreviousEpoch: r.Int32(), Progress: Progress(r.Int8())}
		c.Assigned, c.Revoking = readHeld(r, c.Epoch), readHeld(r, c.Epoch)
		readTag(r)
		return c
	}
}

func readSubscription(r *kbin.Reader) Subscription {
	s := Subscription{
		InstanceID: r.CompactNullableString(), RackID: r.CompactNullableString(),
		ClientID: r.CompactString(), ClientHost: r.CompactString(),
	}
	for range r.CompactArrayLen() {
		s.Topics = append(s.Topics, r.CompactString())
	}
	if regex := r.CompactNullableString(); regex != nil {
		s.Regex = *regex
	}
	s.RebalanceTimeoutMillis, s.Assignor = r.Int32(), r.CompactNullableString()
	readTag(r)
	return s
}

// readHeld takes a partition that is stored without an epoch to be held since the given one.
func readHeld(r *kbin.Reader, since int32) (held []Held) {
	for range r.CompactArrayLen() {
		topic, first := r.Uuid(), len(held)
		for range r.CompactArrayLen() {
			held = append(held, Held{protocol.PartitionID{Topic: topic, Index: r.Int32()}, since})
		}
		if epochs := readTag(r); int(epochs.CompactArrayLen()) == len(held)-first {
			for i := range held[first:] {
				held[first+i].Since = epochs.Int32()
			}
		}
	}
	return held
}

// readTag reads the end of a struct, and returns its field of tag 0. A missing one reads as zeros.
func readTag(r *kbin.Reader) *kbin.Reader {
	field := new(kbin.Reader)
	for left := r.Uvarint(); left > 0 && r.Ok(); left-- {
		if tag, data := r.Uvarint(), r.Span(int(r.Uvarint())); tag == 0 {
			field.Src = data
		}
	}
	return field
}
