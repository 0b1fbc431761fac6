# Long sums, of which those of one sign show truncation most. Read the error columns.
- data: [{group: error_gaussian, initialization: gaussian}, {group: error_positive, initialization: positive}]
  function: spmm
  contestants: cusparselt,cusparselt_search
  seconds: 0.001
  transposeA: T
  d_type: bf16
  precision: [bf16, e4m3, e5m2]
  m: 4096
  k: 14336
  n: [16, 256, 2048]
