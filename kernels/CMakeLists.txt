wavecheck_add_kernel_family(roll
  SOURCES kernels/roll/plan.cpp kernels/roll/roll.hip
  BINDINGS property_tests/bindings/roll.cpp)

wavecheck_add_kernel_family(rope
  SOURCES kernels/rope/plan.cpp kernels/rope/rope.cpp kernels/rope/rotate.hip
  BINDINGS property_tests/bindings/rope.cpp)
