// The HIP names that this project uses, mapped to CUDA 13. A build for NVIDIA puts
// kernels/common/nvidia on the include path, so every source just includes <hip/hip_runtime.h>.
// It works from nvcc and, for host code, from a plain C++17 compiler.
#pragma once

#include <cuda_runtime.h>

// NOLINTBEGIN: the names are HIP's.

#ifndef __HIP_PLATFORM_NVIDIA__
#define __HIP_PLATFORM_NVIDIA__ 1
#endif

using hipError_t = cudaError_t;
using hipStream_t = cudaStream_t;
using hipEvent_t = cudaEvent_t;
using hipGraph_t = cudaGraph_t;
using hipGraphExec_t = cudaGraphExec_t;
using hipStreamCaptureMode = cudaStreamCaptureMode;
using hipStreamCaptureStatus = cudaStreamCaptureStatus;
using hipMemcpyKind = cudaMemcpyKind;
using hipDeviceProp_t = cudaDeviceProp;
using hipDeviceAttribute_t = cudaDeviceAttr;
using hipFuncAttributes = cudaFuncAttributes;

inline constexpr auto hipSuccess = cudaSuccess;
inline constexpr auto hipErrorInvalidValue = cudaErrorInvalidValue;
inline constexpr auto hipErrorOutOfMemory = cudaErrorMemoryAllocation;
inline constexpr auto hipErrorNotInitialized = cudaErrorInitializationError;
inline constexpr auto hipErrorInvalidConfiguration = cudaErrorInvalidConfiguration;
inline constexpr auto hipErrorInvalidMemcpyDirection = cudaErrorInvalidMemcpyDirection;
inline constexpr auto hipErrorInsufficientDriver = cudaErrorInsufficientDriver;
inline constexpr auto hipErrorInvalidDeviceFunction = cudaErrorInvalidDeviceFunction;
inline constexpr auto hipErrorNoDevice = cudaErrorNoDevice;
inline constexpr auto hipErrorInvalidDevice = cudaErrorInvalidDevice;
inline constexpr auto hipErrorNoBinaryForGpu = cudaErrorNoKernelImageForDevice;
inline constexpr auto hipErrorInvalidHandle = cudaErrorInvalidResourceHandle;
inline constexpr auto hipErrorNotReady = cudaErrorNotReady;
inline constexpr auto hipErrorIllegalAddress = cudaErrorIllegalAddress;
inline constexpr auto hipErrorLaunchOutOfResources = cudaErrorLaunchOutOfResources;
inline constexpr auto hipErrorLaunchTimeOut = cudaErrorLaunchTimeout;
inline constexpr auto hipErrorAssert = cudaErrorAssert;
inline constexpr auto hipErrorLaunchFailure = cudaErrorLaunchFailure;
inline constexpr auto hipErrorNotSupported = cudaErrorNotSupported;
inline constexpr auto hipErrorStreamCaptureUnsupported = cudaErrorStreamCaptureUnsupported;
inline constexpr auto hipErrorStreamCaptureImplicit = cudaErrorStreamCaptureImplicit;
inline constexpr auto hipErrorCapturedEvent = cudaErrorCapturedEvent;
inline constexpr auto hipErrorUnknown = cudaErrorUnknown;

inline constexpr auto hipMemcpyHostToHost = cudaMemcpyHostToHost;
inline constexpr auto hipMemcpyHostToDevice = cudaMemcpyHostToDevice;
inline constexpr auto hipMemcpyDeviceToHost = cudaMemcpyDeviceToHost;
inline constexpr auto hipMemcpyDeviceToDevice = cudaMemcpyDeviceToDevice;
inline constexpr auto hipMemcpyDefault = cudaMemcpyDefault;

inline constexpr auto hipStreamDefault = cudaStreamDefault;
inline constexpr auto hipStreamNonBlocking = cudaStreamNonBlocking;
inline constexpr auto hipStreamCaptureModeGlobal = cudaStreamCaptureModeGlobal;
inline constexpr auto hipStreamCaptureModeRelaxed = cudaStreamCaptureModeRelaxed;
inline constexpr auto hipStreamCaptureStatusNone = cudaStreamCaptureStatusNone;
inline constexpr auto hipEventDefault = cudaEventDefault;
inline constexpr auto hipEventBlockingSync = cudaEventBlockingSync;
inline constexpr auto hipEventDisableTiming = cudaEventDisableTiming;
inline constexpr auto hipFuncAttributeMaxDynamicSharedMemorySize =
    cudaFuncAttributeMaxDynamicSharedMemorySize;

inline constexpr auto hipDeviceAttributeWarpSize = cudaDevAttrWarpSize;
inline constexpr auto hipDeviceAttributeMultiprocessorCount = cudaDevAttrMultiProcessorCount;
inline constexpr auto hipDeviceAttributeMaxThreadsPerBlock = cudaDevAttrMaxThreadsPerBlock;
inline constexpr auto hipDeviceAttributeMaxSharedMemoryPerBlock =
    cudaDevAttrMaxSharedMemoryPerBlock;
