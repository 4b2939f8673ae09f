package local

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/kiesel-mq/kiesel/internal/clock"
	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/disk"
	"github.com/kiesel-mq/kiesel/internal/host"
)

// plan gives each broker its config. It binds their ports, because each must know
// the voters' before it starts; release closes those that no broker has taken.
func (c *Cluster) plan(opts Options) (release func(), err error) {
	settings := config.View{Static: opts.Settings}.Broker()
	count := opts.Brokers
	if count < 1 || count > MaxBrokers {
		return func() {}, fmt.Errorf("a cluster in one process has 1 to %d brokers, not %d", MaxBrokers, count)
	}
	opts.Host.Calendar = cmp.Or(opts.Host.Calendar, new(clock.Calendar))
	for i := range count {
		b := &broker{id: settings.NodeID + int32(i), config: opts.Config}
		b.config.Settings = maps.Collect(maps.All(opts.Settings))
		if opts.Memory && opts.Host.FS == nil {
			b.config.Host.FS = disk.NewMemory() // It must outlast a restart.
		}
		if count > 1 {
			b.config.Settings["node.id"] = strconv.Itoa(int(b.id))
			b.config.DataDir = filepath.Join(cmp.Or(opts.DataDir, settings.LogDirs[0]), disk.BrokerFolder(b.id))
			b.config.Logger, b.config.Topics = opts.Logger.With().Int32("node", b.id).Logger(), nil
		}
		if opts.Customize != nil {
			opts.Customize(b.id, &b.config)
		}
		c.brokers = append(c.brokers, b)
	}
	if count == 1 {
		return func() {}, nil
	}
	if err := checkShared(opts, cmp.Or(opts.DataDir, settings.LogDirs[0]), c.IDs()); err != nil {
		return func() {}, err
	}
	return c.connect(cmp.Or(opts.Listen, "127.0.0.1:9092"))
}

// checkShared refuses what cannot hold for several brokers at once.
func checkShared(opts Options, dir string, ids []int32) error {
	for _, name := range []string{
		"listeners", "advertised.listeners", "process.roles", "controller.quorum.voters", "controller.quorum.bootstrap.servers",
	} {
		if _, set := opts.Settings[name]; set {
			return fmt.Errorf("%s describes one node, and cannot be set for %d brokers in one process; use --listen", name, opts.Brokers)
		}
	}
	if !opts.Memory && opts.Host.FS == nil && opts.Customize == nil {
		return disk.CheckShared(dir, ids)
	}
	return nil
}

func (c *Cluster) connect(listen string) (release func(), err error) {
	var networks []*boundNetwork
	release = func() {
		for _, n := range networks {
			n.release()
		}
	}
	hostName, portText, err := net.SplitHostPort(listen)
	firstPort, portErr := strconv.Atoi(portText)
	if err != nil || portErr != nil {
		return release, fmt.Errorf("cannot listen on %q; give HOST:PORT, such as 127.0.0.1:9092", listen)
	}
	var voters []string
	for i, b := range c.brokers {
		port := firstPort
		if port != 0 {
			port += i
		}
		network := &boundNetwork{Network: cmp.Or[host.Network](b.config.Host.Network, host.TCP{})}
		socket, err := host.Bind(network.Network, net.JoinHostPort(hostName, strconv.Itoa(port)))
		if err != nil {
			return release, err
		}
		network.socket.Store(&socket)
		networks = append(networks, network)
		_, bound, _ := net.SplitHostPort(socket.Addr().String())
		b.config.Listen, b.config.Host.Network = net.JoinHostPort(hostName, bound), network
		if i < votersAmong(len(c.brokers)) {
			voters = append(voters, fmt.Sprintf("%d@%s", b.id, net.JoinHostPort(host.Local(hostName), bound)))
		}
	}
	for _, b := range c.brokers {
		b.config.Settings["controller.quorum.voters"] = strings.Join(voters, ",")
	}
	return release, nil
}

// votersAmong never gives two: they could lose neither.
func votersAmong(brokers int) int {
	if brokers < 3 {
		return 1
	}
	return 3
}

// boundNetwork hands a broker the socket that was bound for it. A restart binds anew.
type boundNetwork struct {
	host.Network
	socket atomic.Pointer[net.Listener]
}

func (n *boundNetwork) Listen(address string) (net.Listener, error) {
	if socket := n.socket.Swap(nil); socket != nil {
		return *socket, nil
	}
	return n.Network.Listen(address)
}

func (n *boundNetwork) release() {
	if socket := n.socket.Swap(nil); socket != nil {
		(*socket).Close()
	}
}
