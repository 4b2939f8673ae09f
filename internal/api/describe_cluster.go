package api

// DescribeCluster v0-2. v1 can ask for controllers instead of brokers, and v2 for fenced brokers too.

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/kiesel-mq/kiesel/protocol"
)

const (
	brokerEndpoint     = 1
	controllerEndpoint = 2
)

func (h *Handler) describeCluster(c *call, req *kmsg.DescribeClusterRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeClusterResponse()
	if req.EndpointType != brokerEndpoint {
		err := kerr.UnsupportedEndpointType
		if req.EndpointType == controllerEndpoint {
			err = kerr.MismatchedEndpointType
		}
		resp.ErrorCode, resp.ErrorMessage = err.Code, protocol.ErrorMessage(err)
		return resp
	}
	resp.ClusterID, resp.ControllerID = c.image.ClusterID, h.controllerID(c)
	for _, n := range c.nodes(req.IncludeFencedBrokers) {
		resp.Brokers = append(resp.Brokers,
			kmsg.DescribeClusterResponseBroker{NodeID: n.id, Host: n.host, Port: n.port, Rack: n.rack, IsFenced: n.fenced})
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = allClusterOperations
	}
	return resp
}
