# Bias, GELU and an alpha vector together, against our own product without them.
- group: epilogue
  function: spmm
  contestants: plain
  transposeA: T
  d_type: bf16
  bias_vector: true
  alpha_vector_scaling: true
  activation_type: gelu
  precision: [bf16, e4m3, i8]
  weights: [{m: 6144, k: 4096}, {m: 4096, k: 14336}]
  n: [16, 256, 4096]
