#include "jit/runtime/link.hpp"

#include <llvm/ExecutionEngine/RuntimeDyld.h>
#include <llvm/Object/ObjectFile.h>
#include <llvm/Support/Allocator.h>

#include <algorithm>
#include <span>
#include <stdexcept>
#include <vector>

namespace vecfuse::jit {
namespace {

/// Holds the sections on the heap until their whole size is known. LLVM would abort if the pool failed it.
class Image : public llvm::RuntimeDyld::MemoryManager {
 public:
  struct Section {
    std::uint8_t* contents;
    std::size_t bytes;
    std::size_t offset;
  };

  std::uint8_t* allocateCodeSection(std::uintptr_t bytes, unsigned alignment, unsigned /*id*/,
                                    llvm::StringRef /*name*/) override {
    // On a cache line, so that the speed of a loop does not depend on the size of the constants before it.
    const llvm::Align aligned(std::max(alignment, 64U));
    sections.push_back(
        {static_cast<std::uint8_t*>(heap_.Allocate(bytes, aligned)), bytes, llvm::alignTo(size, aligned)});
    size = sections.back().offset + bytes;
    return sections.back().contents;
  }
  std::uint8_t* allocateDataSection(std::uintptr_t bytes, unsigned alignment, unsigned id, llvm::StringRef name,
                                    bool /*is_read_only*/) override {
    return allocateCodeSection(bytes, alignment, id, name);
  }
  void registerEHFrames(std::uint8_t* /*address*/, std::uint64_t /*load_address*/, std::size_t /*bytes*/) override {}
  void deregisterEHFrames() override {}
  bool finalizeMemory(std::string* /*error*/) override { return false; }

  std::vector<Section> sections;
  std::size_t size = 0;

 private:
  llvm::BumpPtrAllocator heap_;
};

class NoSymbols : public llvm::LegacyJITSymbolResolver {
 public:
  llvm::JITSymbol findSymbolInLogicalDylib(const std::string& /*name*/) override { return nullptr; }
  llvm::JITSymbol findSymbol(const std::string& /*name*/) override { return nullptr; }
};

[[noreturn]] void fail_to_link(const std::string& cause) {
  throw std::logic_error("LLVM cannot link its own code: " + cause);
}

}  // namespace

NativeFunctions link_object(std::string_view object, std::span<const std::string_view> names, CodePool& pool) {
  auto file = llvm::object::ObjectFile::createObjectFile({object, "vecfuse"});
  if (!file) fail_to_link(llvm::toString(file.takeError()));
  Image image;
  NoSymbols symbols;
  llvm::RuntimeDyld linker(image, symbols);
  linker.loadObject(**file);
  if (linker.hasError()) fail_to_link(linker.getErrorString().str());

  const std::shared_ptr<std::byte> pages = pool.add(image.size, [&](std::byte* start) {
    for (const Image::Section& section : image.sections)
      linker.mapSectionAddress(section.contents, reinterpret_cast<std::uintptr_t>(start + section.offset));
    linker.resolveRelocations();
    if (linker.hasError()) fail_to_link(linker.getErrorString().str());
    for (const auto& [contents, bytes, offset] : image.sections)
      std::ranges::copy(std::as_bytes(std::span(contents, bytes)), start + offset);
  });
  NativeFunctions functions{pages, {}};
  for (const std::string_view name : names)
    functions.addresses.push_back(llvm::jitTargetAddressToPointer<void*>(linker.getSymbol(name).getAddress()));
  return functions;
}

}  // namespace vecfuse::jit
