package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

const never = math.MaxInt64

func (p Position) String() string { return fmt.Sprintf("%s of %s@%d", p.Group, p.Partition, p.Offset) }

// slot is where one position is stored.
type slot struct {
	group     string
	partition Partition
}

func (p Position) slot() slot { return slot{p.Group, p.Partition} }

// lookups returns all lookups in the order in which they ended, the final ones last.
func (c *checker) lookups() []Lookup {
	lookups := slices.Clone(c.Lookups)
	for _, position := range c.FinalPositions {
		lookups = append(lookups, Lookup{position, Span{never, never}})
	}
	slices.SortStableFunc(lookups, func(a, b Lookup) int { return cmp.Compare(a.Ended, b.Ended) })
	return lookups
}

// possibleCommits returns those that may have taken effect. One with an unknown outcome never ends.
func (c *checker) possibleCommits() map[slot][]Commit {
	commits := map[slot][]Commit{}
	for _, commit := range c.Commits {
		if commit.Transaction != "" {
			commit.Outcome = c.Transactions[commit.Transaction]
		}
		if commit.Outcome == Unknown {
			commit.Ended = never
		}
		if commit.Outcome != Failed {
			commits[commit.slot()] = append(commits[commit.slot()], commit)
		}
	}
	return commits
}

// checkPositions holds that a lookup shows a commit which no other is known to have replaced.
// Comparing offsets would not do: a client may commit a lower one, and a late request may land after its successor.
func (c *checker) checkPositions() {
	commits := c.possibleCommits()
	stored := map[slot][]Commit{} // known to have taken effect by their end
	for s, possible := range commits {
		stored[s] = slices.DeleteFunc(slices.Clone(possible), func(commit Commit) bool { return commit.Outcome != Succeeded })
	}
	for _, lookup := range c.lookups() {
		s := lookup.slot()
		var newest Commit
		for _, commit := range stored[s] {
			if commit.Ended < lookup.Began && commit.Began > newest.Began {
				newest = commit
			}
		}
		source := Commit{Span: Span{Began: never}}
		for _, commit := range commits[s] {
			if commit.Offset == lookup.Offset && commit.Began < min(lookup.Ended, source.Began) && commit.Ended > newest.Began {
				source = commit
			}
		}
		switch {
		case source.Began < never:
			source.Ended = lookup.Ended
			stored[s] = append(stored[s], source)
		case newest.Began > 0:
			c.report(LostCommit, "the position %s was found after %d had been stored", lookup.Position, newest.Offset)
		case lookup.Offset >= 0:
			c.report(LostCommit, "the position %s was found, but no commit can have stored it", lookup.Position)
		}
	}
}
