// Launches the stages of index_put_accumulate: entries, sort, chunks, sums.
#include "kernels/indexing/index_put.hpp"

#include <hip/hip_runtime.h>

#include <cstdint>

#include "kernels/common/checks.hpp"
#include "kernels/indexing/chunks.hpp"
#include "kernels/indexing/keys.hpp"
#include "kernels/indexing/pack.hpp"
#include "kernels/indexing/plan.hpp"
#include "kernels/indexing/range_error.hpp"
#include "kernels/indexing/sort.hpp"
#include "kernels/indexing/sum.hpp"

namespace wavecheck::kernels {
namespace indexing {
namespace {

static_assert(ceil_div(kMaxIndices, kBlockThreads) <= kMaxBlocks, "a thread an index must fit");

/// The launches of one call. After one fails the rest are skipped, since they would read what it
/// did not write.
class Pipeline {
 public:
  Pipeline(const IndexPutArguments& arguments, const Plan& plan, void* workspace,
           hipStream_t stream)
      : arguments_(arguments),
        plan_(plan),
        indices_(plan.geometry.indices),
        offsets_(plan.workspace),
        base_(static_cast<char*>(workspace) +
              -reinterpret_cast<std::uintptr_t>(workspace) % WorkspacePlan::kAlignment),
        stream_(stream) {}

  hipError_t run() {
    const bool has_slice = !plan_.geometry.pieces.empty();
    error_ = hipMemsetAsync(base_, 0, offsets_.zeroed_bytes, stream_);
    launch(make_entries, index_blocks(), indices_, has_slice ? entries(0) : nullptr, status());
    if (has_slice) {
      sort();
      cut_runs();
      switch (arguments_.dst.scalar) {
        case Scalar::f16: sum<Fp16>(); break;
        case Scalar::bf16: sum<Bf16>(); break;
        default: sum<Fp32>(); break;
      }
    }
    if (error_ != hipSuccess || arguments_.trust_indices) return error_;
    return await_range_check(indices_, status(), stream_);
  }

 private:
  template <typename T>
  [[nodiscard]] T* at(std::size_t offset) const {
    return reinterpret_cast<T*>(base_ + offset);
  }
  [[nodiscard]] Status* status() const { return at<Status>(offsets_.status); }
  /// Where the entries are after this many passes of the sort.
  [[nodiscard]] Entry* entries(std::uint32_t passes) const {
    return at<Entry>(offsets_.entries[passes % 2]);
  }
  [[nodiscard]] std::uint32_t index_blocks() const {
    return ceil_div(indices_.walk.size, kBlockThreads);
  }

  template <typename... Parameters, typename... Arguments>
  void launch(void (*kernel)(Parameters...), std::uint32_t blocks, const Arguments&... arguments) {
    if (error_ != hipSuccess) return;
    kernel<<<blocks, kBlockThreads, 0, stream_>>>(arguments...);
    error_ = hipGetLastError();
  }

  void sort() {
    const SortPlan& sort = plan_.sort;
    if (sort.blocks == 1) {
      launch(sort_in_one_block, 1, entries(0), entries(1), sort);
      return;
    }
    for (std::uint32_t number = 0; number < sort.passes; ++number) {
      const SortPass pass{
          sort,
          number,
          entries(number),
          entries(number + 1),
          at<std::uint32_t>(offsets_.block_counts),
          at<std::uint32_t>(offsets_.group_counts) + number * sort.groups * kDigits};
      launch(count_digits, sort.blocks, pass);
      launch(sort_by_digit, sort.blocks, pass);
    }
  }

  void cut_runs() {
    Array<Chunk*, kMaxLevels> lists{};
    for (int level = 0; level < plan_.levels; ++level) {
      lists[level] = at<Chunk>(offsets_.chunks[level]);
    }
    launch(list_chunks, index_blocks(), indices_, entries(plan_.sort.passes), lists, status());
  }

  /// The values as the plan describes them: the argument, or a packed copy.
  template <typename Bits>
  const Bits* prepare_values() {
    const auto* values = static_cast<const Bits*>(arguments_.values.data);
    if (!plan_.pack || error_ != hipSuccess) return values;
    Bits* packed = at<Bits>(offsets_.packed);
    error_ = launch_tiles(plan_.pack->tiles, [&](std::uint32_t first_tile, std::uint32_t blocks) {
      pack_values<<<blocks, kBlockThreads, 0, stream_>>>(values, packed, *plan_.pack, first_tile);
    });
    return packed;
  }

  template <typename Format>
  void sum() {
    const void* values = prepare_values<typename Format::Bits>();
    for (const Piece& piece : plan_.geometry.pieces) {
      for (int level = 0; level < plan_.levels; ++level) {
        const SumJob job{piece,
                         plan_sum(indices_, piece, arguments_.dst, values, level),
                         &status()->chunks[level],
                         at<Chunk>(offsets_.chunks[level]),
                         entries(plan_.sort.passes),
                         level == 0 ? values : at<const void>(offsets_.partials[level - 1]),
                         at<std::uint32_t>(offsets_.partials[level]),
                         arguments_.dst.data};
        if (level > 0) {
          launch(sum_chunks<Format, Terms::partials>, job.grid.blocks, job);
        } else if (job.grid.whole) {
          launch(sum_chunks<Format, Terms::whole_values>, job.grid.blocks, job);
        } else {
          launch(sum_chunks<Format, Terms::values>, job.grid.blocks, job);
        }
      }
    }
  }

  const IndexPutArguments& arguments_;
  const Plan& plan_;
  const Indices& indices_;
  const WorkspacePlan& offsets_;
  char* base_;
  hipStream_t stream_;
  hipError_t error_ = hipSuccess;
};

}  // namespace
}  // namespace indexing

std::size_t index_put_workspace_bytes(const IndexPutArguments& arguments) {
  return indexing::plan_index_put(arguments).workspace.bytes;
}

hipError_t index_put_accumulate(const IndexPutArguments& arguments, IndexPutWorkspace workspace,
                                hipStream_t stream) {
  const indexing::Plan plan = indexing::plan_index_put(arguments);
  if (plan.geometry.indices.walk.size == 0) return hipSuccess;
  const Checks checks("index_put_accumulate");
  checks.require(workspace.data != nullptr, "the workspace is null");
  checks.require(workspace.bytes >= plan.workspace.bytes, "the workspace has ", workspace.bytes,
                 " bytes, but needs ", plan.workspace.bytes);
  return indexing::Pipeline(arguments, plan, workspace.data, stream).run();
}

}  // namespace wavecheck::kernels
