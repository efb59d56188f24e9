/* Element types. Include <onefold.h>; this file stands alone so that kernels can read it too. */
#ifndef ONEFOLD_TYPE_H
#define ONEFOLD_TYPE_H

typedef enum of_type {
    OF_NO_TYPE, /* never valid, so that a zeroed view is caught */
    OF_INT8,
    OF_INT16,
    OF_INT32,
    OF_INT64,
    OF_UINT8,
    OF_UINT16,
    OF_UINT32,
    OF_UINT64,
    OF_FLOAT32,
    OF_FLOAT64,
    OF_FLOAT16,
    OF_BFLOAT16,
    OF_BOOL /* one byte; any but 0 is true */
} of_type;

#endif
