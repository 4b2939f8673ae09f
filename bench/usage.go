package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// usage is what a piece of work cost the broker's processes, all together.
type usage struct {
	wall, cpu time.Duration
	peakBytes int64
}

func (c *cluster) eachProc(file string, read func(content string)) {
	for _, cmd := range c.processes {
		if content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", cmd.Process.Pid, file)); err == nil {
			read(string(content))
		}
	}
}

// cpu returns the user and system time so far.
func (c *cluster) cpu() (total time.Duration) {
	const tick, userField, systemField = 10 * time.Millisecond, 11, 12
	c.eachProc("stat", func(stat string) {
		fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
		for _, field := range []string{fields[userField], fields[systemField]} {
			ticks, _ := strconv.Atoi(field)
			total += time.Duration(ticks) * tick
		}
	})
	return total
}

// memory returns a line of /proc's status: VmRSS, or VmHWM for its peak.
func (c *cluster) memory(line string) (bytes int64) {
	c.eachProc("status", func(status string) {
		if _, rest, found := strings.Cut(status, line+":"); found {
			kib, _ := strconv.ParseInt(strings.Fields(rest)[0], 10, 64)
			bytes += kib << 10
		}
	})
	return bytes
}

func (c *cluster) resetPeak() {
	for _, cmd := range c.processes {
		// Where this is not allowed, the peak is that of the whole run so far.
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", cmd.Process.Pid), []byte("5"), 0)
	}
}
