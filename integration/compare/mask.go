package compare

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file is all that the comparison overlooks.

// A scenario's time t lies an hour back, which keeps t+N apart from a broker's own clock.
const (
	originAge      = time.Hour
	scriptedMillis = 1_000_000
)

// Every topic and group of a scenario begins with this.
const namePrefix = "cmp-"

var memberID = regexp.MustCompile(`-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// maskedString returns the kind of placeholder for a field. All wording is the same "text".
func maskedString(field string) string {
	switch field {
	case "ErrorMessage", "Documentation":
		return "text"
	case "MemberID", "LeaderID":
		return "member"
	case "ClusterID":
		return "cluster"
	case "Dir":
		return "folder"
	}
	return ""
}

func maskedNumber(field string) string {
	switch field {
	case "Port":
		return "port"
	case "ProducerID":
		return "producer"
	case "SessionID":
		return "session"
	}
	return ""
}

// isMeasure reports whether a number moves with all else that the broker or its machine does.
func isMeasure(request kmsg.Key, field string) bool {
	if request == kmsg.DescribeQuorum {
		return field == "LeaderEpoch" || field == "HighWatermark" || field == "LogEndOffset"
	}
	return field == "FinalizedFeaturesEpoch" || field == "TotalBytes" || field == "UsableBytes"
}

// isMoment reports whether a field is the time of a transaction's step. Two of those may share a millisecond by chance.
func isMoment(field string) bool { return field == "StartTimestamp" || field == "LastTimestamp" }

// hoursFromNow rounds a time that a broker worked out from its own clock.
func hoursFromNow(millis int64) value {
	return atom(fmt.Sprintf("<now%+dh>", time.Until(time.UnixMilli(millis)).Round(time.Hour)/time.Hour))
}

// unordered names the items that Kafka lists in the order of a hash table, or shuffles.
func unordered() []string {
	return []string{
		"ProduceResponseTopic", "ProduceResponseTopicPartition",
		"MetadataResponseTopic", "MetadataResponseTopicPartition",
		"JoinGroupResponseMember", "DescribeGroupsResponseGroupMember", "ConsumerGroupDescribeResponseGroupMember",
		"ListGroupsResponseGroup", "DeleteGroupsResponseGroup",
		"OffsetFetchResponseTopic", "OffsetFetchResponseTopicPartition",
		"OffsetFetchResponseGroupTopic", "OffsetFetchResponseGroupTopicPartition",
		"ApiVersionsResponseSupportedFeature", "ApiVersionsResponseFinalizedFeature",
		"DeleteTopicsResponseTopic", "DeleteRecordsResponseTopic", "DeleteRecordsResponseTopicPartition",
		"DescribeConfigsResponseResourceConfig", "ListConfigResourcesResponseConfigResource",
		"DescribeLogDirsResponseDirTopic", "DescribeLogDirsResponseDirTopicPartition",
		"DescribeProducersResponseTopicPartitionActiveProducer",
		"AddPartitionsToTxnResponseTopic", "AddPartitionsToTxnResponseTopicPartition",
		"AddPartitionsToTxnResponseTransactionTopic", "AddPartitionsToTxnResponseTransactionTopicPartition",
		"WriteTxnMarkersResponseMarkerTopic", "WriteTxnMarkersResponseMarkerTopicPartition",
		"ListTransactionsResponseTransactionState",
	}
}

// isForeign reports whether an item of a list is another scenario's topic, group or transaction,
// or an internal topic that was not asked for and that any scenario may have caused.
func (p *player) isForeign(item reflect.Value) bool {
	if item.Kind() != reflect.Struct {
		return false
	}
	for _, field := range []string{"Topic", "Group", "Name", "TransactionalID"} {
		if v := reflect.Indirect(item.FieldByName(field)); v.Kind() == reflect.String {
			name := v.String()
			return strings.HasPrefix(name, namePrefix) && !strings.HasPrefix(name, p.prefix) ||
				strings.HasPrefix(name, "__") && !strings.Contains(p.step.fields.String(), name)
		}
	}
	return false
}

// placeholders gives equal values the same name, numbered in the order in which a run meets them.
type placeholders map[string][]string

// mask replaces each value that must differ between brokers. Unless learn is
// set, one that has not been met gets no number.
func (known placeholders) mask(v value, learn bool) value {
	if v.maskAs != "" {
		return value{name: v.name, text: known.name(v.maskAs, v.text, learn)}
	}
	masked := value{shape: v.shape, name: v.name, text: v.text}
	for _, item := range v.items {
		masked.items = append(masked.items, known.mask(item, learn))
	}
	return masked
}

func (known placeholders) name(kind, raw string, learn bool) string {
	for i, met := range known[kind] {
		if met == raw {
			return fmt.Sprintf("<%s%d>", kind, i+1)
		}
	}
	if !learn {
		return "<" + kind + ">"
	}
	known[kind] = append(known[kind], raw)
	return known.name(kind, raw, false)
}

// sortKey begins with what identifies an item, so that a difference in the rest does not move it.
func (p *player) sortKey(item value) string {
	item = p.placeholders.mask(item, false)
	var key string
	for _, field := range []string{"Topic", "TopicID", "Group", "Name", "ResourceName", "Partition", "MemberID", "TransactionalID"} {
		key += item.field(field).text + " "
	}
	return key + item.String()
}
