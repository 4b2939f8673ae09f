package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	kafka     = "kafka"
	kiesel    = "kiesel"
	kfakeName = "kfake"
)

// cluster is the processes of one kind of broker.
type cluster struct {
	options
	name      string
	root      string
	addrs     []string
	commands  [][]string
	processes []*exec.Cmd
}

func newCluster(o options, name string, nodes int) (*cluster, error) {
	root, err := os.MkdirTemp(o.dir, name)
	if err != nil {
		return nil, err
	}
	addrs, err := freeAddrs(2 * nodes)
	if err != nil {
		return nil, err
	}
	c := &cluster{options: o, name: name, root: root, addrs: addrs[:nodes]}
	for i := range nodes {
		command, err := c.prepare(i, addrs[nodes:])
		if err != nil {
			return c, err
		}
		c.commands = append(c.commands, command)
	}
	return c, nil
}

func freeAddrs(n int) (addrs []string, err error) {
	for range n {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer socket.Close()
		addrs = append(addrs, socket.Addr().String())
	}
	return addrs, nil
}

// prepare returns the command of a node. Kafka's storage is formatted here, outside any timing.
func (c *cluster) prepare(i int, controllers []string) ([]string, error) {
	data, properties := filepath.Join(c.root, fmt.Sprint("data", i)), filepath.Join(c.root, fmt.Sprint(i, ".properties"))
	if c.name == kfakeName {
		self, err := os.Executable()
		return []string{self, kfakeCommand, c.addrs[i], data}, err
	}
	var voters []string
	for id, addr := range controllers {
		voters = append(voters, fmt.Sprintf("%d@%s", id+1, addr))
	}
	settings := []string{
		fmt.Sprint("node.id=", i+1), "process.roles=broker,controller", "log.dirs=" + data,
		"listeners=PLAINTEXT://" + c.addrs[i] + ",CONTROLLER://" + controllers[i], "advertised.listeners=PLAINTEXT://" + c.addrs[i],
		"controller.listener.names=CONTROLLER", "controller.quorum.voters=" + strings.Join(voters, ","),
	}
	if c.name == kafka {
		settings = append(settings, kafkaSample(len(controllers))...)
	}
	if err := os.WriteFile(properties, []byte(strings.Join(settings, "\n")), 0o644); err != nil {
		return nil, err
	}
	if c.name == kiesel {
		return []string{c.kiesel, "serve", "--http", "off", properties}, nil
	}
	format := c.java("kafka.tools.StorageTool", "format", "--config", properties, "--cluster-id", "S2llc2VsQmVuY2htYXJrMQ")
	if output, err := exec.Command(format[0], format[1:]...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("formatting Kafka's storage: %w\n%s", err, output)
	}
	// The heap and collector of kafka-server-start.sh.
	return c.java("-Xms1G", "-Xmx1G", "-server", "-XX:+UseG1GC", "-XX:MaxGCPauseMillis=20",
		"-XX:InitiatingHeapOccupancyPercent=35", "-XX:MaxInlineLevel=15", "kafka.Kafka", properties), nil
}

// kafkaSample is where the server.properties that comes with Kafka leaves its defaults, and no rebalance delay.
func kafkaSample(nodes int) []string {
	return []string{
		"group.initial.rebalance.delay.ms=0", "transaction.state.log.min.isr=1", "share.coordinator.state.topic.min.isr=1",
		fmt.Sprint("offsets.topic.replication.factor=", nodes), fmt.Sprint("transaction.state.log.replication.factor=", nodes),
		fmt.Sprint("share.coordinator.state.topic.replication.factor=", nodes),
	}
}

func (c *cluster) java(args ...string) []string {
	return append([]string{"java", "-cp", filepath.Join(c.kafkaLibs, "*")}, args...)
}

// start launches the nodes unless they run, and returns once each lists them all.
func (c *cluster) start(ctx context.Context) error {
	if c.processes != nil {
		return nil
	}
	output, err := os.Create(filepath.Join(c.root, "output"))
	if err != nil {
		return err
	}
	defer output.Close()
	for _, command := range c.commands {
		cmd := exec.Command(command[0], command[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.Env = output, output, []string{"PATH=" + os.Getenv("PATH")}
		cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
		if err := cmd.Start(); err != nil {
			return err
		}
		c.processes = append(c.processes, cmd)
	}
	for _, addr := range c.addrs {
		if err := until(ctx, func() bool { return listedBrokers(ctx, addr) == len(c.addrs) }); err != nil {
			return fmt.Errorf("waiting for %s: %w", addr, err)
		}
	}
	return nil
}

func listedBrokers(ctx context.Context, addr string) int {
	client, err := kgo.NewClient(kgo.SeedBrokers(addr), kgo.RequestRetries(0))
	if err != nil {
		return 0
	}
	defer client.Close()
	resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, client.SeedBrokers()[0])
	if err != nil {
		return 0
	}
	return len(resp.Brokers)
}

// until asks often at first, so that a quick broker is not timed by the pauses, and then
// at a fiftieth of the time waited, so that a slow one does not lose its CPU to the asking.
func until(ctx context.Context, holds func() bool) error {
	for began := time.Now(); !holds(); {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(max(time.Millisecond, time.Since(began)/50)):
		}
	}
	return nil
}

// kill is kill -9.
func (c *cluster) kill() {
	for _, cmd := range c.processes {
		_ = cmd.Process.Kill() // It may have died already.
		_ = cmd.Wait()
	}
	c.processes = nil
}

func (c *cluster) remove() {
	if c != nil {
		c.kill()
		os.RemoveAll(c.root)
	}
}

func (c *cluster) logTail() []byte {
	output, _ := os.ReadFile(filepath.Join(c.root, "output"))
	return output[max(0, len(output)-2000):]
}
