package pace

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestSignalHoldsOneWakeUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		s := NewSignal()
		s.Raise()
		s.Raise()
		if first, second := s.Wait(ctx), s.Wait(ctx); !first || second {
			t.Errorf("woken %t and then %t, want only the first", first, second)
		}
	})
}

func TestBackoffDoublesToItsMaximumUntilItIsReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := Backoff{Max: 5 * time.Millisecond}
		var millis []int64
		for i := range 6 {
			if i == 5 {
				b.Reset()
			}
			began := time.Now()
			b.Wait(t.Context(), nil)
			millis = append(millis, time.Since(began).Milliseconds())
			if b.AtMax() != (millis[i] == 5) {
				t.Errorf("AtMax is %t after a pause of %d ms", b.AtMax(), millis[i])
			}
		}
		if want := []int64{1, 2, 4, 5, 5, 1}; !slices.Equal(millis, want) {
			t.Errorf("paused %v ms, want %v", millis, want)
		}
	})
}

func TestBackoffIsCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, began, sooner := Backoff{Max: time.Second}, time.Now(), NewSignal()
		ctx, cancel := context.WithCancel(t.Context())
		sooner.Raise()
		woken := b.Wait(ctx, sooner)
		cancel()
		if goOn := b.Wait(ctx, nil); !woken || goOn || time.Since(began) > 0 {
			t.Errorf("got %t and %t after %v, want true and false at once", woken, goOn, time.Since(began))
		}
	})
}
