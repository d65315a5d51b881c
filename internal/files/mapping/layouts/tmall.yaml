# The order report of Tmall and Taobao, one order to a row.
version: 1
name: Tmall or Taobao
recognised-by: [订单编号, 总金额, 买家实际支付金额, 收货地址]
column:
  - order-id=订单编号
  - total=总金额
  - paid=买家实际支付金额
  - refund=退款金额
  - address=收货地址
  - created-at=订单创建时间
  - paid-at=订单付款时间
