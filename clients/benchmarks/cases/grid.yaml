# Three types, six weights and six token counts, in a linear layer's layout.
- group: grid
  function: spmm
  transposeA: T
  d_type: bf16
  precision: [bf16, e4m3, i8]
  weights:
    - {m: 1024, k: 1024}
    - {m: 4096, k: 4096}
    - {m: 6144, k: 4096}
    - {m: 4096, k: 14336}
    - {m: 28672, k: 4096}
    - {m: 8192, k: 8192}
  n: [1, 16, 64, 256, 1024, 8192]
