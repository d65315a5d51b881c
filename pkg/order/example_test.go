package order_test

import (
	"encoding/json"
	"fmt"

	"github.com/ordertally/ordertally/pkg/order"
)

func ExampleAmount() {
	sum := order.MustAmount("0.10").Add(order.MustAmount("0.20"))
	fmt.Println(sum, sum.Cmp(order.MustAmount("0.3")) == 0)
	// Output: 0.3 true
}

func ExampleParseAmount() {
	fmt.Println(order.ParseAmount("1.2E+3"))
	_, err := order.ParseAmount("12,5O")
	fmt.Println(err)
	// Output:
	// 1200 <nil>
	// "12,5O" is not an amount
}

func ExampleOrder() {
	var o order.Order
	if err := json.Unmarshal([]byte(`{"orderId":2,"total":21.50,"address":" 上海 "}`), &o); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%s\n", o.AppendJSON(nil))
	// Output: {"orderId":"2","total":"21.5","address":"上海","paid":"0","refund":"0"}
}

func ExampleOrder_Normalize() {
	o, err := order.Order{ID: " 007 ", Total: order.MustAmount("5")}.Normalize()
	fmt.Println(o.ID, o.Address, err)
	// Output: 007 (none) <nil>
}

func ExampleItem() {
	item := order.Item{OrderID: "Order_0000001", GoodsID: "Pdt_01", Cost: order.MustAmount("222.80")}
	fmt.Printf("%s\n", item.AppendJSON(nil))
	// Output: {"orderId":"Order_0000001","goodsId":"Pdt_01","cost":"222.8"}
}

func ExampleMaxCost() {
	var dearest order.MaxCost
	err := json.Unmarshal([]byte(`{"orderId":"1","goodsId":"Pdt_05","cost":"25.8"}`), &dearest)
	fmt.Println(dearest.GoodsID, dearest.Cost, err)
	// Output: Pdt_05 25.8 <nil>
}

func ExampleAddressTotal() {
	var total order.AddressTotal
	err := json.Unmarshal([]byte(`{"address":"上海","total":"90.5","orders":3,"paid":"70","refund":"0"}`), &total)
	fmt.Println(total.Orders, "orders,", total.Total.Sub(total.Paid), "unpaid", err)
	// Output: 3 orders, 20.5 unpaid <nil>
}
