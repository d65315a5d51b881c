payments: {by: [payment], sum: [total]}
best-sellers: {from: lines, by: [goods-id], sum: [cost, quantity]}
