package rank

import (
	"bytes"
	"strconv"

	"github.com/ordertally/ordertally/pkg/order"
)

const (
	packedWhole, packedFraction = 12, 6 // digits

	firstOdd = 1e18
	oddBytes = 96 // about, with the digits of one that is not small
)

var millionth = order.MustAmount("0.000001")

// packer holds amounts exactly in a third of their size. Most are a number of millionths. One with more digits than that
// has room for is firstOdd plus its place in a list.
type packer struct{ odd []order.Amount }

func (p *packer) pack(a order.Amount) (cell int64) {
	if a.IsZero() {
		return 0
	}
	var room [32]byte
	text, _ := a.AppendText(room[:0]) // never fails
	text, negative := bytes.CutPrefix(text, []byte("-"))
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	if len(whole) > packedWhole || len(fraction) > packedFraction {
		p.odd = append(p.odd, a)
		return firstOdd + int64(len(p.odd)-1)
	}
	for _, digit := range whole {
		cell = 10*cell + int64(digit-'0')
	}
	for i := range packedFraction {
		if cell *= 10; i < len(fraction) {
			cell += int64(fraction[i] - '0')
		}
	}
	if negative {
		return -cell
	}
	return cell
}

func (p *packer) unpack(cell int64) order.Amount {
	if cell >= firstOdd {
		return p.odd[cell-firstOdd]
	}
	return millionths(cell)
}

func millionths(n int64) order.Amount {
	var a order.Amount
	_ = a.UnmarshalText(strconv.AppendInt(nil, n, 10)) // any integer is an amount
	return a.Mul(millionth)
}

// packedSum is a sum of cells, with no limit.
type packedSum struct {
	millionths int64
	rest       order.Amount
}

func (s packedSum) amount() order.Amount { return s.rest.Add(millionths(s.millionths)) }

func (p *packer) addTo(s *packedSum, cell int64) {
	if cell >= firstOdd {
		s.rest = s.rest.Add(p.unpack(cell))
	} else if s.millionths += cell; s.millionths >= firstOdd || s.millionths <= -firstOdd {
		*s = packedSum{rest: s.amount()} // before it can overflow
	}
}
