package soak

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/kiesel-mq/kiesel/integration/history"
)

// workloads all run in every seed. Each starts its clients with [run.spawn] or [run.work], and records what they do.
var workloads = []func(*run){idempotentProducers, oneShotProducer, fixedConsumers, committingGroup, transformers}

// stallAfter is how long the cluster and its clients have to recover once the faults have ended.
const stallAfter = time.Minute

// run is one seed under way.
type run struct {
	history.Recorder
	cluster *cluster
	groups  []string // whose final positions are read
	workers []*worker
	tally   *Tally

	consumerProtocol bool

	ctx     context.Context // ends when the workloads must stop
	working sync.WaitGroup
}

type worker struct {
	name       string
	progressed atomic.Bool
}

// Tally counts what the transformers did, to show that a seed put transactions to the test.
type Tally struct {
	Commits            atomic.Int64
	Aborts             atomic.Int64 // on purpose, with all records written
	Replacements       atomic.Int64 // by a successor that came in the middle of a transaction
	ConsumerHeartbeats atomic.Int64
}

// Result is what came of a seed.
type Result struct {
	History   history.History
	Anomalies []history.Anomaly
	Tally     *Tally
	Schedule  string // as it was planned, and then with the brokers that each step hit
}

// Run runs a seed. It must be called in a synctest bubble.
func Run(ctx context.Context, seed uint64, logger zerolog.Logger) (result Result, err error) {
	s := newSchedule(seed)
	r := &run{tally: new(Tally), consumerProtocol: s.consumerProtocol}
	result.Schedule, result.Tally = s.String(), r.tally
	if r.cluster, err = startCluster(ctx, s, logger, func(err error) { r.stall(err.Error()) }); err != nil {
		return result, err
	}
	var stop context.CancelFunc
	r.ctx, stop = context.WithCancel(ctx)
	for _, start := range workloads {
		start(r)
	}
	trace, recovered := r.play(s)
	stop()
	r.working.Wait()
	r.cluster.late.Wait()
	if !recovered || !r.readAll(ctx) {
		r.Edit(func(h *history.History) { h.Unfinished = true })
	}
	err = r.cluster.close()
	time.Sleep(drainTime) // A closed client leaves goroutines behind for a moment.
	result.History = r.History()
	result.Anomalies, result.Schedule = history.Check(result.History), result.Schedule+trace
	return result, err
}

func (r *run) play(s schedule) (trace string, recovered bool) {
	recovered = r.awaitRecovery()
	for i := 0; recovered && i < len(s.rounds); i++ {
		round := s.rounds[i]
		trace += fmt.Sprintf("round %d began at %s, and hit", i+1, time.Now().UTC().Format(TimeFormat))
		for _, step := range round.steps {
			trace += fmt.Sprint(" ", r.cluster.inflict(step, round.focus))
			time.Sleep(step.wait)
		}
		trace += "\n"
		r.cluster.inflict(step{fault: heal, target: everyone}, round.focus)
		r.cluster.inflict(step{fault: restart, target: everyone}, round.focus)
		recovered = r.awaitRecovery()
	}
	return trace, recovered
}

// TimeFormat is how a schedule gives the time, which a log should match.
const TimeFormat = "04:05.000"

// awaitRecovery waits until each worker has got something done, and the cluster is whole.
func (r *run) awaitRecovery() bool {
	for _, w := range r.workers {
		w.progressed.Store(false)
	}
	for deadline := time.Now().Add(stallAfter); ; {
		time.Sleep(50 * time.Millisecond)
		var lacking []string
		if why := r.cluster.unwhole(); why != "" {
			lacking = append(lacking, why)
		}
		for _, w := range r.workers {
			if !w.progressed.Load() {
				lacking = append(lacking, w.name+" gets nothing done")
			}
		}
		if len(lacking) == 0 {
			return true
		}
		if time.Now().After(deadline) {
			r.stall(strings.Join(lacking, "; "))
			return false
		}
	}
}

func (r *run) stall(why string) {
	r.Edit(func(h *history.History) { h.Stalls = append(h.Stalls, why) })
}

// spawn gives a worker a client, and calls its turn again and again, with a rest in between.
// The worker must call progress whenever it gets something done, or it counts as stalled.
func (r *run) spawn(name string, rest time.Duration, turn func(client *kgo.Client, progress func()), opts ...kgo.Opt) {
	client := r.newClient(name, opts...)
	r.work(name, rest, func(progress func()) { turn(client, progress) }, client.Close)
}

// work is [run.spawn] for a worker that makes its own clients. It calls finish after the last turn.
func (r *run) work(name string, rest time.Duration, turn func(progress func()), finish func()) {
	w := &worker{name: name}
	r.workers = append(r.workers, w)
	r.working.Go(func() {
		defer finish()
		for r.ctx.Err() == nil {
			turn(func() { w.progressed.Store(true) })
			time.Sleep(rest)
		}
	})
}

func (r *run) newClient(name string, opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(r.clientOptions(name, opts...)...)
	if err != nil {
		panic(err) // Only a mistake in the options.
	}
	return client
}

func (r *run) clientOptions(name string, opts ...kgo.Opt) []kgo.Opt {
	return append([]kgo.Opt{
		kgo.SeedBrokers(r.cluster.Addrs()...), kgo.Dialer(r.cluster.dial), kgo.ClientID(name), kgo.DisableClientMetrics(),
		// Impatient clients retry in the middle of a fault.
		kgo.RequestTimeoutOverhead(time.Second), kgo.ProduceRequestTimeout(3 * time.Second), kgo.FetchMaxWait(500 * time.Millisecond),
		kgo.MetadataMinAge(200 * time.Millisecond), kgo.MetadataMaxAge(2 * time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
	}, opts...)
}
