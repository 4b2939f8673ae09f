// Package clients takes Kafka client libraries through the same stories, so that
// each is written once. A Driver adapts a library to them. The Go libraries'
// drivers are this package's tests; the others are programs that compat runs.
package clients

import (
	"sync"
	"testing"
)

// Codecs are Kafka's codecs, each at the index that is its number on the wire.
var Codecs = []string{"none", "gzip", "snappy", "lz4", "zstd"}

// MemberName is the client id to give a driver's consumer. The story expects
// it in the group's description, which shows that settings reach the library.
const MemberName = "story-member"

// Client is one library, at one version.
type Client struct {
	Name     string
	Codecs   []string
	NoCreate bool // The library has no call that creates a topic.
	Resends  bool // Its producer is not idempotent, and may store a record twice when it reconnects.
	Start    func(t *testing.T, addr string) Driver

	ConsumerProtocol bool // Start sets its consumers to the group protocol of KIP-848.
}

// Driver is one application that uses a library. It keeps the library's
// defaults, except that a new group starts at the earliest offset.
type Driver interface {
	// Create creates a topic with one replica.
	Create(topic string, partitions int32) error
	// Produce sends keys and values to the partitions that the library picks.
	// The producer of each codec stays open for later calls.
	Produce(topic, codec string, records []Record) error
	// Consume starts a member of a group, which commits as the library does by default.
	Consume(topic, group string) error
	// Consumed returns what the member has received so far, in order.
	Consumed() []Record
	// Close leaves the group and closes everything. It is called once.
	Close() error
}

// Record is a record as an application sees it. Keys and values hold no white space.
type Record struct {
	Partition  int32
	Offset     int64
	Key, Value string
}

// Run takes every client through the story, each against a broker of its own.
func Run(t *testing.T, clients ...Client) { runAll(t, clients, tell) }

func runAll(t *testing.T, clients []Client, tell func(*testing.T, Client)) {
	// A story mostly waits for the clients' default timers, and t.Parallel
	// would run only one story for each core.
	var stories sync.WaitGroup
	for _, client := range clients {
		stories.Go(func() {
			t.Run(client.Name, func(t *testing.T) { tell(t, client) })
		})
	}
	stories.Wait()
}
