package history

import (
	"slices"
	"testing"
)

var p0, p1 = Partition{"t", 0}, Partition{"t", 1}

func at(offset int64, value string) Record { return Record{p0, offset, value} }

func sent(outcome Outcome, transaction string, records ...Record) (sends []Send) {
	for _, r := range records {
		sends = append(sends, Send{Record: r, Producer: "p", Transaction: transaction, Outcome: outcome})
	}
	return sends
}

func polled(fixed bool, records ...Record) (reads []Read) {
	for _, r := range records {
		reads = append(reads, Read{Record: r, Consumer: "c", Fixed: fixed})
	}
	return reads
}

func position(offset int64) Position { return Position{"g", p1, offset} }

// Each of these takes one unit of time.
func commit(began, offset int64, outcome Outcome) Commit {
	return Commit{Position: position(offset), Span: Span{began, began + 1}, Outcome: outcome}
}

func commitIn(transaction string, began, offset int64) Commit {
	return Commit{Position: position(offset), Span: Span{began, began + 1}, Transaction: transaction}
}

func lookup(began, offset int64) Lookup { return Lookup{position(offset), Span{began, began + 1}} }

func TestCheck(t *testing.T) {
	a, b, c := at(0, "a"), at(1, "b"), at(5, "c")
	all, acked := []Record{a, b, c}, sent(Succeeded, "", a, b, c)
	ended := func(outcome Outcome) map[string]Outcome { return map[string]Outcome{"x": outcome} }
	final := func(offset int64) []Position { return []Position{position(offset)} }
	for _, test := range []struct {
		name    string
		history History
		want    []Kind
	}{
		{"a gap in the offsets", History{Sends: acked, Reads: polled(true, all...), Final: all}, nil},
		{"unknown sends land late or never", History{Sends: sent(Unknown, "", c, b, a), Final: []Record{a, c}}, nil},
		{"a group member jumps about", History{Sends: acked, Reads: polled(false, c, a), Final: all}, nil},
		{"two values read at one offset", History{
			Sends: sent(Unknown, "", a, b), Reads: polled(false, at(0, "b")), Final: []Record{a}, Unfinished: true,
		}, []Kind{InconsistentOffset}},
		{"an acknowledged value is overwritten", History{
			Sends: sent(Succeeded, "", a, at(0, "b")), Final: []Record{at(0, "b")},
		}, []Kind{InconsistentOffset, LostWrite}},
		{"a value is stored twice", History{Sends: sent(Unknown, "", a), Final: []Record{a, at(1, "a")}}, []Kind{Duplicate}},
		{"a value is acknowledged at another offset", History{Sends: sent(Succeeded, "", at(3, "a")), Final: []Record{a}}, []Kind{Duplicate}},
		{"an acknowledged value is gone", History{Sends: acked, Final: []Record{a, b}}, []Kind{LostWrite}},
		{"a value that was read is gone", History{Sends: sent(Unknown, "", a), Reads: polled(true, a)}, []Kind{LostWrite}},
		{"a failed send is read", History{Sends: sent(Failed, "", a), Final: []Record{a}}, []Kind{AbortedRead}},
		{"a value comes from nowhere", History{Final: []Record{a}}, []Kind{Phantom}},
		{"a value changes partition", History{Sends: sent(Unknown, "", a), Final: []Record{{p1, 0, "a"}}}, []Kind{Phantom}},
		{"a consumer skips", History{Sends: acked, Reads: polled(true, a, c), Final: all}, []Kind{Skip}},
		{"a consumer skips the start", History{Sends: acked, Reads: polled(true, b, c), Final: all}, []Kind{Skip}},
		{"a consumer repeats", History{Sends: acked, Reads: polled(true, a, b, b, c), Final: all}, []Kind{Rewind}},
		{"sends change places", History{Sends: sent(Succeeded, "", b, a, c), Final: all}, []Kind{ReorderedSend}},
		{"a stall hides what is missing", History{Sends: acked, Stalls: []string{"p"}, Unfinished: true}, []Kind{Stall}},

		{"a client commits a lower offset", History{
			Commits: []Commit{commit(10, 7, Succeeded), commit(20, 3, Succeeded)},
			Lookups: []Lookup{lookup(1, -1), lookup(15, 7), lookup(20, 7)}, FinalPositions: final(3),
		}, nil},
		{"an unknown commit lands late", History{
			Commits: []Commit{commit(10, 3, Unknown), commit(20, 7, Succeeded)}, Lookups: []Lookup{lookup(30, 7), lookup(40, 3)},
		}, nil},
		{"a position goes back", History{
			Commits: []Commit{commit(10, 3, Succeeded), commit(20, 7, Succeeded)}, Lookups: []Lookup{lookup(30, 3)},
		}, []Kind{LostCommit}},
		{"a position vanishes", History{Commits: []Commit{commit(10, 3, Succeeded)}, FinalPositions: final(-1)}, []Kind{LostCommit}},
		{"a position that was seen goes back", History{
			Commits: []Commit{commit(10, 3, Succeeded), commit(20, 7, Unknown)}, Lookups: []Lookup{lookup(40, 3), lookup(30, 7)},
		}, []Kind{LostCommit}},
		{"a failed commit is stored", History{Commits: []Commit{commit(10, 3, Failed)}, FinalPositions: final(3)}, []Kind{LostCommit}},

		{"transactions interleave", History{
			Sends:        slices.Concat(sent(Succeeded, "x", a), sent(Succeeded, "y", b), sent(Succeeded, "x", c)),
			Transactions: map[string]Outcome{"x": Succeeded, "y": Failed}, Reads: polled(true, a, c), Final: []Record{a, c},
			Commits: []Commit{commitIn("x", 10, 3), commitIn("y", 20, 7)}, FinalPositions: final(3),
		}, nil},
		{"an unknown transaction is tried again", History{
			Sends: slices.Concat(sent(Succeeded, "y", a), sent(Succeeded, "x", b)), Transactions: ended(Succeeded), Final: []Record{b},
			Commits: []Commit{commitIn("y", 10, 3), commitIn("x", 20, 3)}, FinalPositions: final(3),
		}, nil},
		{"a later transaction moves the position on", History{
			Sends: sent(Succeeded, "x", a), Transactions: ended(Succeeded), Final: []Record{a},
			Commits: []Commit{commitIn("x", 10, 3), commitIn("y", 20, 7)}, FinalPositions: final(7),
		}, nil},
		{"an aborted transaction is read", History{
			Sends: sent(Succeeded, "x", a), Transactions: ended(Failed), Final: []Record{a},
		}, []Kind{AbortedRead, TornTransaction}},
		{"a committed transaction is gone", History{Sends: sent(Succeeded, "x", a), Transactions: ended(Succeeded)}, []Kind{TornTransaction}},
		{"half of an unknown transaction is there", History{Sends: sent(Succeeded, "x", a, b), Final: []Record{a}}, []Kind{TornTransaction}},
		{"a position moves without its records", History{
			Sends: sent(Succeeded, "x", a), Commits: []Commit{commitIn("x", 10, 3)}, FinalPositions: final(3),
		}, []Kind{TornTransaction}},
		{"records land without their position", History{
			Sends: sent(Succeeded, "x", a), Final: []Record{a},
			Commits: []Commit{commit(1, 2, Succeeded), commitIn("x", 10, 3)}, FinalPositions: final(2),
		}, []Kind{TornTransaction}},
		{"an aborted transaction moves its position", History{
			Transactions: ended(Failed), Commits: []Commit{commitIn("x", 10, 3)}, FinalPositions: final(3),
		}, []Kind{LostCommit, TornTransaction}},
	} {
		t.Run(test.name, func(t *testing.T) {
			anomalies := Check(test.history)
			var got []Kind
			for _, anomaly := range anomalies {
				got = append(got, anomaly.Kind)
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("found %v, want %v", anomalies, test.want)
			}
		})
	}
}

