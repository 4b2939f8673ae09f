package history

import (
	"fmt"
	"maps"
	"slices"
)

// checkTransactions holds that the records and positions of a transaction take effect together or not at all.
func (c *checker) checkTransactions() {
	present, missing := map[string]string{}, map[string]string{} // an example for each transaction
	for _, send := range c.Sends {
		switch {
		case send.Transaction == "":
		case c.kept[send.Value]:
			present[send.Transaction] = fmt.Sprintf("%q is there", send.Value)
		case send.Outcome == Succeeded:
			missing[send.Transaction] = fmt.Sprintf("%q is missing", send.Value)
		}
	}
	c.weighPositions(present, missing)
	for id, outcome := range c.Transactions {
		if outcome == Succeeded {
			present[id] = "it was committed"
		} else if outcome == Failed {
			missing[id] = "it failed"
		}
	}
	for _, id := range slices.Sorted(maps.Keys(present)) {
		if missing[id] != "" {
			c.report(TornTransaction, "%s: %s, but %s", id, present[id], missing[id])
		}
	}
}

// weighPositions adds what the stored positions prove of each transaction.
func (c *checker) weighPositions(present, missing map[string]string) {
	seen, final := map[Position]bool{}, map[slot]int64{}
	for _, lookup := range c.lookups() {
		seen[lookup.Position] = true
	}
	for _, position := range c.FinalPositions {
		final[position.slot()] = position.Offset
	}
	possible := c.possibleCommits()
	for _, commit := range c.Commits {
		if commit.Transaction == "" {
			continue
		}
		others := func(matches func(Commit) bool) bool {
			return slices.ContainsFunc(possible[commit.slot()], func(other Commit) bool {
				return other.Transaction != commit.Transaction && matches(other)
			})
		}
		// A transaction that is tried again commits the same position, which then proves nothing.
		if seen[commit.Position] && !others(func(other Commit) bool { return other.Offset == commit.Offset }) {
			present[commit.Transaction] = fmt.Sprintf("its position %s was stored", commit.Position)
		}
		last, known := final[commit.slot()]
		if known && last != commit.Offset && !others(func(other Commit) bool { return other.Offset == last && other.Ended > commit.Began }) {
			missing[commit.Transaction] = fmt.Sprintf("its position %s ended as %d", commit.Position, last)
		}
	}
}
