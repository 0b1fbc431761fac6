# Preparing a large weight matrix, in either orientation.
- group: weights
  m: 14336
  k: 4096
  n: 16
  d_type: bf16
  precision: [bf16, e4m3, i8]
  transposeA: [T, N]
  operation:
    - {function: prune, prune_algo: [1, 0]}
    - {function: [check, compress]}
