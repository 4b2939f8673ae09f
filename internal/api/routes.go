package api

import "github.com/twmb/franz-go/pkg/kmsg"

// routes is the one table behind both dispatch and ApiVersions, in the order of the keys.
// Every request is served from version 0, because clients probe for old versions.
func routes() []route {
	return []route{
		serve(13, (*Handler).produce),
		serve(18, (*Handler).fetch),
		serve(11, (*Handler).listOffsets),
		serve(13, (*Handler).metadata),
		serve(10, (*Handler).offsetCommit),
		serve(10, (*Handler).offsetFetch),
		serve(6, (*Handler).findCoordinator),
		serve(9, (*Handler).joinGroup),
		serve(4, (*Handler).heartbeat),
		serve(5, (*Handler).leaveGroup),
		serve(5, (*Handler).syncGroup),
		serve(6, (*Handler).describeGroups),
		serve(5, (*Handler).listGroups),
		serve(5, (*Handler).apiVersions),
		serve(7, (*Handler).createTopics),
		serve(6, (*Handler).deleteTopics),
		serve(2, (*Handler).deleteRecords),
		serve(5, (*Handler).initProducerID),
		serve(4, (*Handler).offsetForLeaderEpoch),
		serve(5, (*Handler).addPartitionsToTxn),
		serve(4, (*Handler).addOffsetsToTxn),
		serve(5, (*Handler).endTxn),
		serve(2, (*Handler).writeTxnMarkers),
		serve(6, (*Handler).txnOffsetCommit),
		serve(4, (*Handler).describeConfigs),
		serve(2, (*Handler).alterConfigs),
		serve(5, (*Handler).describeLogDirs),
		serve(3, (*Handler).createPartitions),
		serve(3, (*Handler).deleteGroups),
		serve(2, (*Handler).electLeaders),
		serve(1, (*Handler).incrementalAlterConfigs),
		serve(1, (*Handler).alterPartitionReassignments),
		serve(0, (*Handler).listPartitionReassignments),
		serve(0, (*Handler).offsetDelete),
		serve(2, (*Handler).describeQuorum),
		serve(2, (*Handler).describeCluster),
		serve(0, (*Handler).describeProducers),
		serve(0, (*Handler).unregisterBroker),
		serve(0, (*Handler).describeTransactions),
		serve(2, (*Handler).listTransactions),
		serve(1, (*Handler).consumerGroupHeartbeat),
		serve(1, (*Handler).consumerGroupDescribe),
		serve(1, (*Handler).listConfigResources),
		serve(0, (*Handler).describeTopicPartitions),
	}
}

// Versions is the range in which a request is served.
type Versions struct {
	Key      kmsg.Key
	Min, Max int16
}

// Served returns the requests that a broker answers, in the order of their keys.
func Served() []Versions {
	var served []Versions
	for _, r := range routes() {
		served = append(served, r.Versions)
	}
	return served
}

type route struct {
	Versions
	handle func(*Handler, *call, kmsg.Request) kmsg.Response
}

func serve[R kmsg.Request](maxVersion int16, handle func(*Handler, *call, R) kmsg.Response) route {
	var request R
	return route{
		Versions{Key: kmsg.Key(request.Key()), Max: maxVersion},
		func(h *Handler, c *call, request kmsg.Request) kmsg.Response { return handle(h, c, request.(R)) },
	}
}
