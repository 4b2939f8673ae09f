// Package command decides changes to the metadata. A request and an image go in,
// and records and results come out; nothing here reads a clock, a disk or a socket.
package command

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/kiesel-mq/kiesel/internal/config"
	"github.com/kiesel-mq/kiesel/internal/metadata"
	"github.com/kiesel-mq/kiesel/protocol"
)

// Request is commands that are decided in order and committed together.
// It travels between brokers as JSON.
type Request struct {
	Commands     []Command
	ValidateOnly bool `json:",omitempty"`
}

// Command is one thing to decide: exactly one field is set.
type Command struct {
	CreateTopic *CreateTopic `json:",omitempty"`
	GrowTopic   *GrowTopic   `json:",omitempty"`
	DeleteTopic *DeleteTopic `json:",omitempty"`
	AlterConfig *AlterConfig `json:",omitempty"`

	Join       *Join      `json:",omitempty"`
	Register   *Register  `json:",omitempty"`
	Heartbeat  *Heartbeat `json:",omitempty"`
	Fence      *Fence     `json:",omitempty"`
	Unregister *int32     `json:",omitempty"`

	ChangeISR *metadata.ISRChange `json:",omitempty"`
	Elect     *Elect              `json:",omitempty"`
	Reassign  *Reassign           `json:",omitempty"`
	Rebalance bool                `json:",omitempty"` // returns partitions to their preferred leaders

	ProducerIDs bool `json:",omitempty"` // reserves the next [ProducerIDBlock] ids
}

// ProducerIDBlock is how many producer ids a broker reserves at a time.
const ProducerIDBlock = 1000

// Result is the outcome of one command. Which fields are set depends on the command.
type Result struct {
	Code    int16  `json:",omitempty"`
	Message string `json:",omitempty"`

	Topic      string      `json:",omitempty"`
	TopicID    protocol.ID `json:",omitzero"`
	Partitions int32       `json:",omitempty"`
	Replicas   int16       `json:",omitempty"`

	Joined          bool  `json:",omitempty"`
	BrokerEpoch     int64 `json:",omitempty"`
	FirstProducerID int64 `json:",omitempty"`
}

// Failure returns the result of a command that failed with err.
func Failure(err error) Result {
	var result Result
	result.fail(err)
	return result
}

func (r *Result) fail(err error) {
	r.Code, r.Message = protocol.ErrorCode(err), *protocol.ErrorMessage(err)
}

// Err returns why the command failed, or nil.
func (r Result) Err() error {
	if r.Code == 0 {
		return nil
	}
	return protocol.Errorf(kerr.TypedErrorForCode(r.Code), "%s", r.Message)
}

// Context is what a decision depends on besides the image.
type Context struct {
	NodeID int32
	Static map[string]string // the settings that the controller started with
	NewID  func() protocol.ID

	// What the leader knows of a member, by its raft id.
	IsSilent, HasLog func(uint64) bool
}

// Outcome is what a request came to. The results hold once the records are committed.
type Outcome struct {
	Records  []metadata.Record
	Quorum   *QuorumChange
	Results  []Result
	Warnings []string
}

// Decide works out a request against image, for the entry that follows it.
func Decide(context Context, image *metadata.Image, request Request) Outcome {
	d := &decision{Context: context, image: image.Draft(image.Index + 1)}
	for _, command := range request.Commands {
		var result Result
		if err := d.decide(command, &result); err != nil {
			result.fail(err)
		}
		d.Results = append(d.Results, result)
	}
	if request.ValidateOnly {
		return Outcome{Results: d.Results}
	}
	return d.Outcome
}

// decision is a request being decided. Its image already shows its records, so
// each command sees the earlier ones. A command checks everything before it emits.
type decision struct {
	Context
	Outcome
	image metadata.Draft
}

func (d *decision) decide(c Command, result *Result) error {
	switch {
	case c.CreateTopic != nil:
		return d.createTopic(c.CreateTopic, result)
	case c.GrowTopic != nil:
		return d.growTopic(c.GrowTopic)
	case c.DeleteTopic != nil:
		return d.deleteTopic(c.DeleteTopic, result)
	case c.AlterConfig != nil:
		return d.alterConfig(c.AlterConfig)
	case c.Join != nil:
		return d.join(c.Join, result)
	case c.Register != nil:
		return d.register(c.Register, result)
	case c.Heartbeat != nil:
		return d.heartbeat(c.Heartbeat)
	case c.Fence != nil:
		return d.fence(c.Fence)
	case c.Unregister != nil:
		return d.unregister(*c.Unregister)
	case c.ChangeISR != nil:
		return d.changeISR(c.ChangeISR)
	case c.Elect != nil:
		return d.electOnRequest(c.Elect)
	case c.Reassign != nil:
		return d.reassign(c.Reassign)
	case c.Rebalance:
		d.reviseWhere(d.preferredCanLead, (*revision).prefer)
		return nil
	case c.ProducerIDs:
		result.FirstProducerID = d.image.NextProducerID
		d.emit(metadata.Record{NextProducerID: d.image.NextProducerID + ProducerIDBlock})
		return nil
	}
	return protocol.Errorf(kerr.UnsupportedVersion, "the controller does not know this command; upgrade it")
}

func (d *decision) emit(records ...metadata.Record) {
	for _, record := range records {
		if err := d.image.Apply(record); err != nil {
			panic(fmt.Sprintf("the controller decided on a record that does not apply: %v", err))
		}
	}
	d.Records = append(d.Records, records...)
}

func (d *decision) warn(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}

func (d *decision) view() config.View { return d.image.View(d.NodeID, d.Static) }
