# Shopee's order export in Brazil. Totals are the sum of Subtotal do produto, before vouchers and shipping.
version: 1
name: Shopee Brazil
recognised-by: [ID do pedido, Preço acordado, Subtotal do produto]
column:
  - order-id=ID do pedido
  - goods-id=Nome do Produto
  - cost=Subtotal do produto
  - total=none
  - address=UF
  - created-at=Data de criação do pedido
  - paid-at=Hora do pagamento do pedido
