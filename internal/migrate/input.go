package migrate

import (
	"bytes"
	"slices"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
	"github.com/ordertally/ordertally/internal/kafka"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/source"
	"github.com/ordertally/ordertally/internal/tally"
)

// ReadEarlier reports whether a shard read a message of the input in an earlier format, and so by EarlierRules.
func ReadEarlier(c *pipeline.Checkpoint, partition kafka.Partition, offset int64) bool {
	return offset < c.ReadIn[tally.Format-1].Of(partition)
}

// EarlierRules returns the rules by which formats 1 and 2 read a pipeline's input. They knew names only in their exact
// case, times only in RFC 3339 and no zone but that of the daily totals, and they refused no order for its created time.
func EarlierRules(rules source.Rules, features pipeline.Features) source.Rules {
	if features.Daily == "" {
		rules.Zone = nil
	}
	rules.Calendar, rules.Earlier = tally.Calendar{}, asSeen
	return rules
}

var earlierNames = []string{
	"orderId", "total", "address", "paid", "refund", "currency", "createdAt", "paidAt", "updatedAt", "deleted",
	"goodsId", "cost", "items", "__deleted", "replaces", "orderUpdatedAt",
}

// asSeen returns a message without what those formats passed over.
func asSeen(message []byte) []byte {
	v, err := jsonscan.Parse(message)
	if err != nil {
		return message
	}
	return appendSeen(nil, v)
}

func appendSeen(dst []byte, object jsonscan.Value) []byte {
	if !object.IsObject() {
		return append(dst, object.Raw...)
	}
	dst = append(dst, '{')
	for name, value := range object.Members {
		if !slices.Contains(earlierNames, string(name)) {
			continue
		}
		dst = append(jsonscan.AppendString(dst, string(name)), ':')
		switch {
		case string(name) == "items" && value.IsArray():
			dst = append(dst, '[')
			s := jsonscan.New(value.Raw)
			for s.Enter('['); s.Element(); {
				dst = append(appendSeen(dst, s.Value()), ',')
			}
			dst = append(bytes.TrimSuffix(dst, []byte(",")), ']')
		case bytes.HasSuffix(name, []byte("At")) && !value.Null() && new(time.Time).UnmarshalText(bytes.ToUpper([]byte(value.String()))) != nil:
			dst = append(dst, "false"...) // today's rules leave that out, or refuse it, as those did any such time
		default:
			dst = append(dst, value.Raw...)
		}
		dst = append(dst, ',')
	}
	return append(bytes.TrimSuffix(dst, []byte(",")), '}')
}
