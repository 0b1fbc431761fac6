# Ports a source file from cuSPARSELt to this library: sed -E -f rename.sed old.cpp > new.cpp
# The CUDA runtime's own calls are left as they are.
s/\bcusparseLt\.h\b/hipsparselt\/hipsparselt-ext.h/g
# This form switches cuSPARSELt's conventions on. Only the name changes, so pointers and macros follow it.
s/\bcusparseLtMatmulDescriptorInit\b/hipsparseLtExtCusparseltMatmulDescriptorInit/g
s/\bcusparseComputeType\b/hipsparseLtComputetype_t/g
s/\bCUSPARSE_COMPUTE_/HIPSPARSELT_COMPUTE_/g
s/\bcusparseLt([A-Z])/hipsparseLt\1/g
s/\bCUSPARSELT_/HIPSPARSELT_/g
s/\bcusparseGetError(Name|String)\b/hipsparseLtGetError\1/g
s/\bcusparse(Status|Operation|Order)_t\b/hipsparse\1_t/g
s/\bCUSPARSE_(STATUS|OPERATION|ORDER)_/HIPSPARSE_\1_/g
s/\bcudaDataType(_t)?\b/hipDataType/g
s/\bCUDA_R_/HIP_R_/g
s/\bcudaStream_t\b/hipStream_t/g
s/\blibraryPropertyType(_t)?\b/hipLibraryPropertyType/g
/LtGetProperty/s/\b(MAJOR_VERSION|MINOR_VERSION|PATCH_LEVEL)\b/HIP_LIBRARY_\1/g
