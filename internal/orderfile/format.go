package orderfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// sampleLines is how many lines, at most, decide a file's format.
const sampleLines = 100

// blanks is the separator that stands for any run of spaces and tabs.
const blanks = ""

type column struct {
	label   string
	names   string // what headers call it, as headerName spells them
	anyName bool   // a header may call it something else: what is summed, and by what, does not depend on it
}

const orderIDNames = "订单编号 订单id 订单号 orderid order orderno ordernumber id"

var (
	itemColumns = []column{
		{"order id", orderIDNames, true},
		{"goods id", "商品id 商品编号 商品 goodsid goods productid product itemid item sku", true},
		{"cost", "金额 成交金额 价格 cost price amount", false},
	}
	orderColumns = []column{
		{"order id", orderIDNames, true},
		{"total", "总金额 total totalamount ordertotal amount", false},
		{"paid", "买家实际支付金额 实际支付金额 实付金额 paid paidamount amountpaid", false},
		{"address", "收货地址 地址 address shippingaddress province", false},
		{"created time", "订单创建时间 创建时间 created createdat createdtime", true},
		{"paid time", "订单付款时间 付款时间 paidat paidtime", true},
		{"refund", "退款金额 refund refunded refundamount", false},
	}

	formats = []format{{",", orderColumns}, {"\t", orderColumns}, {",", itemColumns}, {blanks, itemColumns}}

	nameSeparators = strings.NewReplacer(" ", "", "_", "", "-", "")
)

type format struct {
	separator string
	columns   []column
}

func headerName(cell string) string { return nameSeparators.Replace(strings.ToLower(cell)) }

func (c column) isCalled(cell string) bool {
	return slices.Contains(strings.Fields(c.names), headerName(cell))
}

func (f format) knows(cell string) bool {
	return slices.ContainsFunc(f.columns, func(c column) bool { return c.isCalled(cell) })
}

func (f format) fits(cells []string) bool {
	return len(cells) == len(f.columns) || f.separator == blanks && len(cells)%len(f.columns) == 0
}

func (f format) labels() string {
	var labels []string
	for _, c := range f.columns {
		labels = append(labels, c.label)
	}
	return strings.Join(labels, ", ")
}

// isHeader goes by known names. Taking any line without an amount for a header would drop a bad row in silence.
func (f format) isHeader(cells []string) bool {
	if len(cells) != len(f.columns) || strings.ContainsAny(strings.Join(cells, ""), "0123456789") {
		return false
	}
	known := 0
	for _, cell := range cells {
		if f.knows(cell) {
			known++
		}
	}
	return known >= 2
}

// checkHeader refuses columns that would be read as something they are not.
func (f format) checkHeader(cells []string) error {
	for i, c := range f.columns {
		if !c.isCalled(cells[i]) && (!c.anyName || f.knows(cells[i])) {
			return fmt.Errorf("column %d is called %.60q where %s is expected; the columns must be %s", i+1, cells[i], c.label, f.labels())
		}
	}
	return nil
}

// sample looks ahead at the first lines that are not blank. Once one is readable it waits for no more, since they
// may be coming slowly down a pipe.
func (r *Reader) sample() (sample []line, err error) {
	readable, size := false, 0
	for n := 0; len(sample) < sampleLines && size < maxLineBytes && (!readable || r.lines.ready()); n++ {
		l, err := r.lines.peek(n)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		size += len(l.text) + len(l.ending)
		if strings.TrimSpace(l.text) != "" {
			sample = append(sample, l)
			readable = readable || slices.ContainsFunc(formats, func(f format) bool { return r.score(f, []line{l}) > 0 })
		}
	}
	return sample, nil
}

// score counts the lines that a format can read. It is 0 unless there is a header or half of them have its shape.
func (r *Reader) score(f format, sample []line) int {
	good, fitting := 0, 0
	for i, l := range sample {
		cells, err := r.split(f, l.text)
		if err != nil || !f.fits(cells) {
			continue
		}
		fitting++
		if i == 0 && f.isHeader(cells) {
			return len(sample) + 1
		}
		if r.parse(f, cells, new(Row)) == nil {
			good++
		}
	}
	if 2*fitting < len(sample) {
		return 0
	}
	return good
}

// recognise chooses the format, and passes the header if there is one.
func (r *Reader) recognise() error {
	sample, err := r.sample()
	if err != nil || len(sample) == 0 {
		r.format = formats[0]
		return err
	}
	best := 0
	for _, f := range formats {
		if score := r.score(f, sample); score > best {
			r.format, best = f, score
		}
	}
	first := sample[0]
	if best == 0 {
		if slices.ContainsFunc(sample, func(l line) bool { return !l.tooLong && !utf8.ValidString(l.text) }) {
			return errors.New("it is not UTF-8 text: save it as CSV in UTF-8")
		}
		return fmt.Errorf("it holds neither items (%s) nor orders (%s): line %d is %.80q",
			format{columns: itemColumns}.labels(), format{columns: orderColumns}.labels(), first.number, first.text)
	}
	if cells, _ := r.split(r.format, first.text); r.format.isHeader(cells) {
		r.lines.ahead = r.lines.ahead[first.number:]
		return r.format.checkHeader(cells)
	}
	return nil
}
