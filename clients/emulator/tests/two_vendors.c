/* Loads the libraries that the arguments name, as a program would, and then prints the outcome of two initializations.
 * An argument without ".so" instead names a backend to initialize first, which has the library load that runtime. */
#include <dlfcn.h>
#include <hipsparselt/hipsparselt-ext.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char** argv) {
  hipsparseLtHandle_t handle;
  for (int index = 1; index < argc; ++index) {
    if (strstr(argv[index], ".so") == NULL) {
      hipsparseLtExtInitWithBackend(&handle, argv[index]);
    } else if (dlopen(argv[index], RTLD_LAZY) == NULL) {
      return 1;
    }
  }
  for (int attempt = 0; attempt < 2; ++attempt) {
    hipsparseLtExtDeviceInfo_t info;
    hipsparseStatus_t status = hipsparseLtInit(&handle);
    if (status == HIPSPARSE_STATUS_SUCCESS) status = hipsparseLtExtGetDeviceInfo(&handle, &info);
    printf("[%s]", status == HIPSPARSE_STATUS_SUCCESS ? info.backend : hipsparseLtGetErrorName(status));
  }
  return 0;
}
