# Layouts that cuSPARSELt refuses, against our own product in a linear layer's layout.
- group: n_contiguous
  <<: &common {function: spmm, contestants: plain, transposeA: T, d_type: bf16, m: 6144, k: 4096}
  transposeB: T
  precision: [e4m3, i8]
  n: &tokens [16, 256, 4096]

- group: odd_ld
  <<: *common
  ld_padding: 1
  precision: [bf16, e4m3, i8]
  n: *tokens
