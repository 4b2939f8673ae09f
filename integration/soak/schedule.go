// Package soak runs real clients against a cluster under seeded faults, and checks their history.
//
// Each seed runs in a testing/synctest bubble, over a network and disks in memory. franz-go
// works there only with the build tag synctests, which `make soak` sets. A seed fixes the
// schedule, but not the order in which goroutines run, so a failure may take several runs to recur.
package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/kiesel-mq/kiesel/integration/history"
)

// fault is what a step does.
type fault string

const (
	kill      fault = "kill"
	terminate fault = "stop cleanly"
	powerCut  fault = "cut the power of"
	emptyDisk fault = "kill and empty the disk of"
	fillDisk  fault = "fill the disk of"
	breakDisk fault = "fail the writes of, and then kill,"

	pause  fault = "pause"                    // nothing passes, to brokers or to clients
	split  fault = "split off"                // from the other brokers; clients still get through
	mute   fault = "hold broker traffic from" // one way
	deafen fault = "hold broker traffic to"
	sever  fault = "cut the leader's link to"

	loseRequests  fault = "lose requests to"
	loseReplies   fault = "lose replies from"
	delayRequests fault = "delay requests to"
	delayReplies  fault = "delay replies from"

	heal    fault = "heal the network and the disks of"
	restart fault = "restart"
)

// A fault is listed as often as it should be drawn.
var faults = []fault{
	kill, kill, kill, terminate, powerCut, powerCut, powerCut, emptyDisk, fillDisk, breakDisk,
	pause, pause, split, split, mute, deafen, sever, sever,
	loseRequests, loseReplies, delayRequests, delayReplies, heal, heal, restart, restart,
}

// target is whom a step hits. Which brokers those are is settled only then.
type target string

const (
	leader     target = "the leader"
	follower   target = "a follower"
	controller target = "the controller"
	minority   target = "a minority"
	everyone   target = "all"
)

var (
	singleTargets = []target{leader, leader, leader, follower, follower, controller}
	targets       = append(slices.Clone(singleTargets), minority, everyone)
)

type step struct {
	fault  fault
	target target
	pick   int // chooses among followers or minorities
	kept   int // the percentage of unsynced data that outlasts a power cut
	wait   time.Duration
}

// round is faults that overlap. After it they all end, and the cluster must become whole.
type round struct {
	focus history.Partition // whose leader and followers are meant
	steps []step
}

type schedule struct {
	seed    uint64
	brokers int
	fsync   bool
	rounds  []round

	consumerProtocol bool // for the transformers, instead of the classic one
}

const (
	roundsPerSeed    = 6
	maxStepsPerRound = 5
)

func newSchedule(seed uint64) schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	s := schedule{seed: seed, brokers: draw(random, []int{3, 3, 5}), fsync: random.IntN(3) == 0, consumerProtocol: random.IntN(2) == 0}
	for range roundsPerSeed {
		r := round{focus: draw(random, append(partitions(), offsetsPartition, transactionsPartition))}
		for count := 2 + random.IntN(maxStepsPerRound-1); len(r.steps) < count; {
			if next := newStep(random); s.keepsPromise(append(r.steps, next)) {
				r.steps = append(r.steps, next)
			}
		}
		s.rounds = append(s.rounds, r)
	}
	return s
}

func newStep(random *rand.Rand) step {
	// The waits end within a message's flight, before a failover, and around or after one.
	longest := draw(random, []int{20, 600, 3000, 4000})
	s := step{
		fault: draw(random, faults), target: draw(random, targets), pick: random.IntN(60), kept: 10 * random.IntN(10),
		wait: time.Duration(longest/4+random.IntN(longest*3/4)) * time.Millisecond,
	}
	switch s.fault {
	case heal, restart:
		s.target = everyone
	case sever:
		s.target = follower
	}
	return s
}

// keepsPromise reports whether a round must lose nothing. With min.insync.replicas=2 that is so
// while one broker at most loses data, which also leaves a majority of the voters their disks.
func (s schedule) keepsPromise(steps []step) bool {
	losses := 0
	for _, step := range steps {
		if step.fault == emptyDisk || step.fault == powerCut && !s.fsync {
			if losses++; losses > 1 || !slices.Contains(singleTargets, step.target) {
				return false
			}
		}
	}
	return true
}

func draw[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (s step) String() string {
	text := fmt.Sprintf("%s %s", s.fault, s.target)
	if s.fault == powerCut {
		text += fmt.Sprintf(", keeping %d%% of what is unsynced", s.kept)
	}
	return fmt.Sprintf("%s; wait %v", text, s.wait)
}

func (s schedule) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d: %d brokers, fsync %t, consumer protocol %t\n", s.seed, s.brokers, s.fsync, s.consumerProtocol)
	for i, r := range s.rounds {
		fmt.Fprintf(&text, "round %d, on %s\n", i+1, r.focus)
		for _, step := range r.steps {
			fmt.Fprintf(&text, "  %s\n", step)
		}
	}
	return text.String()
}
