// The stand-in's entry points for modules and launches.
#include <elf.h>

#include <algorithm>
#include <cstring>

#include "state.hpp"

using stand_in::in_context;

namespace {

/// Empty unless it is a CUBIN or PTX.
std::string copy_image(const char* image) {
  if (std::strncmp(image, ELFMAG, SELFMAG) != 0)
    return std::strstr(image, ".entry") != nullptr ? image : "";
  Elf64_Ehdr header;
  std::memcpy(&header, image, sizeof header);
  if (header.e_machine != EM_CUDA) return {};
  return {image, header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize};
}

/// PTX names its target. A CUBIN has it in its flags, a byte higher from version 8 of its ABI on.
bool is_made_for(const std::string& image, int arch) {
  if (!image.starts_with(ELFMAG))
    return image.find("sm_" + std::to_string(arch)) != std::string::npos;
  Elf64_Ehdr header;
  std::memcpy(&header, image.data(), sizeof header);
  return static_cast<int>(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8U : 0U) &
                          0xFFU) == arch;
}

auto find_module(CUctx_st& context, CUmodule module) {
  return std::ranges::find_if(context.modules, [&](const CUmod_st& own) { return &own == module; });
}

}  // namespace

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return in_context(__func__, [&](CUctx_st& context) {
    const std::string copy = copy_image(static_cast<const char*>(image));
    if (copy.empty()) return CUDA_ERROR_INVALID_IMAGE;
    if (!is_made_for(copy, context.arch)) return CUDA_ERROR_NO_BINARY_FOR_GPU;
    context.modules.push_back({copy});
    *module = &context.modules.back();
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (find_module(context, module) == context.modules.end()) return CUDA_ERROR_INVALID_HANDLE;
    if (module->image.find(name) == std::string::npos) return CUDA_ERROR_NOT_FOUND;
    const std::optional<stand_in::HostBuild> build = stand_in::build_for_host(name);
    if (!build) stand_in::condemn("GRIDJIT_DUMP_DIR lacks the source of a kernel");
    module->functions.push_back({std::make_shared<stand_in::Kernel>(*build), &context});
    *function = &module->functions.back();
    return CUDA_SUCCESS;
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return in_context(__func__, [&](CUctx_st& context) {
    const auto found = find_module(context, module);
    if (found == context.modules.end()) stand_in::condemn("an unload of what is not loaded");
    for (const CUfunc_st& function : found->functions) {
      if (function.kernel.use_count() > 1)
        stand_in::condemn("an unload of a kernel that is still queued");
    }
    context.modules.erase(found);
    return CUDA_SUCCESS;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                        unsigned threads, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** parameters, void** extra) {
  return in_context(__func__, [&](CUctx_st& context) {
    if (function->context != &context) return CUDA_ERROR_INVALID_HANDLE;
    const std::size_t bytes = function->kernel->parameter_bytes();
    if (blocks < 1 || blocks > 0x7FFFFFFF || threads < 1 || threads > 1024 ||
        shared_bytes > 48 * 1024 || bytes > 4096) {
      return CUDA_ERROR_INVALID_VALUE;
    }
    if (blocks_y != 1 || blocks_z != 1 || threads_y != 1 || threads_z != 1 || extra != nullptr)
      return CUDA_ERROR_NOT_SUPPORTED;
    const auto* first = static_cast<const std::byte*>(parameters[0]);
    return context.enqueue(
        stream, [=, kernel = function->kernel, copy = std::vector(first, first + bytes)] {
          kernel->run(blocks, threads, shared_bytes, copy.data());
        });
  });
}
