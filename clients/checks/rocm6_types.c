/* ROCm 6 source that names hipsparseLtDatatype_t. headers.sh builds it as C99 and as C++. */
#include <hipsparselt/hipsparselt.h>

static int get_type_number(hipsparseLtDatatype_t type) {
  switch (type) {
    case HIPSPARSELT_R_16F:
      return 150;
    case HIPSPARSELT_R_32F:
      return 151;
    case HIPSPARSELT_R_8I:
      return 160;
    case HIPSPARSELT_R_16BF:
      return 168;
    case HIPSPARSELT_R_8F:
      return 170;
    case HIPSPARSELT_R_8BF:
      return 171;
  }
  return 0;
}

#ifdef __cplusplus
/* It is a type of its own, and does not make a function's address ambiguous. */
template<hipsparseLtDatatype_t Type> struct Traits {};
void overload(hipDataType, Traits<HIPSPARSELT_R_8I>);
int overload(hipsparseLtDatatype_t, Traits<HIPSPARSELT_R_8I>);
using DenseInit = decltype(&hipsparseLtDenseDescriptorInit);
using StructuredInit = decltype(&hipsparseLtStructuredDescriptorInit);
#endif

int main(void) {
  const hipsparseLtDatatype_t types[] = {HIPSPARSELT_R_16F,  HIPSPARSELT_R_32F, HIPSPARSELT_R_8I,
                                         HIPSPARSELT_R_16BF, HIPSPARSELT_R_8F,  HIPSPARSELT_R_8BF};
  hipsparseLtHandle_t handle;
  hipsparseLtMatDescriptor_t matrix;
  if (hipsparseLtInit(&handle) != HIPSPARSE_STATUS_SUCCESS) return 1;
  for (int index = 0; index < 6; ++index) {
    if (get_type_number(types[index]) != (int)types[index]) return 2;
  }
  /* Not every device has the FNUZ types. */
  for (int index = 0; index < 4; ++index) {
    if (hipsparseLtDenseDescriptorInit(&handle, &matrix, 64, 64, 64, 16, types[index], HIPSPARSE_ORDER_COL)) return 3;
  }
  return hipsparseLtStructuredDescriptorInit(&handle, &matrix, 64, 64, 64, 16, HIPSPARSELT_R_16F, HIPSPARSE_ORDER_COL,
                                             HIPSPARSELT_SPARSITY_50_PERCENT) != HIPSPARSE_STATUS_SUCCESS;
}
