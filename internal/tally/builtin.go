package tally

// The built-in tallies. Everything else goes by a pipeline's list of tables, so a new one needs only its declaration
// here and its place in builtIn. Their columns are in the released order, which users' own tallies do not share.
var (
	AddressTotals = declare(Declaration{
		ID: 3, Name: "address-totals", By: []string{"address"}, Sum: []string{"total", "paid", "refund"},
		columns: []string{"address", "total", "orders", "paid", "refund", "currency"}, counted: "addresses",
	})
	DailyTotals = declare(Declaration{
		ID: 6, Name: "daily-totals", By: []string{"day", "currency", "address"}, Sum: []string{"total", "paid", "refund"},
		columns: []string{"day", "currency", "address", "total", "orders", "paid", "refund"}, counted: "days",
	})

	// A pipeline has those that go by time only if it has a zone. The first must count every order once, since the
	// checkpoints' counts of currencies are taken from it.
	builtIn = []*Table{AddressTotals, DailyTotals}
)

func declare(d Declaration) *Table { return d.compile(d.Name) }

// Day returns the day that the order counts under in the daily totals, or order.NoDay if there are none.
func (c *Current) Day() string { return c.Period(DailyTotals) }
