package integration

import (
	"net"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/kiesel-mq/kiesel/integration/harness"
)

func TestLaterSourcesOfASettingWin(t *testing.T) {
	const (
		property = "num.partitions=2"
		kafka    = "KAFKA_NUM_PARTITIONS=3"
		kiesel   = "KIESEL_SET=num.partitions=4"
		flag     = "--set=num.partitions=5"
	)
	for _, tc := range []struct {
		name       string
		file       bool
		env, flags []string
		want       int32
	}{
		{name: "default", want: 1},
		{name: "server.properties over the default", file: true, want: 2},
		{name: "KAFKA variable over server.properties", file: true, env: []string{kafka}, want: 3},
		{name: "KIESEL variable over KAFKA variable", file: true, env: []string{kafka, kiesel}, want: 4},
		{name: "flag over everything", file: true, env: []string{kafka, kiesel}, flags: []string{flag}, want: 5},
		{name: "later flag over earlier flag", flags: []string{flag, "--set=num.partitions=6"}, want: 6},
	} {
		t.Run(tc.name, func(t *testing.T) {
			args := append([]string{"--memory"}, tc.flags...)
			if tc.file {
				args = append(args, harness.Properties(t, "# A comment.", property))
			}
			cmd := serveCommand(t, args...)
			cmd.Env = append(cmd.Env, tc.env...)
			_, addr := harness.Serve(t, cmd)

			created, err := harness.Admin(t, addr).CreateTopic(harness.Context(t), -1, -1, nil, "orders")
			if err != nil {
				t.Fatal(err)
			}
			expect(t, "default number of partitions", created.NumPartitions, tc.want)
		})
	}
}

func TestSetFlagsShowInDescribeConfigs(t *testing.T) {
	want := map[string]string{"log.retention.ms": "60000", "auto.create.topics.enable": "false"}
	broker := harness.StartBroker(t, "log.retention.ms=60000", "auto.create.topics.enable=false")

	described, err := harness.Admin(t, broker.Addr).DescribeBrokerConfigs(harness.Context(t), 1)
	if err != nil || described[0].Err != nil {
		t.Fatalf("described %v, error %v", described, err)
	}
	got := map[string]string{}
	for _, config := range described[0].Configs {
		if _, ok := want[config.Key]; ok {
			got[config.Key] = config.MaybeValue()
		}
	}
	expect(t, "settings", got, want)
}

func TestKafkaSettingsPlaceTheBroker(t *testing.T) {
	for _, source := range []string{"server.properties", "KAFKA variables"} {
		t.Run(source, func(t *testing.T) {
			addr, dir := harness.FreeAddrs(t, 1)[0], filepath.Join(t.TempDir(), "logs")
			cmd := harness.Kiesel(t, "serve", "--http", "off")
			if source == "server.properties" {
				cmd.Args = append(cmd.Args, harness.Properties(t, "node.id=0", "listeners=PLAINTEXT://"+addr, "log.dirs="+dir))
			} else {
				cmd.Env = append(cmd.Env, "KAFKA_NODE_ID=0", "KAFKA_LISTENERS=PLAINTEXT://"+addr, "KAFKA_LOG_DIRS="+dir)
			}
			_, got := harness.Serve(t, cmd)

			expect(t, "address", got, addr)
			expect(t, "node id", metadata(t, addr).Brokers[0].NodeID, 0)
			expectDataDir(t, dir)
		})
	}
}

func TestClientsAreToldTheAdvertisedListener(t *testing.T) {
	addr, advertised := harness.FreeAddrs(t, 1)[0], harness.DeadAddr(t)
	harness.Serve(t, harness.Kiesel(t, "serve", "--memory", "--http", "off", "--listen", addr,
		"--set", "advertised.listeners=PLAINTEXT://"+advertised))

	told := metadata(t, addr).Brokers[0]
	expect(t, "address in the metadata", net.JoinHostPort(told.Host, strconv.Itoa(int(told.Port))), advertised)
}

func TestKieselVariablesStandInForFlags(t *testing.T) {
	addrs, dir := harness.FreeAddrs(t, 2), filepath.Join(t.TempDir(), "data")
	cmd := harness.Kiesel(t, "serve")
	cmd.Env = append(cmd.Env, "KIESEL_LISTEN="+addrs[0], "KIESEL_HTTP="+addrs[1], "KIESEL_DATA_DIR="+dir, "KIESEL_TOPIC=orders:3")
	p, addr := harness.Serve(t, cmd)

	expect(t, "address", addr, addrs[0])
	expect(t, "URL", p.Stdout.AwaitLine("KIESEL_URL="), "http://"+addrs[1])
	expect(t, "topics", topicSizes(t, addr), map[string]int{"orders": 3})
	expectDataDir(t, dir)
}

func TestKieselVariableTurnsOnASwitch(t *testing.T) {
	cmd := serveCommand(t)
	cmd.Env = append(cmd.Env, "KIESEL_MEMORY=true")
	harness.Serve(t, cmd)
	expect(t, "files", snapshot(t, cmd.Dir), map[string]string{})
}

func TestFlagsOverrideEveryOtherPlacement(t *testing.T) {
	// The broker could not start on the busy address, and must not touch the other folder.
	busy, other, dir := harness.BusyAddr(t), t.TempDir(), filepath.Join(t.TempDir(), "data")
	cmd := serveCommand(t, "--data-dir", dir, harness.Properties(t, "listeners=PLAINTEXT://"+busy, "log.dirs="+other))
	cmd.Env = append(cmd.Env,
		"KAFKA_LISTENERS=PLAINTEXT://"+busy, "KAFKA_LOG_DIRS="+other,
		"KIESEL_LISTEN="+busy, "KIESEL_HTTP="+busy, "KIESEL_DATA_DIR="+other)
	harness.Serve(t, cmd)

	expectDataDir(t, dir)
	expect(t, "files in the other folder", snapshot(t, other), map[string]string{})
}
