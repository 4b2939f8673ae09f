package clients

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func TestGoClientsCarryOnAcrossARestart(t *testing.T) {
	t.Parallel()
	saramaAt := func(version sarama.KafkaVersion) func(*testing.T, string) Driver {
		return startSarama(func(config *sarama.Config) { config.ClientID, config.Version = MemberName, version })
	}
	Run(t,
		Client{Name: "franz-go", Codecs: Codecs, Start: startFranz(kgo.ClientID(MemberName))},
		Client{Name: "franz-go-consumer-protocol", Codecs: Codecs[:1], ConsumerProtocol: true,
			Start: startFranz(kgo.ClientID(MemberName), kgo.ServerSideBalancer())},
		// On finding a connection dead, sarama may close the new one too, with a request in flight.
		Client{Name: "sarama", Codecs: Codecs, Resends: true, Start: saramaAt(sarama.DefaultVersion)},
		// The oldest version at which sarama has groups. It uses message format 1, which has no zstd.
		Client{Name: "sarama-0.10", Codecs: Codecs[:4], Resends: true, Start: saramaAt(sarama.V0_10_2_0)},
	)
}

func TestSaramaRunsTransactions(t *testing.T) {
	t.Parallel()
	RunTransactions(t, Client{Name: "sarama", Start: startSarama(func(config *sarama.Config) {
		config.ClientID = MemberName
		config.Consumer.IsolationLevel, config.Consumer.Offsets.AutoCommit.Enable = sarama.ReadCommitted, false
	})})
}

// application is what the drivers of Go libraries share: the loop that
// consumes, the records that it received, and the clients to close.
type application struct {
	t       *testing.T
	addr    string
	ctx     context.Context // Ends when Close begins.
	stop    context.CancelFunc
	loop    sync.WaitGroup
	clients []io.Closer

	mu       sync.Mutex
	consumed []Record
}

func newApplication(t *testing.T, addr string) *application {
	a := &application{t: t, addr: addr}
	a.ctx, a.stop = context.WithCancel(t.Context())
	t.Cleanup(func() { a.Close() }) // For a story that failed.
	return a
}

// keepCalling runs the consuming loop. Like an application, it logs an error and goes on.
func (a *application) keepCalling(consume func() error) {
	a.loop.Go(func() {
		var last string
		for a.ctx.Err() == nil {
			if err := consume(); err != nil && a.ctx.Err() == nil && err.Error() != last {
				last = err.Error()
				a.t.Log("consuming:", last)
			}
		}
	})
}

func (a *application) receive(partition int32, offset int64, key, value []byte) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.consumed = append(a.consumed, Record{partition, offset, string(key), string(value)})
}

func (a *application) Consumed() []Record {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.consumed)
}

func (a *application) Close() (err error) {
	a.stop()
	a.loop.Wait()
	for _, client := range a.clients {
		err = errors.Join(err, client.Close())
	}
	a.clients = nil
	return err
}

// closer adapts a Close that cannot fail.
type closer func()

func (c closer) Close() error {
	c()
	return nil
}
