# The 16-bit layouts other than a linear layer's, sparse B, and batches of small matrices. Orders of A and B add
# nothing to the transposes, since row order is the transposed matrix in column order.
- group: layouts
  <<: &common {function: spmm, precision: bf16, contestants: "cusparselt_search,plain"}
  layout:
    - {transposeA: T, transposeB: N, order_c: R, order_d: R}
    - transposes:
        - {transposeA: T, transposeB: T}
        - {transposeA: N, transposeB: [N, T]}
      output: &both_orders [{order_c: C, order_d: C}, {order_c: R, order_d: R}]
  shape: {m: 6144, k: 4096, n: [16, 256, 4096]}

- group: sparse_b
  <<: *common
  sparse_b: true
  transposes: [{transposeA: T, transposeB: N}, {transposeA: N, transposeB: N}]
  output: *both_orders
  shape: {n: 6144, k: 4096, m: [16, 256, 4096]}

- group: batches
  <<: *common
  contestants: cusparselt_search,dense
  transposeA: T
  shape:
    - {batch_count: 512, m: 64, k: 64, n: 64}
    - {batch_count: 256, m: 128, k: 128, n: 128}
    - {batch_count: 64, m: 256, k: 256, n: [16, 256]}
    - {batch_count: 16, m: 512, k: 1024, n: [32, 128]}
