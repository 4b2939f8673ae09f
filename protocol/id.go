package protocol

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
)

// ID is Kafka's UUID, as it names a topic or a cluster.
type ID [16]byte

// NewID returns a random id. Like Kafka's, its text never starts with a dash,
// which a command line would take for a flag.
func NewID() ID {
	for {
		var id ID
		_, _ = rand.Read(id[:]) // Documented never to fail.
		id[6], id[8] = id[6]&0x0f|0x40, id[8]&0x3f|0x80
		if id.String()[0] != '-' {
			return id
		}
	}
}

// String returns the id as Kafka's tools print it.
func (id ID) String() string { return base64.RawURLEncoding.EncodeToString(id[:]) }

// MarshalText implements [encoding.TextMarshaler].
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (id *ID) UnmarshalText(text []byte) error {
	decoded, err := base64.RawURLEncoding.DecodeString(string(text))
	if err != nil || len(decoded) != len(id) {
		return fmt.Errorf("%q is not a Kafka UUID", text)
	}
	copy(id[:], decoded)
	return nil
}

// PartitionID names one partition. A topic that is deleted and created again has new ones.
type PartitionID struct {
	Topic ID
	Index int32
}

func (p PartitionID) String() string { return fmt.Sprintf("%s-%d", p.Topic, p.Index) }
