package soak

import (
	"slices"
	"testing"
)

func TestSeedFixesTheSchedule(t *testing.T) {
	first, again, other := newSchedule(1), newSchedule(1), newSchedule(2)
	if other.seed = first.seed; first.String() != again.String() || first.String() == other.String() {
		t.Errorf("seeds 1, 1 and 2 gave\n%s\n%s\n%s", first, again, other)
	}
}

func TestSchedulesHoldEveryFaultWithinThePromise(t *testing.T) {
	drawn := map[step]bool{}
	for seed := range uint64(200) {
		s := newSchedule(1 + seed)
		for _, r := range s.rounds {
			var losses []target
			for _, next := range r.steps {
				drawn[step{fault: next.fault, target: next.target}] = true
				if next.fault == emptyDisk || next.fault == powerCut && !s.fsync {
					losses = append(losses, next.target)
				}
			}
			if len(losses) > 1 || slices.Contains(losses, minority) || slices.Contains(losses, everyone) {
				t.Fatalf("more than one broker loses data in a round of\n%s", s)
			}
		}
	}
	for _, f := range faults {
		wanted := targets
		switch f {
		case emptyDisk:
			wanted = singleTargets
		case sever:
			wanted = []target{follower}
		case heal, restart:
			wanted = []target{everyone}
		}
		for _, whom := range wanted {
			if !drawn[step{fault: f, target: whom}] {
				t.Errorf("no schedule has %q", string(f)+" "+string(whom))
			}
		}
	}
}
