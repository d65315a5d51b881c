package reading

import "github.com/ordertally/ordertally/internal/files/mapping"

// MappingFlags is mapping.Options as flags.
type MappingFlags struct {
	Column    []string `sep:"none" placeholder:"FIELD=HEADER" help:"Take a field from the column with that header or number, or from none. Fields: order-id, goods-id, cost, unit-price, quantity, discount, total, paid, refund, address, currency, created-at, paid-at, updated-at."`
	Skip      []string `sep:"none" placeholder:"COLUMN=VALUE" help:"Leave out the rows that have that value, such as Status=cancelled."`
	FillDown  bool     `help:"Count a row with goods but no order id as a line of the order above it, as under merged cells."`
	Sheet     string   `placeholder:"NAME" help:"Read only that sheet of a workbook."`
	Encoding  string   `placeholder:"NAME" help:"Encoding of text with no byte-order mark, such as gbk or windows-1252 (default: utf-8)."`
	Decimal   string   `placeholder:"MARK" help:"Decimal mark, point or comma (default: what each column shows)."`
	DateOrder string   `placeholder:"ORDER" help:"Order of day, month and year: dmy, mdy or ymd (default: what each column shows)."`
	Timezone  string   `placeholder:"ZONE" help:"Zone of times that name none, such as Asia/Shanghai or +08:00 (default: the pipeline's, or else UTC)."`
	Repeats   string   `placeholder:"RULE" help:"When an order id comes again: last, the last row wins (default), or keep, every row counts."`
	IDPrefix  string   `name:"id-prefix" placeholder:"TEXT" help:"Put that before every order id, to keep two sources apart."`
	AsOf      string   `placeholder:"TIME" help:"When the export was made: the updated time of orders that have none, and of their lines, so that it cannot undo a newer one."`
	Delete    bool     `help:"Take the files' orders and items back out."`

	Only         []string `sep:"none" placeholder:"COLUMN=VALUE" help:"Read only the rows that have that value, such as Type=Order. Repeat it to allow several."`
	DiscountAs   string   `placeholder:"KIND" help:"What the numbers of --column discount=HEADER are: rate (0.25), percent (25) or amount (default: what the column shows)."`
	RowsInQuotes string   `placeholder:"RULE" help:"What the lines of a quoted cell are if they look like rows: rows, or text."`

	Label   []string        `sep:"none" placeholder:"NAME=HEADER" help:"Give orders or lines a label from that column, for your own tallies. order:NAME or line:NAME says whose it is."`
	Amount  []string        `sep:"none" placeholder:"NAME=HEADER" help:"As --label, for a further amount, such as tax=Tax."`
	Purpose mapping.Purpose `kong:"-"`
}
