package stream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/ordertally/ordertally/internal/follow"
	"github.com/ordertally/ordertally/internal/pipeline"
	"github.com/ordertally/ordertally/internal/tally"
	"github.com/ordertally/ordertally/pkg/order"
)

// Tally describes a result that counts and sums by groups: the address totals, the daily totals, or one of your own.
type Tally struct {
	// Name is what it is asked for by, and Topic is where its records are.
	Name, Topic string
	// OfLines says that it counts lines, and not orders.
	OfLines bool
	// By names what it groups by, such as "month" and "payment". Every tally is by currency too, which is not listed.
	By []string
	// Sum names the amounts that it sums.
	Sum []string
	// Timezone is that of the period in By, if there is one.
	Timezone string
	// Filling says that it was added to a running pipeline, and that its rows do not yet have all the stored orders.
	Filling bool
}

// TallyRow is the figures of one group in one currency.
type TallyRow struct {
	// By has the group's value for each name in [Tally.By]. A missing or blank one is "(none)".
	By map[string]string
	// Currency is empty for the orders that have none.
	Currency string
	// Count is the number of orders, or of lines.
	Count int64
	// Sums has the sum for each name in [Tally.Sum].
	Sums map[string]order.Amount
}

// TallyBatch is the next changes of a tally that is followed. A change's value is all the rows of its group, one for each
// currency, and they take the place of the group's earlier rows.
type TallyBatch struct {
	Batch[[]TallyRow]
	// Tally describes the rows. A copy is whole once CaughtUp is set and Tally.Filling is not.
	Tally Tally
}

// Tallies lists the tallies that the pipeline has now, the built-in ones first. It fails as [Client.Describe] does.
func (c *Client) Tallies(ctx context.Context) ([]Tally, error) {
	p, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	var tallies []Tally
	for _, table := range p.Results {
		if table.Tally != nil {
			tallies = append(tallies, describeTally(p, table))
		}
	}
	return tallies, nil
}

// ReadTally is [Client.AddressTotals] for any of [Client.Tallies]. The rows are sorted by their group's key, and then by
// currency. They are partial if [Tally.Filling] is set. A name that the pipeline does not have gives [ErrNoResults].
func (c *Client) ReadTally(ctx context.Context, name string) (Tally, []TallyRow, error) {
	p, table, err := c.tallyCalled(ctx, name)
	if err != nil {
		return Tally{}, nil, err
	}
	topic, err := openTally(ctx, p, table, follow.TopicOptions{AllowGaps: true})
	if err != nil {
		return Tally{}, nil, err
	}
	defer topic.Close()
	var rows []TallyRow
	err = current(ctx, topic, rowsOf(table), func(change Change[[]TallyRow]) error {
		rows = append(rows, change.Value...)
		return nil
	})
	if err != nil {
		return Tally{}, nil, err
	}
	return describeTally(p, table), rows, nil
}

// FollowTally is [Client.FollowAddressTotals] for any of [Client.Tallies]. If the tally is dropped or declared anew, it ends
// with [ErrCannotResume].
func (c *Client) FollowTally(ctx context.Context, name string, from Position, visit func(TallyBatch) error) error {
	p, table, err := c.tallyCalled(ctx, name)
	if err != nil {
		return err
	}
	topic, err := openTally(ctx, p, table, follow.TopicOptions{From: from.bookmark, Patient: true})
	if err != nil {
		return err
	}
	defer func() { topic.Close() }()
	described, caughtUp := describeTally(p, table), false
	fillEnded := !described.Filling // before the topic was opened
	for {
		var changes []Change[[]TallyRow]
		if err := topic.Read(ctx, rowsOf(table).appendTo(&changes)); err != nil {
			return err
		}
		caughtUp = caughtUp || topic.CaughtUp()
		described.Filling = described.Filling && (!fillEnded || !topic.CaughtUp())
		batch := Batch[[]TallyRow]{changes, Position{topic.Bookmark()}, caughtUp, topic.Lag(), topic.AsOf()}
		if err := visit(TallyBatch{batch, described}); err != nil {
			return err
		}
		if fillEnded {
			continue
		}
		// The topic's reader waits out an outage, and tells of a reset.
		if p, _ = p.Refresh(ctx); p.Tally(table.ID) != nil && !p.Tally(table.ID).Filling {
			// The fill's last rows lie before the high watermarks of this moment, where a new reader catches up.
			next, err := openTally(ctx, p, table, follow.TopicOptions{From: topic.Bookmark(), Patient: true})
			if err != nil {
				return err
			}
			topic.Close()
			topic, fillEnded = next, true
		}
	}
}

func (c *Client) tallyCalled(ctx context.Context, name string) (*pipeline.Pipeline, *tally.Table, error) {
	p, err := c.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(p.Results, func(table *tally.Table) bool { return table.Name == name && table.Tally != nil })
	if i < 0 {
		return nil, nil, fmt.Errorf("pipeline %s has no tally called %q: %w", c.names.Prefix, name, ErrNoResults)
	}
	return p, p.Results[i], nil
}

// openTally refuses the topic of another tally that has taken the name since the pipeline was opened.
func openTally(ctx context.Context, p *pipeline.Pipeline, table *tally.Table, options follow.TopicOptions) (*follow.Topic, error) {
	wanted := p.Changelog(table)
	topic, err := follow.Open(ctx, p.Client, wanted.Name, options)
	if err == nil && topic.Bookmark().TopicID != wanted.ID {
		topic.Close()
		return nil, fmt.Errorf("topic %s was created again: %w: %w", wanted.Name, ErrReset, ErrCannotResume)
	}
	return topic, err
}

func describeTally(p *pipeline.Pipeline, table *tally.Table) Tally {
	d := table.Tally
	described := Tally{
		Name: table.Name, Topic: p.Names.Changelog(table), OfLines: d.OfLines(), Sum: slices.Clone(d.Sum), Filling: d.Filling,
		By: slices.DeleteFunc(slices.Clone(d.By), func(name string) bool { return name == "currency" }),
	}
	if table.Timed {
		described.Timezone = cmp.Or(d.Zone, p.Daily)
	}
	return described
}

// rowsOf returns the decoder of a tally's values.
func rowsOf(table *tally.Table) decoder[[]TallyRow] {
	return func(rows *[]TallyRow, value []byte) error {
		all, err := table.Cells(nil, value)
		if err != nil {
			return err
		}
		for cells := range slices.Chunk(all, len(table.Columns)) {
			row := TallyRow{By: map[string]string{}, Sums: map[string]order.Amount{}}
			for i, column := range table.Columns {
				switch text := string(cells[i]); {
				case i == table.CurrencyColumn:
					row.Currency = text
				case column.Kind == tally.Text:
					row.By[column.Member] = text
				case column.Kind == tally.Count:
					row.Count, err = strconv.ParseInt(text, 10, 64)
				default:
					var sum order.Amount
					err = sum.UnmarshalText(cells[i])
					row.Sums[column.Member] = sum
				}
				if err != nil {
					return fmt.Errorf("%s: %w", column.Member, err)
				}
			}
			*rows = append(*rows, row)
		}
		return nil
	}
}
