package local_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/goleak"

	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/local"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSmoke(t *testing.T) {
	t0 := time.Now()
	c, err := local.Start(t.Context(), local.Options{Brokers: 3, Config: server.Config{Listen: "127.0.0.1:0", Memory: true, Topics: []server.Topic{{Name: "t", Partitions: 3, Replicas: 3}}, Logger: zerolog.New(zerolog.ConsoleWriter{Out: os.Stdout, NoColor: true}).Level(zerolog.InfoLevel)}})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	step := func(s string) { fmt.Println("==", s, time.Since(t0)); t0 = time.Now() }
	step("start")
	cl, _ := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.MetadataMinAge(10*time.Millisecond), kgo.ProducerLinger(0), kgo.RetryBackoffFn(func(int) time.Duration { return 10 * time.Millisecond }))
	defer cl.Close()
	prod := func() {
		for p := range int32(3) {
			if err := cl.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Partition: p, Value: []byte("x")}).FirstErr(); err != nil {
				t.Fatal(err)
			}
		}
	}
	whole := func() {
		if err := c.Await(t.Context(), func(m *metadata.Image) bool {
			for _, p := range m.Topic("t").Partitions {
				if len(p.ISR) < 3 {
					return false
				}
			}
			return true
		}); err != nil {
			t.Fatal(err)
		}
	}
	prod()
	step("produce")
	for id := int32(1); id <= 3; id++ {
		c.Kill(id)
		prod()
		step("kill")
		if id == 2 {
			c.Reconfigure(id, func(cfg *server.Config) { cfg.Host.FS = disk.NewMemory() })
		}
		if err := c.Restart(t.Context(), id); err != nil {
			t.Fatal(err)
		}
		step("restart")
		whole()
		step("whole")
	}
	for id := int32(1); id <= 3; id++ {
		c.Stop(id)
		step("stop")
		prod()
		step("produce")
		if err := c.Restart(t.Context(), id); err != nil {
			t.Fatal(err)
		}
		step("restart")
		whole()
		step("whole")
	}
	c.Kill(1, 2, 3)
	if err := c.Restart(t.Context(), 1, 2, 3); err != nil {
		t.Fatal(err)
	}
	step("restart all")
	whole()
	prod()
	step("whole")
}
