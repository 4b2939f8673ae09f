package api

import (
	"net"
	"slices"

	"github.com/kiesel-mq/kiesel/internal/metadata"
)

// node is a broker as one client can reach it.
type node struct {
	id     int32
	host   string
	port   int32
	rack   *string
	fenced bool
}

// reach returns a broker's address on the listener that the client came through.
func (c *call) reach(broker *metadata.Broker) (node, bool) {
	endpoint, ok := broker.Endpoint(c.client.Listener)
	host := c.image.Host(broker.ID, endpoint)
	// A broker on this machine that advertises nothing is where the client found this one.
	if endpoint.Host == "" && (broker.ID == c.self || net.ParseIP(host).IsLoopback()) {
		host = c.client.LocalHost
	}
	n := node{id: broker.ID, host: host, port: endpoint.Port, fenced: broker.Fenced}
	if broker.Rack != "" {
		n.rack = &broker.Rack
	}
	return n, ok
}

// node returns a broker that runs and that the client can reach.
func (c *call) node(id int32) (node, bool) {
	if !c.image.IsLive(id) {
		return node{}, false
	}
	return c.reach(c.image.Broker(id))
}

func (c *call) nodes(includeFenced bool) []node {
	var nodes []node
	for _, broker := range c.image.Brokers() {
		if n, ok := c.reach(broker); ok && (includeFenced || !n.fenced) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// controllerID is where admin clients should turn. Any broker takes their
// requests, and the one that they already talk to is known to work.
func (h *Handler) controllerID(c *call) int32 {
	if _, ok := c.node(h.NodeID); ok {
		return h.NodeID
	}
	if nodes := c.nodes(false); len(nodes) > 0 {
		return nodes[0].id
	}
	return -1
}

// offline returns those of the replicas that the client cannot reach.
func (c *call) offline(replicas []int32) []int32 {
	offline := []int32{}
	for _, id := range replicas {
		if _, ok := c.node(id); !ok {
			offline = append(offline, id)
		}
	}
	return offline
}

// leaderHints collects the brokers to which a reply points a client that came to the wrong one.
type leaderHints []node

// add returns the leader and epoch of a partition, which may be nil, and notes the leader's address.
func (hints *leaderHints) add(c *call, partition *metadata.Partition) (leader, epoch int32) {
	if partition == nil {
		return -1, -1
	}
	if n, ok := c.node(partition.Leader); ok && !slices.ContainsFunc(*hints, func(h node) bool { return h.id == n.id }) {
		*hints = append(*hints, n)
	}
	return partition.Leader, partition.LeaderEpoch
}

// Without an authorizer a client may do all that applies to a resource. Each bit is an ACL operation.
const (
	allTopicOperations   = 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<8 | 1<<10 | 1<<11
	allClusterOperations = 1<<5 | 1<<7 | 1<<8 | 1<<9 | 1<<10 | 1<<11 | 1<<12
)
