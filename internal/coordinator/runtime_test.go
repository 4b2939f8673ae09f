package coordinator

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

func TestOnlyTheLeaderCoordinates(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		wantErr(t, f.read(), kerr.NotCoordinator)
		f.elect(2)
		wantErr(t, f.read(), kerr.NotCoordinator)
		f.elect(1)
		wantErr(t, f.add("a"), nil)

		waiting := f.park()
		f.elect(2)
		wantErr(t, <-waiting, kerr.NotCoordinator)
		f.elect(1)
		f.wantValues("a")

		waiting = f.park()
		f.Close()
		wantErr(t, <-waiting, kerr.NotCoordinator)
		wantErr(t, f.read(), kerr.NotCoordinator)
	})
}

func TestRequestsWaitForTheLoadButMetadataDoesNot(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.log.slow = make(chan struct{})
		f.elect(1)
		synctest.Wait()
		if f.log.loadCount() != 1 {
			t.Fatal("the load did not start by itself")
		}
		stale := start(f.read)
		wantWaiting(t, stale)
		f.elect(1)
		wantErr(t, <-stale, kerr.NotCoordinator)

		added := start(func() error { return f.add("c") })
		wantWaiting(t, added)
		close(f.log.slow)
		wantErr(t, <-added, nil)
		f.wantValues("a", "b", "c")
	}, "a", "b")
}

func TestANewTopicIsNotOpenedUntilAsked(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.apply(metadata.Record{ClusterID: "running"})
		f.elect(1)
		if synctest.Wait(); f.log.loadCount() != 0 {
			t.Fatal("an empty partition was loaded")
		}
		f.wantValues()
	})
}

func TestALogThatDoesNotReplayIsNotServed(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		wantErr(t, f.read(), kerr.UnknownServerError)
	}, "a", "garbage")
}

func TestAnswersWaitForEverythingWrittenSoFar(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.log.lagging = make(chan struct{})
		f.elect(1)
		write := start(func() error { return f.add("a") })
		read := start(f.read)
		wantWaiting(t, write)
		wantWaiting(t, read)
		close(f.log.lagging)
		wantErr(t, <-write, nil)
		wantErr(t, <-read, nil)
	})
}

func TestLoadedRecordsThatNeverCommitTimeOut(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.log.lagging = make(chan struct{})
		f.elect(1)
		began := time.Now()
		wantErr(t, f.read(), kerr.CoordinatorNotAvailable)
		if waited := time.Since(began); waited != commitTimeout {
			t.Fatalf("waited %v, want %v", waited, commitTimeout)
		}
	}, "uncommitted")
}

func TestAFailedAppend(t *testing.T) {
	for name, test := range map[string]struct {
		failure, want     error
		anticipate, loses bool
	}{
		"too few replicas":   {failure: kerr.NotEnoughReplicas, want: kerr.CoordinatorNotAvailable},
		"too large":          {failure: kerr.MessageTooLarge, want: kerr.UnknownServerError},
		"after anticipating": {failure: kerr.NotEnoughReplicas, want: kerr.CoordinatorNotAvailable, anticipate: true, loses: true},
		"disk error":         {failure: kerr.KafkaStorageError, want: kerr.NotCoordinator, loses: true},
		"term ended":         {failure: kerr.NotLeaderForPartition, want: kerr.NotCoordinator, loses: true},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(t *testing.T, f *fixture) {
				f.elect(1)
				bystander := f.park()
				f.log.fail(test.failure)
				wantErr(t, f.do(func(l *list, step *Step) {
					if step.Write(entry("b")); test.anticipate {
						step.Anticipate()
						l.values = nil
					}
				}), test.want)
				if test.loses {
					wantErr(t, <-bystander, kerr.NotCoordinator)
				} else {
					wantWaiting(t, bystander)
				}
				f.wantValues("a")
			}, "a")
		})
	}
}

