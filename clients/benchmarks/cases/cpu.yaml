# The CPU backend against oneDNN.
- function: spmm
  transposeA: T
  weights: [{m: 4096, k: 4096}, {m: 11008, k: 4096}, {m: 768, k: 3072}]
  cases:
    - {group: bf16_few_tokens, precision: bf16, n: [1, 2, 4]}
    - {group: i8_few_tokens, precision: i8, d_type: i32, n: [1, 2, 4]}
    - {group: many_tokens, types: [{precision: bf16}, {precision: i8, d_type: i32}], n: [16, 64, 256, 1024]}
