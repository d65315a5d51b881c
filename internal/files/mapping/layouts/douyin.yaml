# Douyin's order export, one sub-order to a row. 商品金额 is for one piece, so totals are before discounts and
# shipping.
version: 1
name: Douyin
recognised-by: [主订单编号, 子订单编号, 选购商品, 商品数量, 商品金额]
column:
  - order-id=主订单编号
  - goods-id=商品ID
  - goods-id=选购商品
  - unit-price=商品金额
  - quantity=商品数量
  - total=none
  - address=省
  - created-at=订单提交时间
  - paid-at=支付完成时间