inline constexpr auto hipDeviceAttributeMaxBlockDimX = cudaDevAttrMaxBlockDimX;
inline constexpr auto hipDeviceAttributeMaxBlockDimY = cudaDevAttrMaxBlockDimY;
inline constexpr auto hipDeviceAttributeMaxBlockDimZ = cudaDevAttrMaxBlockDimZ;
inline constexpr auto hipDeviceAttributeMaxGridDimX = cudaDevAttrMaxGridDimX;
inline constexpr auto hipDeviceAttributeMaxGridDimY = cudaDevAttrMaxGridDimY;
inline constexpr auto hipDeviceAttributeMaxGridDimZ = cudaDevAttrMaxGridDimZ;
inline constexpr auto hipDeviceAttributeComputeCapabilityMajor = cudaDevAttrComputeCapabilityMajor;
inline constexpr auto hipDeviceAttributeComputeCapabilityMinor = cudaDevAttrComputeCapabilityMinor;

// Functions are macros, which keeps CUDA's overloads and default arguments.
#define hipGetErrorName cudaGetErrorName
#define hipGetErrorString cudaGetErrorString
#define hipGetLastError cudaGetLastError
#define hipPeekAtLastError cudaPeekAtLastError

#define hipGetDeviceCount cudaGetDeviceCount
#define hipGetDevice cudaGetDevice
#define hipSetDevice cudaSetDevice
#define hipGetDeviceProperties cudaGetDeviceProperties
#define hipDeviceGetAttribute cudaDeviceGetAttribute
#define hipDeviceSynchronize cudaDeviceSynchronize
#define hipRuntimeGetVersion cudaRuntimeGetVersion
#define hipDriverGetVersion cudaDriverGetVersion

#define hipMalloc cudaMalloc
#define hipFree cudaFree
#define hipMallocAsync cudaMallocAsync
#define hipFreeAsync cudaFreeAsync
#define hipHostMalloc cudaMallocHost
#define hipHostFree cudaFreeHost
#define hipMemGetInfo cudaMemGetInfo
#define hipMemcpy cudaMemcpy
#define hipMemcpyAsync cudaMemcpyAsync
#define hipMemcpy2D cudaMemcpy2D
#define hipMemcpy2DAsync cudaMemcpy2DAsync
#define hipMemcpyToSymbol cudaMemcpyToSymbol
#define hipMemcpyFromSymbol cudaMemcpyFromSymbol
#define hipMemset cudaMemset
#define hipMemsetAsync cudaMemsetAsync
#define HIP_SYMBOL(symbol) symbol

#define hipStreamCreate cudaStreamCreate
#define hipStreamCreateWithFlags cudaStreamCreateWithFlags
#define hipStreamDestroy cudaStreamDestroy
#define hipStreamQuery cudaStreamQuery
#define hipStreamSynchronize cudaStreamSynchronize
#define hipStreamWaitEvent cudaStreamWaitEvent

#define hipStreamBeginCapture cudaStreamBeginCapture
#define hipStreamEndCapture cudaStreamEndCapture
#define hipStreamIsCapturing cudaStreamIsCapturing
#define hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode
#define hipGraphInstantiateWithFlags cudaGraphInstantiateWithFlags
#define hipGraphLaunch cudaGraphLaunch
#define hipGraphDestroy cudaGraphDestroy
#define hipGraphExecDestroy cudaGraphExecDestroy

#define hipEventCreate cudaEventCreate
#define hipEventCreateWithFlags cudaEventCreateWithFlags
#define hipEventDestroy cudaEventDestroy
#define hipEventRecord cudaEventRecord
#define hipEventQuery cudaEventQuery
#define hipEventSynchronize cudaEventSynchronize
#define hipEventElapsedTime cudaEventElapsedTime

#define hipLaunchKernel cudaLaunchKernel
#define hipFuncGetAttributes cudaFuncGetAttributes
#define hipFuncSetAttribute cudaFuncSetAttribute

#ifdef __CUDACC__

// It declares overloads of __shfl, so it must come before the macros below.
#include <cuda_fp16.h>

#define HIP_KERNEL_NAME(...) __VA_ARGS__
#define hipLaunchKernelGGL(kernel, grid, block, shared_bytes, stream, ...) \
  kernel<<<(grid), (block), (shared_bytes), (stream)>>>(__VA_ARGS__)

// HIP's cross-lane operations act on whichever lanes are active, and its ballot has 64 bits on
// every device. NVIDIA does not promise that lanes rejoin after a branch: code that needs the whole
// warp there calls __syncwarp() first.
#define __shfl(...) __shfl_sync(__activemask(), __VA_ARGS__)
#define __shfl_up(...) __shfl_up_sync(__activemask(), __VA_ARGS__)
#define __shfl_down(...) __shfl_down_sync(__activemask(), __VA_ARGS__)
#define __shfl_xor(...) __shfl_xor_sync(__activemask(), __VA_ARGS__)
#define __ballot(predicate) \
  static_cast<unsigned long long>(__ballot_sync(__activemask(), (predicate)))
#define __any(predicate) __any_sync(__activemask(), (predicate))
#define __all(predicate) __all_sync(__activemask(), (predicate))

#endif  // __CUDACC__

// NOLINTEND
