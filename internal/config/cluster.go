package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Cluster is how a node finds the others, and when it gives up on one.
type Cluster struct {
	IsBroker, IsVoter bool

	// Voters is the nodes that found the cluster, and that others ask the way. It is empty for a lone broker.
	Voters []Voter

	Heartbeat         time.Duration
	SessionTimeout    time.Duration
	ElectionTimeout   time.Duration
	RebalanceInterval time.Duration // 0 for never

	MaxFollowerLag  time.Duration
	ReadFromNearest bool
}

// Voter is where to find a voter. Its node id is -1 if only the address was given.
type Voter struct {
	NodeID  int32
	Address string
}

const (
	rackAwareSelector = "org.apache.kafka.common.replica.RackAwareReplicaSelector"
	leaderSelector    = "org.apache.kafka.common.replica.LeaderSelector"
)

func clusterMeanings() []meaning {
	return []meaning{
		{name: "process.roles", check: listOf(oneOf("broker", "controller")),
			doc: "`broker` holds partitions, and `controller` votes on the metadata. Without it a node is a broker, and votes if it is one of the voters."},
		{name: "controller.quorum.voters", check: listOf(checkVoter), doc: "The voters, each as `ID@host:port`."},
		{name: "controller.quorum.bootstrap.servers", check: listOf(checkAddress),
			doc: "The voters, each as `host:port`, if `controller.quorum.voters` is not set."},
		{name: "inter.broker.listener.name", doc: "The listener from which followers copy records. By default the first for clients."},
		{name: "broker.heartbeat.interval.ms", ourDefault: "200", check: atLeast(1), doc: "How often a node tells the voters that it runs."},
		{name: "broker.session.timeout.ms", ourDefault: "1400", check: atLeast(1),
			doc: "The silence after which a broker is fenced, and others lead its partitions."},
		{name: "controller.quorum.election.timeout.ms", ourDefault: "600", check: atLeast(60),
			doc: "The voters elect another controller after one to two times this silence."},
		{name: "auto.leader.rebalance.enable", doc: "Returns each partition to its preferred leader."},
		{name: "leader.imbalance.check.interval.seconds", check: atLeast(1), doc: "How often partitions return to their preferred leaders."},
		{name: "replica.lag.time.max.ms", check: atLeast(1), doc: "How long a follower may be behind before it leaves the ISR."},
		{name: "replica.selector.class", check: oneOf("", rackAwareSelector, leaderSelector),
			doc: "`" + rackAwareSelector + "` sends a consumer to a follower in its `client.rack`."},
	}
}

func checkAddress(text string) error {
	host, port, err := net.SplitHostPort(text)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" {
		return fmt.Errorf("%q is not of the form host:port", text)
	}
	return nil
}

func parseVoter(text string) (Voter, error) {
	idText, address, _ := strings.Cut(text, "@")
	id, err := strconv.ParseUint(idText, 10, 31)
	if err != nil || checkAddress(address) != nil {
		return Voter{}, fmt.Errorf("%q is not of the form ID@host:port", text)
	}
	return Voter{int32(id), address}, nil
}

func checkVoter(text string) error {
	_, err := parseVoter(text)
	return err
}

func (r reader) cluster(node int32) Cluster {
	c := Cluster{
		Voters:          r.voters(),
		Heartbeat:       r.millis("broker.heartbeat.interval.ms"),
		SessionTimeout:  r.millis("broker.session.timeout.ms"),
		ElectionTimeout: r.millis("controller.quorum.election.timeout.ms"),
		MaxFollowerLag:  r.millis("replica.lag.time.max.ms"),
		ReadFromNearest: r.text("replica.selector.class") == rackAwareSelector,
	}
	if r.bool("auto.leader.rebalance.enable") {
		c.RebalanceInterval = Millis(min(r.long("leader.imbalance.check.interval.seconds"), 1<<40) * 1000)
	}
	if roles := r.list("process.roles"); len(roles) > 0 {
		c.IsBroker, c.IsVoter = slices.Contains(roles, "broker"), slices.Contains(roles, "controller")
	} else {
		c.IsBroker, c.IsVoter = true, len(c.Voters) == 0 || c.lists(node)
	}
	// A file that slows the heartbeat down was written for Kafka's longer session.
	if !r.isSet("broker.session.timeout.ms") {
		c.SessionTimeout = max(c.SessionTimeout, 4*c.Heartbeat)
	}
	return c
}

// voters sorts the list, so that all nodes agree on who is first.
func (r reader) voters() []Voter {
	var voters []Voter
	for _, text := range r.list("controller.quorum.voters") {
		voter, _ := parseVoter(text)
		voters = append(voters, voter)
	}
	if len(voters) == 0 {
		for _, address := range r.list("controller.quorum.bootstrap.servers") {
			voters = append(voters, Voter{-1, address})
		}
	}
	slices.SortFunc(voters, func(a, b Voter) int {
		return cmp.Or(cmp.Compare(a.NodeID, b.NodeID), cmp.Compare(a.Address, b.Address))
	})
	return slices.Compact(voters)
}

func (c Cluster) lists(node int32) bool { return c.AddressOf(node) != "" }

// AddressOf returns the address that the settings give for a voter, or "".
func (c Cluster) AddressOf(node int32) string {
	if i := slices.IndexFunc(c.Voters, func(v Voter) bool { return v.NodeID == node }); i >= 0 {
		return c.Voters[i].Address
	}
	return ""
}

// Check returns why the node cannot take its place in such a cluster, or nil.
func (c Cluster) Check(node int32) error {
	byID := len(c.Voters) > 0 && c.Voters[0].NodeID >= 0
	for i := 1; byID && i < len(c.Voters); i++ {
		if c.Voters[i].NodeID == c.Voters[i-1].NodeID {
			return fmt.Errorf("controller.quorum.voters names node %d twice", c.Voters[i].NodeID)
		}
	}
	switch {
	case !c.IsVoter && len(c.Voters) == 0:
		return errors.New("process.roles has no controller, so this broker needs others; set controller.quorum.voters, or add the role")
	case byID && c.IsVoter && !c.lists(node):
		return fmt.Errorf("process.roles makes node %d a controller, but controller.quorum.voters lacks it; add it there, or change node.id", node)
	case !c.IsVoter && c.lists(node):
		return fmt.Errorf("controller.quorum.voters names node %d, but its process.roles has no controller; add the role, or change node.id", node)
	case c.SessionTimeout < 2*c.Heartbeat:
		return errors.New("broker.session.timeout.ms must be at least twice broker.heartbeat.interval.ms")
	}
	return nil
}
