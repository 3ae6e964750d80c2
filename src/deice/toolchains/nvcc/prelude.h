// Stands in for cuda_runtime.h while a small file is reduced: parsing the real one takes most of each test.
#include <cuda_runtime_api.h>
#include <device_launch_parameters.h>
extern "C" __host__ __device__ unsigned __cudaPushCallConfiguration(dim3, dim3 = 1, size_t = 0, CUstream_st * = 0);
template <class T> cudaError_t cudaLaunchKernel(T *, dim3, dim3, void **, size_t = 0, cudaStream_t = 0);
// The launch stubs of CUDA 13 call these.
template <class... T> cudaError_t __cudaGetKernel(T...);
template <class... T> cudaError_t __cudaLaunchKernel_helper(T...);
