/* Stands in for ROC-TX, and prints the ranges. */
#include <stdio.h>

int roctxRangePushA(const char* name) { return printf("[%s ", name); }
int roctxRangePop(void) { return printf("]"); }
