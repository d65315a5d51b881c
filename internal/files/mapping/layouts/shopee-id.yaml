# Shopee's order export in Indonesia. Total Pembayaran stands on each of an order's lines.
version: 1
name: Shopee Indonesia
recognised-by: [No. Pesanan, Harga Setelah Diskon, Jumlah, Total Pembayaran]
column:
  - order-id=No. Pesanan
  - goods-id=Nama Produk
  - unit-price=Harga Setelah Diskon
  - quantity=Jumlah
  - total=Total Pembayaran
  - address=Provinsi
  - address=Kota/Kabupaten
  - created-at=Waktu Pesanan Dibuat
  - paid-at=Waktu Pembayaran Dilakukan
