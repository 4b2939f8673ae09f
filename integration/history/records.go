package history

import "slices"

// read returns every record that a consumer got, the final one included.
func (c *checker) read() []Record {
	records := slices.Clone(c.Final)
	for _, read := range c.Reads {
		records = append(records, read.Record)
	}
	return records
}

// checkPlaces holds that offsets and values pair up, whoever reported them.
func (c *checker) checkPlaces() {
	type place struct {
		Partition
		offset int64
	}
	records := c.read()
	for _, send := range c.Sends {
		// An open transaction's records are replicated like any others before they are acknowledged.
		if send.Outcome == Succeeded {
			records = append(records, send.Record)
		}
	}
	byPlace, byValue := map[place]Record{}, map[string]Record{}
	for _, r := range records {
		if first, seen := byPlace[place{r.Partition, r.Offset}]; !seen {
			byPlace[place{r.Partition, r.Offset}] = r
		} else if first != r {
			c.report(InconsistentOffset, "%s, and also %q", first, r.Value)
		}
		if first, seen := byValue[r.Value]; !seen {
			byValue[r.Value] = r
		} else if first != r {
			c.report(Duplicate, "%s, and also at %s@%d", first, r.Partition, r.Offset)
		}
	}
}

// checkOrigins holds that whatever was read comes from a send that may have taken effect.
func (c *checker) checkOrigins() {
	sends := map[string]Send{}
	for _, send := range c.Sends {
		sends[send.Value] = send
	}
	for _, r := range c.read() {
		switch send, sent := sends[r.Value]; {
		case !sent || send.Partition != r.Partition:
			c.report(Phantom, "%s was never sent there", r)
		case send.Outcome == Failed:
			c.report(AbortedRead, "%s was read, but its send failed", r)
		case c.Transactions[send.Transaction] == Failed:
			c.report(AbortedRead, "%s was read, but its transaction %s failed", r, send.Transaction)
		}
	}
}

func (c *checker) checkLosses() {
	lost := map[string]bool{}
	for _, send := range c.Sends {
		if send.Outcome == Succeeded && send.Transaction == "" && !c.kept[send.Value] {
			lost[send.Value] = true
			c.report(LostWrite, "%s was acknowledged, and is gone", send.Record)
		}
	}
	for _, read := range c.Reads {
		if !c.kept[read.Value] && !lost[read.Value] {
			lost[read.Value] = true
			c.report(LostWrite, "%s was read by %s, and is gone", read.Record, read.Consumer)
		}
	}
}

// stream is one client's dealings with one partition.
type stream struct {
	client    string
	partition Partition
}

// checkSendOrder leaves out the sends with an unknown outcome, which may arrive at any time.
func (c *checker) checkSendOrder() {
	latest := map[stream]Record{}
	for _, send := range c.Sends {
		if send.Outcome != Succeeded {
			continue
		}
		s := stream{send.Producer, send.Partition}
		if last, sent := latest[s]; sent && send.Offset < last.Offset {
			c.report(ReorderedSend, "%s sent %s before %s", send.Producer, last, send.Record)
		}
		latest[s] = send.Record
	}
}

// checkReadOrder counts a gap as a skip only if someone read a record in it.
func (c *checker) checkReadOrder() {
	offsets := map[Partition][]int64{}
	for _, r := range c.read() {
		offsets[r.Partition] = append(offsets[r.Partition], r.Offset)
	}
	for _, held := range offsets {
		slices.Sort(held)
	}
	next := map[stream]int64{}
	for _, read := range c.Reads {
		if !read.Fixed {
			continue
		}
		s, held := stream{read.Consumer, read.Partition}, offsets[read.Partition]
		if read.Offset < next[s] {
			c.report(Rewind, "%s read %s after offset %d", read.Consumer, read.Record, next[s]-1)
		} else if i, _ := slices.BinarySearch(held, next[s]); held[i] < read.Offset {
			c.report(Skip, "%s read %s without offset %d", read.Consumer, read.Record, held[i])
		}
		next[s] = read.Offset + 1
	}
}