func TestEachInputIsTransformedOnce(t *testing.T) {
	input, x, y := Record{p1, 0, "in"}, at(0, "x"), at(1, "y")
	for _, test := range []struct {
		name     string
		kept     []Record
		position int64
		want     []Kind
	}{
		{"once, on the second try", []Record{y}, 1, nil},
		{"not yet", nil, 0, nil},
		{"twice", []Record{x, y}, 1, []Kind{Duplicate}},
		{"never", nil, 1, []Kind{LostWrite}},
		{"ahead of the position", []Record{x}, 0, []Kind{TornTransaction}},
	} {
		t.Run(test.name, func(t *testing.T) {
			anomalies := Check(History{
				Sends:   []Send{{Record: input}, {Record: x, Input: "in"}, {Record: y, Input: "in"}},
				Commits: []Commit{commit(1, test.position, Succeeded)}, TransformingGroup: "g",
				Final: append(test.kept, input), FinalPositions: []Position{position(test.position)},
			})
			if !slices.EqualFunc(anomalies, test.want, func(a Anomaly, kind Kind) bool { return a.Kind == kind }) {
				t.Errorf("found %v, want %v", anomalies, test.want)
			}
		})
	}
}

func TestRecordedSendIsUnknownUntilItIsSettled(t *testing.T) {
	var r Recorder
	r.Send(Send{Record: at(0, "a")})
	for i, value := range []string{"b", "c"} {
		r.Send(Send{Record: at(0, value)})(Succeeded, int64(4+i))
	}
	want := "lost write (2): \"b\" at t-0@4 was acknowledged, and is gone\n"
	if got := Summarize(Check(r.History())); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
