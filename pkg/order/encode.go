package order

import (
	"errors"
	"time"

	"github.com/ordertally/ordertally/internal/jsonscan"
)

// AppendJSON appends the order as a message of the orders topic. Times are written in UTC, but for those that
// were read with no zone or could not be read.
func (o Order) AppendJSON(dst []byte) []byte {
	written := o.written.or()
	dst = appendText(dst, `{"orderId":`, o.ID)
	if o.Deleted {
		dst = append(dst, `,"deleted":true`...)
	} else {
		dst = appendAmount(dst, `,"total":`, o.Total)
		dst = appendText(dst, `,"address":`, o.Address)
		dst = appendAmount(dst, `,"paid":`, o.Paid)
		dst = appendAmount(dst, `,"refund":`, o.Refund)
		dst = appendCurrency(dst, o.Currency)
		dst = written.created.append(dst, `,"createdAt":`, o.CreatedAt)
		dst = written.paid.append(dst, `,"paidAt":`, o.PaidAt)
		dst = appendOwn(dst, Amount{}, o.Labels, o.Amounts)
		unreadLine, inLine := errors.AsType[*LineError](o.unread)
		if !inLine {
			dst = appendUnread(dst, o.unread, o.Labels)
		}
		for i, line := range o.Items {
			if dst = append(dst, ','); i == 0 {
				dst = append(dst, `"items":[`...)
			}
			if dst = line.appendJSON(dst); inLine && unreadLine.Index == i {
				dst = append(appendUnread(dst[:len(dst)-1], unreadLine.Err, line.Labels), '}')
			}
			if i == len(o.Items)-1 {
				dst = append(dst, ']')
			}
		}
	}
	return append(written.updated.append(dst, `,"updatedAt":`, o.UpdatedAt), '}')
}

// AppendJSON appends the item as a message of the items topic.
func (it Item) AppendJSON(dst []byte) []byte {
	dst = appendText(dst, `{"orderId":`, it.OrderID)
	if it.Deleted {
		dst = append(dst, `,"deleted":true`...)
	} else {
		dst = appendText(dst, `,"goodsId":`, it.GoodsID)
		dst = appendCurrency(appendAmount(dst, `,"cost":`, it.Cost), it.Currency)
		if it.LineID != "" {
			dst = appendText(dst, `,"lineId":`, it.LineID)
		}
		dst = appendUnread(appendOwn(dst, it.Quantity, it.Labels, it.Amounts), it.unread, it.Labels)
	}
	if it.Deleted && it.WithOrder {
		dst = append(dst, `,"withOrder":true`...)
	}
	if it.Replaces {
		dst = append(dst, `,"replaces":true`...)
	}
	return append(it.written.or().updated.append(dst, `,"orderUpdatedAt":`, it.OrderUpdatedAt), '}')
}

func (l Line) appendJSON(dst []byte) []byte {
	dst = appendAmount(appendText(dst, `{"goodsId":`, l.GoodsID), `,"cost":`, l.Cost)
	return append(appendOwn(dst, l.Quantity, l.Labels, l.Amounts), '}')
}

// MarshalJSON returns the order's message.
func (o Order) MarshalJSON() ([]byte, error) { return o.AppendJSON(nil), nil }

// MarshalJSON returns the item's message.
func (it Item) MarshalJSON() ([]byte, error) { return it.AppendJSON(nil), nil }

// appendUnread writes why labels or amounts were left out in place of the labels, unless some have been set since. So a
// record that is passed on, as over HTTP, is still known to be incomplete, and no tally takes it for one with no labels.
func appendUnread(dst []byte, unread error, labels map[string]string) []byte {
	if unread == nil || len(labels) > 0 {
		return dst
	}
	return appendText(dst, `,"labels":`, "left out: "+unread.Error())
}

func appendText(dst []byte, name, text string) []byte {
	return jsonscan.AppendString(append(dst, name...), text)
}

func appendAmount(dst []byte, name string, a Amount) []byte {
	return append(a.append(append(append(dst, name...), '"')), '"')
}

func appendCurrency(dst []byte, currency string) []byte {
	if currency == "" {
		return dst
	}
	return appendText(dst, `,"currency":`, currency)
}

func appendTime(dst []byte, name string, t time.Time) []byte {
	if t.IsZero() {
		return dst
	}
	t, dst = t.UTC(), append(append(dst, name...), '"')
	year, month, day := t.Date()
	if t.Nanosecond() != 0 || year < 1970 || year > 9999 {
		return append(t.AppendFormat(dst, time.RFC3339Nano), '"')
	}
	y, m, d, s := uint(year), uint(month), uint(day), uint(t.Unix()%(24*3600))
	digit := func(n uint) byte { return byte('0' + n%10) }
	return append(dst, digit(y/1000), digit(y/100), digit(y/10), digit(y), '-', digit(m/10), digit(m), '-', digit(d/10), digit(d), 'T',
		digit(s/36000), digit(s/3600), ':', digit(s/600%6), digit(s/60), ':', digit(s/10%6), digit(s), 'Z', '"')
}
