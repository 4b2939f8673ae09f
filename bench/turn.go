package main

import (
	"context"
	"fmt"
	"os"
	"syscall"
	"time"
)

// load is one kind of work. It reports one or more figures.
type load struct {
	name    string
	nodes   int
	run     func(*trial) error
	cold    bool // it starts a new broker itself
	last    bool // the broker is thrown away afterwards, so its topics need no deleting
	noKfake bool
}

func loads() []load {
	return []load{
		{name: "start", nodes: 1, run: firstRecord, cold: true},
		{name: "small-1", nodes: 1, run: func(t *trial) error { return smallRecords(t, 1, 40_000) }},
		{name: "small-64", nodes: 1, run: func(t *trial) error { return smallRecords(t, 64, 200_000) }},
		{name: "batches", nodes: 1, run: writeThenRead},
		{name: "wide", nodes: 1, run: writeWide},
		{name: "tail", nodes: 1, run: tailReaders},
		{name: "latency", nodes: 1, run: latency},
		{name: "transactions", nodes: 1, run: transactions},
		{name: "commits", nodes: 1, run: commits},
		{name: "perf-test", nodes: 1, run: perfTest},
		{name: "partitions", nodes: 1, run: manyPartitions, noKfake: true, last: true},
		{name: "recovery", nodes: 1, run: recovery, cold: true, noKfake: true, last: true},
		{name: "replicated", nodes: 3, run: replicated, noKfake: true, last: true},
	}
}

// trial is one load on one broker.
type trial struct {
	*cluster
	ctx   context.Context
	scale float64
	*results
	warmUp bool
	topics []string
}

// scaled returns a count at the run's size.
func (t *trial) scaled(full int) int { return max(1, int(float64(full)*t.scale)) }

// takeTurn runs every load once. A broker stays up from load to load, as in service.
func takeTurn(ctx context.Context, o options, name string, results *results) error {
	var c *cluster
	defer func() { c.remove() }()
	for _, l := range loads() {
		if !o.only.MatchString(l.name) || l.noKfake && name == kfakeName {
			continue
		}
		if c == nil || c.processes == nil || l.cold || len(c.addrs) != l.nodes {
			c.remove()
			var err error
			if c, err = newCluster(o, name, l.nodes); err != nil {
				return err
			}
		}
		fmt.Fprintln(os.Stderr, " ", l.name)
		if err := runLoad(ctx, c, l, results); err != nil {
			return fmt.Errorf("%s: %w\n%s", l.name, err, c.logTail())
		}
	}
	return nil
}

// runLoad runs a tenth of a load first, so that the JVM has compiled what it needs. All brokers get the same.
func runLoad(ctx context.Context, c *cluster, l load, results *results) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	trials := []*trial{{scale: c.scale / 10, warmUp: true}, {scale: c.scale}}
	if l.cold {
		trials = trials[1:]
	}
	for _, t := range trials {
		t.cluster, t.ctx, t.results = c, ctx, results
		if !l.cold {
			if err := c.start(ctx); err != nil {
				return err
			}
		}
		syscall.Sync() // The last load's dirty pages are not this one's to write.
		if err := l.run(t); err != nil {
			return err
		}
		if l.last && !t.warmUp {
			c.remove()
		} else if err := t.deleteTopics(); err != nil {
			return err
		}
	}
	return nil
}

// measure times work, and notes the broker's CPU time and peak memory during it.
func (t *trial) measure(work func() error) (usage, error) {
	t.resetPeak()
	cpu, began := t.cpu(), time.Now()
	err := work()
	return usage{wall: time.Since(began), cpu: t.cpu() - cpu, peakBytes: t.memory("VmHWM")}, err
}

// rate reports how many of something work does in a second.
func (t *trial) rate(row, unit string, count float64, work func() error) error {
	u, err := t.measure(work)
	if err == nil {
		t.report(figure{row, unit, moreIsBetter}, count/u.wall.Seconds(), u)
	}
	return err
}

// duration reports how long work takes.
func (t *trial) duration(row string, work func() error) error {
	u, err := t.measure(work)
	if err == nil {
		t.report(figure{row, "ms", lessIsBetter}, millis(u.wall), u)
	}
	return err
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

func (t *trial) report(f figure, value float64, u usage) {
	if !t.warmUp {
		fmt.Fprintf(os.Stderr, "    %s: %s %s, %.1f CPU s, %d MiB\n", f.row, number(value), f.unit, u.cpu.Seconds(), u.peakBytes>>20)
		t.results.add(f, t.name, sample{value, u})
	}
}
