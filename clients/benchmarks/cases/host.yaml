# Time on the host: describe, plan and destroy; and one call of the product.
- group: host
  function: [plan, launch]
  transposeA: T
  d_type: bf16
  precision: [bf16, i8]
  m: 4096
  k: 4096
  n: [16, 1024]
