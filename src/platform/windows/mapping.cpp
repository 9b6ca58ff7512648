#include "platform/mapping.hpp"

#include "platform/windows/api.hpp"

namespace samebit::platform {

Mapping::Mapping(const std::filesystem::path& path) {
  const Handle file = open_existing(path, GENERIC_READ);
  if (!file) windows_failure("cannot open");
  if (GetFileType(file.get()) != FILE_TYPE_DISK)
    throw Error(ErrorCode::io, "a pipe or device cannot be mapped; save it to a file");
  BY_HANDLE_FILE_INFORMATION status;
  if (!GetFileInformationByHandle(file.get(), &status)) windows_failure("cannot open");
  if (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)
    throw Error(ErrorCode::io, "this is a directory, not a file");
  size_ = std::size_t{status.nFileSizeHigh} << 32 | status.nFileSizeLow;
  if (size_ == 0) throw Error(ErrorCode::io, "the file is empty");

  const Handle section(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr),
                       CloseHandle);
  if (section) address_ = MapViewOfFile(section.get(), FILE_MAP_READ, 0, 0, size_);
  if (!address_) windows_failure("cannot map");
}

Mapping::~Mapping() { UnmapViewOfFile(address_); }

}  // namespace samebit::platform
