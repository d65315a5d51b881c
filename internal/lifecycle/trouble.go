package lifecycle

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
)

// Clashes counts the orders that several live rows stand for. For a while that is no fault, since an order number may
// be used again after a delete that lies unread in another partition.
type Clashes struct {
	Orders   int64    `json:"orders,omitempty"`
	Examples []string `json:"examples,omitempty"`
}

// Set notes that an order has begun to have several rows, or has ceased to.
func (c *Clashes) Set(id []byte, clashes bool) {
	const mostExamples = 8
	if !clashes {
		c.Orders, c.Examples = c.Orders-1, slices.DeleteFunc(c.Examples, func(example string) bool { return example == string(id) })
	} else if c.Orders++; len(c.Examples) < mostExamples {
		c.Examples = append(c.Examples, string(id))
	}
}

// Clash returns why the pipeline stops for an order that several rows stand for. The id may be blank.
func Clash(id string, shards ...State) string {
	var columns string
	for _, s := range shards {
		for _, p := range s.Partitions {
			columns = cmp.Or(columns, p.KeyColumns)
		}
	}
	columns = cmp.Or(columns, "COLUMN, COLUMN")
	if id != "" {
		id = fmt.Sprintf(", %q", id)
	}
	return fmt.Sprintf("two live rows give one order id%s. The table's key is %s: write `order-id: {parts: [%[2]s]}` in the source file, "+
		"and run `aggregator reset --yes --source FILE`", id, columns)
}

// Overwritten is a live row that another was inserted over. Unless it turns out to have been removed first, by a
// truncate, a snapshot or a delete in another partition, the topic's key does not tell the rows apart.
type Overwritten struct {
	Topic    string   `json:"topic"`
	Key      []byte   `json:"key"`
	Position Position `json:"position"`
}

// Overwrite notes that a row was inserted under the key of a live one, whose position is given. Only the latest few are kept.
func (s *State) Overwrite(topic string, key []byte, live *Position) {
	const most = 16
	if s.Overwritten = append(s.Overwritten, Overwritten{topic, bytes.Clone(key), live.clone()}); len(s.Overwritten) > most {
		slices.SortFunc(s.Overwritten, func(a, b Overwritten) int { return b.Position.Compare(&a.Position) })
		s.Overwritten = s.Overwritten[:most]
	}
}

// DeletedLate notes a delete that was read after a later version of its row. A key can return to a partition once the
// topic has grown twice, and the delete between its two rows then lies in another.
func (s *State) DeletedLate(topic string, key []byte, at *Position) {
	s.Overwritten = slices.DeleteFunc(s.Overwritten, func(o Overwritten) bool {
		return o.Topic == topic && bytes.Equal(o.Key, key) && o.Position.Compare(at) < 0
	})
}

// SharedKey returns why the pipeline stops for a topic in which several live rows have one key.
func SharedKey(topic string) string {
	return fmt.Sprintf("two live rows of %s have one key, so one would take the other's place. Key the topic by the table's primary key, as Debezium does "+
		"without message.key.columns, and take a new snapshot into a new topic. If the table was truncated, set skipped.operations=none and take a new snapshot", topic)
}

// Suspect reports whether Troubles may find something that this shard has a part in.
func (s State) Suspect() bool {
	return s.Clashes.Orders > 0 || len(s.Overwritten) > 0 || slices.ContainsFunc(s.Cuts, func(c *Cut) bool { return c.Stage == asking }) ||
		slices.ContainsFunc(s.Partitions, func(p *Partition) bool { return len(p.Missed) > 0 })
}

// Troubles lists why the results may differ from the tables' own, from the states of all the shards. Further input can
// end a trouble, so one is certain only if it is still listed when all that had been sent by then has been read.
func Troubles(shards []State, answers Answers) (troubles []string) {
	var partitions []*Partition
	for _, s := range shards {
		partitions = append(partitions, s.Partitions...)
		for _, id := range s.Clashes.Examples {
			troubles = append(troubles, Clash(id, shards...))
		}
		if s.Clashes.Orders > 0 && len(s.Clashes.Examples) == 0 {
			troubles = append(troubles, Clash("", shards...))
		}
		for _, o := range s.Overwritten {
			troubles = append(troubles, SharedKey(o.Topic))
		}
		for _, c := range s.Cuts {
			if c.Stage == asking && !s.Answered(answers) {
				troubles = append(troubles, Question(c.Topic, &c.Position, c.AllRows, c.AllLeft))
			}
		}
	}
	for _, p := range partitions {
		for column, missed := range p.Missed {
			for _, other := range partitions {
				if first, seen := other.Seen[column]; seen && other.Topic == p.Topic && missed.Compare(&first) > 0 {
					troubles = append(troubles, vanished(p.Topic, column))
				}
			}
		}
	}
	slices.Sort(troubles)
	return slices.Compact(troubles)
}

// Question returns what a person is asked about a snapshot that leaves out most of its table.
func Question(topic string, last *Position, rows, left int64) string {
	return fmt.Sprintf("a new snapshot in %s has %d rows and leaves out %d, so it may have been filtered. If those rows are really gone, start the aggregator "+
		"once with `--accept-snapshot %s`. If they are not, use `--ignore-snapshot %[4]s`, or take a whole snapshot", topic, rows, left, SnapshotID(topic, last))
}
