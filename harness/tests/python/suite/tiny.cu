// An extension that compiles in seconds, since it includes none of PyTorch. Each function takes x
// and y, and takes both to be dense.
#include <Python.h>
#include <cuda_runtime.h>

constexpr int kThreads = 128;

__global__ void twice(const float* x, float* y, long count) {
  const long i = blockIdx.x * long{kThreads} + threadIdx.x;
  if (i < count) y[i] = 2 * x[i];
}

__global__ void overrun(const float* x, float* y, long count) {
  if (threadIdx.x <= count) y[threadIdx.x] = 1;  // The overrun.
}

__global__ void racy(const float* x, float* y, long count) {
  __shared__ float shared;
  if (threadIdx.x == 0) shared = 2;
  __syncthreads();
  const float factor = shared;
  if (threadIdx.x == 0) shared = 0;  // The race. A GPU seldom loses it.
  if (threadIdx.x < count) y[threadIdx.x] = factor * x[threadIdx.x];
}

__global__ void beyond(const float* x, float* y, long count) {
  asm volatile("s_ttracedata");
}

__global__ void slow(const float* x, float* y, long count) {
  float sum = 0;
  for (long i = 0; i < 100000; ++i) sum += x[i % count];
  if (sum < 0) y[0] = sum;
}

long ask(PyObject* tensor, const char* method) {
  PyObject* answer = PyObject_CallMethod(tensor, method, nullptr);
  const long number = PyLong_AsLong(answer);
  Py_DECREF(answer);
  return number;
}

template <auto kKernel, long kLeastBlocks = 1, int kBlock = kThreads>
PyObject* launch(PyObject*, PyObject* arguments) {
  PyObject* x = PyTuple_GetItem(arguments, 0);
  PyObject* y = PyTuple_GetItem(arguments, 1);
  const long count = ask(x, "numel");
  kKernel<<<count / kThreads + kLeastBlocks, kBlock>>>(reinterpret_cast<float*>(ask(x, "data_ptr")),
                                                       reinterpret_cast<float*>(ask(y, "data_ptr")),
                                                       count);
  Py_RETURN_NONE;
}

PyMODINIT_FUNC PyInit_tiny() {
  static PyMethodDef functions[] = {{"twice", launch<twice>, METH_VARARGS},
                                    {"overrun", launch<overrun>, METH_VARARGS},
                                    {"racy", launch<racy>, METH_VARARGS},
                                    {"beyond", launch<beyond>, METH_VARARGS},
                                    {"slow", launch<slow, 1 << 24>, METH_VARARGS},
                                    {"too_wide", launch<twice, 1, 2048>, METH_VARARGS},
                                    {}};
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tiny", nullptr, -1, functions};
  return PyModule_Create(&module);
}
