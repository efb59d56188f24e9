__device__ int elsewhere[2] = {7, 8};
