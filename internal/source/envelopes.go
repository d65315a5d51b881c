package source

import (
	"slices"
	"strings"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/lifecycle"
)

// Other tools put a row in an envelope of their own. Paths can lead into one, but a delete has a row as well, and
// would count as a sale unless the source file says how to tell it.

const (
	canalAdvice = "it is Canal's: without `debezium`, begin the paths with data[0]. and set `deleted: {type: DELETE}`. " +
		"That reads only messages of one row; Debezium's MySQL connector always writes those"
	maxwellAdvice = "it is Maxwell's: without `debezium`, begin the paths with data. and set `deleted: {type: delete}`"
	noOpAdvice    = "it has before or after, but not Debezium's op: without `debezium`, begin the paths with after. " +
		"and set `deleted: {after: null}`"
	mongoAdvice = "it is an update of MongoDB that has only the changed fields: set capture.mode=change_streams_update_full " +
		"in Debezium's connector, or change.stream.full.document=updateLookup in MongoDB's own"
	cassandraAdvice = "it is a change of Cassandra, which has only the columns that were written, and no setting adds the others: " +
		"have a stream processor write whole rows to another topic, and read that"
)

func isCanal(v jsonscan.Value) bool {
	return v.Member("isDdl").Raw != nil && v.Member("type").IsString()
}

func isMaxwell(v jsonscan.Value) bool {
	return v.Member("database").IsString() && v.Member("table").IsString() && v.Member("type").IsString() && v.Member("data").IsObject()
}

func isPartialDocument(v jsonscan.Value) bool {
	changes := !v.Member("updateDescription").Null() || !v.Member("patch").Null()
	isUpdate := v.Member("op").String() == "u" || v.Member("operationType").String() == "update"
	return isUpdate && changes && v.Member("after").Null() && v.Member("fullDocument").Null()
}

// envelopeAdvice says whose envelope a message is and how to read it, or returns "".
func envelopeAdvice(v jsonscan.Value) string {
	before, after := v.Member("before"), v.Member("after")
	switch {
	case isCanal(v):
		return canalAdvice
	case isMaxwell(v):
		return maxwellAdvice
	case isPartialDocument(v):
		return mongoAdvice
	case !v.Member("op").IsString() && (before.IsObject() || after.IsObject() || string(after.Raw) == "null"):
		return noOpAdvice
	}
	return ""
}

// envelope holds the members that show what a message in an envelope does.
type envelope struct{ kind, isDDL, op, after, cloudOp *node }

// watchEnvelope looks for those members if a section's order id lies where an envelope has its row.
// Any other section fails on an envelope by itself, and so is spared the work.
func (in *input) watchEnvelope(s *Section) {
	inEnvelope := func(ref Ref) bool {
		names := splitPath(ref.Paths()[0])
		return len(names) > 1 && slices.Contains([]string{"data", "before", "after"}, names[0])
	}
	if f := &in.row; slices.ContainsFunc(s.Fields["order-id"], inEnvelope) {
		in.envelope = &envelope{f.add("type"), f.add("isDdl"), f.add("op"), f.add("after"), f.add(cloudEventOp)}
	}
}

// check returns what a message that seems to set a row really does. It stops at one that would be misread.
func (e *envelope) check(in *input, does action, logged *lifecycle.Message) (action, error) {
	if string(e.cloudOp.Raw) == `"d"` {
		if logged != nil {
			logged.Event = lifecycle.Delete
		}
		return deletes, nil
	}
	message := in.row.root.Value
	if e.isDDL.Raw != nil && isCanal(message) {
		if rows := len(slices.Collect(message.Member("data").Elements)); rows > 1 && slices.ContainsFunc(in.sections, (*mapping).admits) {
			return does, lifecycle.Stopf("a message has %d rows, and all but one would be lost; %s", rows, canalAdvice)
		}
	}
	isDelete := strings.EqualFold(string(e.kind.Raw), `"delete"`) || string(e.after.Raw) == "null" && e.op.Raw == nil
	if isDelete && slices.ContainsFunc(in.sections, (*mapping).wouldCount) {
		if advice := envelopeAdvice(message); advice != "" {
			return does, lifecycle.Stopf("a message deletes its row, and would be read as a new version of it; %s", advice)
		}
	}
	return does, nil
}

// admits reports whether the message passes the section's `only`.
func (m *mapping) admits() bool { return m.only == nil || m.only.any(nil) }

func (m *mapping) wouldCount() bool {
	return m.orderID.given() && m.admits() && !m.deleted.any(nil) && !m.skips(nil)
}
