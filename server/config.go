package server

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/controller/command"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/host"
)

// Config says how a broker runs. The zero value serves ./kiesel-data on 127.0.0.1:9092.
type Config struct {
	// Listen is the host:port of the first listener for clients. Port 0 picks a free one.
	Listen string

	// DataDir is the data folder, which is made if it is missing.
	DataDir string

	// Memory keeps the data folder in memory, so that nothing outlasts the broker.
	Memory bool

	// Fsync syncs the disk before every acknowledgement, so that a power cut loses nothing.
	Fsync bool

	// Settings holds broker settings by Kafka's names. Listen and DataDir win over them.
	Settings map[string]string

	// Topics are created at the start, unless they exist.
	Topics []Topic

	// Logger takes the broker's log. The zero value discards it.
	Logger zerolog.Logger

	// Host lets Kiesel's own packages replace the disk, network and calendar, and reach inside. Leave it unset.
	Host host.Host
}

// Topic is a topic to create. A zero number stands for the broker's default.
type Topic struct {
	Name       string
	Partitions int
	Replicas   int
}

// plan is a [Config] that has been checked, with its defaults filled in.
type plan struct {
	Config
	static    config.Static
	broker    *config.Broker
	listeners []config.Listener
	topics    []command.CreateTopic
}

func (c Config) plan() (p plan, err error) {
	var given []config.Given
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		given = append(given, config.Given{Name: name, Value: c.Settings[name], Origin: "the broker's settings"})
	}
	if p.static, err = config.Merge(given); err != nil {
		return p, err
	}
	view := config.View{Static: p.static.Values}
	if p.listeners, err = view.Listeners(); err != nil {
		return p, err
	}
	if c.Listen != "" && slices.ContainsFunc(p.listeners, isForClients) {
		if _, _, err := net.SplitHostPort(c.Listen); err != nil {
			return p, fmt.Errorf("cannot listen on %q; give HOST:PORT, such as 127.0.0.1:9092", c.Listen)
		}
		p.listeners[slices.IndexFunc(p.listeners, isForClients)].Address = c.Listen
		p.static.Values["listeners"] = describeListeners(p.listeners)
	}
	if c.DataDir != "" {
		p.static.Values["log.dirs"] = c.DataDir
	}
	for _, topic := range c.Topics {
		create, err := command.NewTopic(topic.Name, topic.Partitions, topic.Replicas)
		if err != nil {
			return p, err
		}
		p.topics = append(p.topics, create)
	}
	p.broker = view.Broker()
	if err := p.broker.Cluster.Check(p.broker.NodeID); err != nil {
		return p, err
	}
	c.DataDir = cmp.Or(c.DataDir, p.broker.LogDirs[0])
	p.Config = c.withHost()
	return p, nil
}

func (c Config) withHost() Config {
	if c.Host.FS == nil && c.Memory {
		c.Host.FS = disk.NewMemory()
	}
	if c.Host.Network == nil {
		c.Host.Network = host.TCP{}
	}
	if c.Host.Calendar == nil {
		c.Host.Calendar = new(clock.Calendar)
	}
	return c
}

func isForClients(l config.Listener) bool { return !l.ForControllers }

func describeListeners(listeners []config.Listener) string {
	var described []string
	for _, l := range listeners {
		described = append(described, l.Name+"://"+l.Address)
	}
	return strings.Join(described, ",")
}
