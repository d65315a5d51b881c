// Package field names the fields of orders and items, and knows the headers and paths that they go by.
package field

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/ordertally/ordertally/internal/money"
)

// Field is what a column can mean.
type Field int

// The fields.
const (
	OrderID Field = iota
	GoodsID
	Cost
	UnitPrice
	Quantity
	Discount // only on request
	Total
	Paid
	Refund
	Address
	Currency
	CreatedAt
	PaidAt
	UpdatedAt
	// The meaning of these depends on the other columns.
	BareAmount
	BarePrice
	LikeQuantity // a header that only mentions a quantity
	// Kinds counts the fields and those three.
	Kinds
	// Count counts the fields alone.
	Count = BareAmount
)

// The fields' names as flags spell them, and the fields of each type.
var (
	Names = [Count]string{
		"order-id", "goods-id", "cost", "unit-price", "quantity", "discount", "total", "paid", "refund", "address", "currency",
		"created-at", "paid-at", "updated-at",
	}
	Amounts = []Field{Cost, UnitPrice, Quantity, Discount, Total, Paid, Refund}
	Times   = []Field{CreatedAt, PaidAt, UpdatedAt}
)

func (f Field) String() string {
	if f >= Count {
		return [...]string{"amount", "price", "quantity"}[f-Count]
	}
	return Names[f]
}

// Named returns the field of that name, in any letter case.
func Named(name string) (Field, bool) {
	index := slices.Index(Names[:], strings.ToLower(strings.TrimSpace(name)))
	return Field(index), index >= 0
}

// headers lists each field's headers as Spell spells them. An earlier line beats a later one, and the names of
// one line are equally good. "a|b:c|d" stands for ac, ad, bc and bd.
var headers = [Kinds][]string{
	OrderID: {
		"orderid amazonorderid 订单id",
		"order|salesorder:no|nr|num|number|code|ref|reference 订单|主订单:编号|号|号码 訂單:編號|號",
		"order orderkey ordername 订单",
		"invoice|transaction|receipt|sale:id|no|number invoice 单号 交易:号|单号",
		"id 编号",
	},
	GoodsID: {
		"goods|product|item|article:id|no|number|code|sku sku skuid stockcode asin lineitemsku 商品|产品:id|编号|编码|代码 货号 商家编码",
		"goods|product|item|article:|name|title lineitemname 商品|产品|宝贝:|名称|名|标题 品名",
		"|product|item:description",
	},
	Cost:       {"cost line|lineitem|item|row:total|amount|subtotal productsubtotal linecost lineprice extendedprice 小计 商品:金额|小计|总价"},
	BareAmount: {"amount sales sale|sales|net:amount netsales revenue 金额 金額 成交金额 销售额 销售金额"},
	BarePrice:  {"price itemcost item|product|goods|sale|selling:price 价格 價格 商品价格 售价"},
	UnitPrice:  {"unitprice priceeach priceper:unit|item lineitemprice 单价 單價 商品单价"},
	Quantity:   {"|lineitem|item|product|order|ordered:quantity|qty quantity|qty:ordered|purchased|sold units unitssold count pcs 件数 數量 |购买|订购|商品|销售:数量"},
	Total: {
		"order|grand|invoice:total order:amount|value|totalamount 订单:金额|总金额|总额|总价 应收订单金额 訂單金額",
		"total total:amount|price|value|sales 总金额 總金額 总额 总价 合计 合计金额 成交总金额",
	},
	Paid:   {"paid paidamount amountpaid totalpaid paymentamount 买家实际支付金额 实际支付金额 |买家|用户|订单:实付金额 实付 实付款 支付金额 付款金额"},
	Refund: {"refund|refunded:|amount amountrefunded total:refund|refunded orderrefundamount 退款 退款金额"},
	Address: {
		"|shipping|ship|shipto|delivery:address 收货|收件|配送|收货人|收件人|客户:地址 收貨地址 地址",
		"shipping|ship|shipto|delivery:province|state|city|country|region|address1 city|state|country:shipping 收货|收货人:省份|省|城市|地区",
		"|customer:province|state|city|country|region location 省份 省 城市 地区 区域 国家",
		"billing|bill:address|province|state|city|country",
		"purchaseaddress",
	},
	Currency: {"|order:currency|currencycode 币种 货币"},
	CreatedAt: {
		"created|create|creation:|at|on|time|date datecreated order:date|time|datetime|createdat ordered:at|on |订单:创建时间 下单:时间|日期 订单:时间|日期",
		"invoice|purchase|transaction|sale:date",
		"date datetime 日期",
	},
	PaidAt:    {"paid|payment:at|on|time|date datepaid paytime |订单:付款时间|支付时间 付款日期"},
	UpdatedAt: {"updated|update|modified:at|on|time|date updated last:updated|modified|updateddate date:modified|updated |最后|订单:更新时间|修改时间"},
}

// Meaning is a field that a header can stand for; the lower its rank, the better.
type Meaning struct {
	Field Field
	Rank  int
}

var meanings = func() map[string]Meaning {
	all := map[string]Meaning{}
	for f, lines := range headers {
		for rank, line := range lines {
			for pattern := range strings.FieldsSeq(line) {
				starts, ends, _ := strings.Cut(pattern, ":")
				for start := range strings.SplitSeq(starts, "|") {
					for end := range strings.SplitSeq(ends, "|") {
						all[start+end] = Meaning{Field(f), rank}
					}
				}
			}
		}
	}
	return all
}()

var bracketed = regexp.MustCompile(`[(\[]\s*([^()\[\]]+?)\s*[)\]]$`)

// CurrencyOf returns the currency of a header such as "Total (EUR)". "Total (all)" does not name the lek.
func CurrencyOf(header string) string {
	if unit := bracketed.FindStringSubmatch(width.Fold.String(header)); unit != nil && unit[1] == strings.ToUpper(unit[1]) {
		if name, ok := money.Currency(unit[1]); ok {
			return name
		}
	}
	return ""
}

// Spell spells a header without case, spacing and punctuation, and without a currency or a unit in brackets.
func Spell(header string) string {
	header = width.Fold.String(header)
	if unit := bracketed.FindStringSubmatch(header); unit != nil {
		if _, isCurrency := money.Currency(unit[1]); isCurrency || unit[1] == "件" || unit[1] == "pcs" {
			header = strings.TrimSuffix(header, unit[0])
		}
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '%' {
			return unicode.ToLower(r)
		}
		return -1
	}, strings.Replace(header, "#", "no", 1))
}

// Of returns what a header or a path is known to mean.
func Of(header string) (m Meaning, known bool) {
	m, known = meanings[Spell(header)]
	return m, known
}
