package classic

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The protocol type of consumers: the only one whose metadata the coordinator looks into.
const consumerType = "consumer"

// offer is a protocol that a member speaks, such as an assignor, with its metadata.
type offer struct {
	name     string
	metadata []byte
}

// offersIn copies the protocols out of a request. Of two with one name, the first counts.
func offersIn(req *kmsg.JoinGroupRequest) []offer {
	var offers []offer
	seen := map[string]bool{}
	for _, p := range req.Protocols {
		if !seen[p.Name] {
			seen[p.Name] = true
			offers = append(offers, offer{p.Name, bytes.Clone(p.Metadata)})
		}
	}
	return offers
}

func (o offer) equal(other offer) bool {
	return o.name == other.name && bytes.Equal(o.metadata, other.metadata)
}

func (m *member) offers(protocol string, metadata []byte) bool {
	return slices.ContainsFunc(m.protocols, offer{protocol, metadata}.equal)
}

func (m *member) metadata(protocol string) []byte {
	for _, o := range m.protocols {
		if o.name == protocol {
			return o.metadata
		}
	}
	return nil
}

func (g *Group) setProtocols(m *member, offers []offer) {
	for _, o := range m.protocols {
		if g.support[o.name]--; g.support[o.name] == 0 {
			delete(g.support, o.name)
		}
	}
	m.protocols = offers
	for _, o := range offers {
		g.support[o.name]++
	}
}

func (g *Group) allSpeak(o offer) bool { return g.support[o.name] == len(g.members) }

// fits reports whether a member with these protocols leaves the group one that all speak.
func (g *Group) fits(protocolType string, offers []offer) bool {
	if g.state == empty {
		return protocolType != "" && len(offers) > 0
	}
	return protocolType == g.protocolType && slices.ContainsFunc(offers, g.allSpeak)
}

// vote returns the protocol that most members prefer among those that all speak.
// The oldest member's order settles a tie.
func (g *Group) vote() (winner string) {
	votes := map[string]int{}
	for _, m := range g.members {
		votes[m.protocols[slices.IndexFunc(m.protocols, g.allSpeak)].name]++
	}
	most := 0
	for _, o := range g.members[0].protocols {
		if votes[o.name] > most {
			winner, most = o.name, votes[o.name]
		}
	}
	return winner
}

// subscriptions returns the topics that the members consume, or nil if that cannot be told.
func (g *Group) subscriptions() map[string]bool {
	if g.protocolType != consumerType {
		return nil
	}
	topics := map[string]bool{}
	for _, m := range g.members {
		// Every version of a subscription begins with its number and the topics.
		r := kbin.Reader{Src: m.metadata(g.protocol)}
		r.Int16()
		for range r.ArrayLen() {
			topics[r.String()] = true
		}
		if !r.Ok() {
			return nil
		}
	}
	return topics
}