func TestAPanicReloadsTheShard(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		spoil := func(l *list) { l.values = nil; panic("broken invariant") }

		bystander := f.park()
		wantErr(t, f.do(func(l *list, _ *Step) { spoil(l) }), kerr.UnknownServerError)
		wantErr(t, <-bystander, kerr.NotCoordinator)
		f.wantValues("a")

		bystander = f.park()
		wantErr(t, f.do(func(l *list, step *Step) { step.After(new(Timer), time.Second, func(*Step) { spoil(l) }) }), nil)
		wantErr(t, <-bystander, kerr.NotCoordinator)
		f.wantValues("a")
	}, "a")
}

func TestTimersFireInOrderAndOnTime(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		began := time.Now()
		var moved, cancelled Timer
		set := func(step *Step, timer *Timer, name string, d time.Duration) {
			step.After(timer, d, func(step *Step) { step.Write(entry(name + " " + step.Now.Sub(began).String())) })
		}
		wantErr(t, f.do(func(_ *list, step *Step) { set(step, new(Timer), "late", 3*time.Second) }), nil)
		wantErr(t, f.do(func(_ *list, step *Step) {
			set(step, &moved, "moved", time.Second)
			set(step, &cancelled, "cancelled", time.Second)
			set(step, new(Timer), "early", 2*time.Second)
		}), nil)
		_, err := Await(t.Context(), f.Runtime, "key", func(_ *list, step *Step, reply *Reply[int]) {
			set(step, &moved, "moved", 3*time.Second)
			step.Cancel(&cancelled)
			step.After(new(Timer), time.Minute, func(step *Step) { reply.Send(step, 0) })
		})
		wantErr(t, err, nil)
		f.wantValues("early 2s", "late 3s", "moved 3s")
		if f.shardFor("key").live.alarm.timer != nil {
			t.Fatal("a real timer runs with nothing to wait for")
		}
	})
}

func TestAWaitingRequestEndsWithItsContext(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		var kept *Reply[int]
		_, err := Await(ctx, f.Runtime, "key", func(_ *list, _ *Step, reply *Reply[int]) { kept = reply })
		wantErr(t, err, kerr.CoordinatorNotAvailable)
		wantErr(t, f.do(func(_ *list, step *Step) { kept.Send(step, 1) }), nil)
	})
}

func TestABroadcastPrecedesLaterRequestsEvenIfItFailsAtFirst(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		f.log.fail(kerr.NotEnoughReplicas)
		f.Broadcast(func(_ *list, step *Step) { step.Write(entry("broadcast")) })
		wantErr(t, f.read(), kerr.CoordinatorNotAvailable)
		wantErr(t, f.Each(t.Context(), func(*list, *Step) {}), kerr.CoordinatorNotAvailable)
		f.log.fail(nil)
		wantErr(t, f.add("request"), nil)
		f.wantValues("broadcast", "request")
	})
}

func TestBatchesSplitOnlyBetweenWrites(t *testing.T) {
	run(t, func(t *testing.T, f *fixture) {
		f.elect(1)
		large := entry(strings.Repeat("x", sharedBatchBytes))
		wantErr(t, f.do(func(_ *list, step *Step) {
			step.Write(entry("a"))
			step.Write(entry("b"))
			step.Write(large, large, large)
			step.Write(entry("c"))
		}), nil)
		var counts []int32
		for _, batch := range f.log.batches {
			counts = append(counts, batch.Count())
		}
		if want := []int32{2, 3, 1}; !slices.Equal(counts, want) {
			t.Fatalf("the batches hold %v records, want %v", counts, want)
		}
	})
}

func TestPartitionForIsJavas(t *testing.T) {
	for key, want := range map[string]int32{
		"":                   0,
		"billing":            9,  // its hash is negative
		"polygenelubricants": 0,  // its hash is the smallest int32
		"😀":                  49, // two UTF-16 units
	} {
		if got := PartitionFor(key, 50); got != want {
			t.Errorf("PartitionFor(%q) = %d, want %d", key, got, want)
		}
	}
}
