from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension

setup(
    name="tiny",
    py_modules=[],
    ext_modules=[CUDAExtension("tiny", ["tiny.cu"])],
    cmdclass={"build_ext": BuildExtension},
)
