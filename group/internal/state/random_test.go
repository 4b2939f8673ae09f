package state_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// Whatever its members do, a group answers every request, and once they fall silent it
// ends up empty, with no timer left, in memory and in the log alike.
func TestAnyGroupComesToRest(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var transcript strings.Builder
		w := newWorld(t, &transcript)
		for range 60 {
			command := randomCommand(random)
			transcript.WriteString("> " + command + "\n")
			w.run(strings.Fields(command))
		}
		w.wait(time.Hour)
		_, ticking := w.timers.Next()
		unanswered := len(w.waiting)
		live, _ := w.machine.Describe(groupID)
		w.load()
		loaded, _ := w.machine.Describe(groupID)
		if ticking || unanswered > 0 || len(live.Members)+len(loaded.Members) > 0 || strings.Contains(live.State, "Rebalance") {
			t.Fatalf("seed %d: the group is %s (%s once loaded), with %d requests unanswered and timers %v, after:\n%s",
				seed, live.State, loaded.State, unanswered, ticking, &transcript)
		}
	}
}

func randomCommand(random *rand.Rand) string {
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	who := oneOf("a", "b", "c", "s instance=s", "s2 instance=s", "t instance=t")
	return oneOf(
		"join "+who, "join "+who+" version=5", "join "+who+" protocols=sticky,range",
		"join "+who+oneOf(" protocols=sticky", " topics=audit", " rebalance=1s", " session=2m"),
		"sync "+who, "sync a b c s s2 t", "heartbeat "+who, "commit "+who, "leave "+who,
		"wait "+oneOf("1s", "6s", "31s"),
		oneOf("restart", "age 200h", "delete-group", "set max-size=2", "set max-size=9 initial-delay=3s"),
	)
}
