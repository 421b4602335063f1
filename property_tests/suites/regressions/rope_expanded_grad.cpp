#include <wavecheck/gtest.hpp>

// t      fp32 [1,1,1,2]  dense
// cos    fp32 [1,1,1,2]  dense
// sin    fp32 [1,1,1,2]  dense
// grad   fp32 [1,1,1,2]  strides [1,1,1,0]  expanded
// nope_first=0  reuse_freqs=0  style=0  transpose_output_memory=0  values=normal
TEST(RegressionRopeCached, PassesGradientCased5700081) {
  const char* const saved_case = R"case({
  "format": 1,
  "op": "rope_cached",
  "dims": {"b":1,"h":1,"pairs":1,"rest":0,"s":1,"spare":0},
  "attributes": {"nope_first":0,"reuse_freqs":0,"style":0,"transpose_output_memory":0},
  "types": {"T":"fp32","Table":"fp32"},
  "tensors": {
    "t": {"dtype":"fp32","shape":[1,1,1,2]},
    "cos": {"dtype":"fp32","shape":[1,1,1,2]},
    "sin": {"dtype":"fp32","shape":[1,1,1,2]},
    "grad": {"dtype":"fp32","shape":[1,1,1,2],"axes":[{},{},{},{"expanded":true}]}
  },
  "found": {"property":"gradient","kind":"out-of-bounds"}
}
)case";
  const std::vector<std::string> options = {"--target",   "hip",        "--device",
                                            "emu:gfx942", "--property", "gradient"};
  EXPECT_TRUE(wavecheck::regression::passes(saved_case, options));
}
