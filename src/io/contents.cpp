#include "io/contents.hpp"

#include <algorithm>
#include <array>

#include "io/cursor.hpp"

namespace samebit::io {
namespace {

using namespace std::string_view_literals;

constexpr Contents foreign(std::string_view what, std::string_view advice) {
  return {FileKind::foreign, what, advice};
}
constexpr std::string_view resave = "save its tensors as .npy or safetensors";
constexpr Contents npz_archive = foreign(
    "a NumPy .npz archive", "save each array with numpy.save, or unzip it, which gives .npy files");
constexpr Contents pytorch_checkpoint =
    foreign("a PyTorch checkpoint",
            "use the model's safetensors files, or load it with torch.load and save its tensors "
            "with safetensors.torch.save_file");
constexpr Contents zip_archive = foreign("a zip archive", "unpack it first");
constexpr Contents compressed = foreign("a compressed file", "unpack it first");
constexpr Contents python_pickle = foreign("a Python pickle", resave);
constexpr Contents old_ggml = foreign("a GGML model from before GGUF", "convert it to GGUF");
constexpr Contents utf16_text = {FileKind::unknown, "text in UTF-16",
                                 "if it is a model's index, save it as UTF-8"};
constexpr Contents web_page = {FileKind::unknown, "a web page, not the file that it offers",
                               "download the file itself"};

struct Signature {
  std::size_t offset;
  std::string_view bytes;
  Contents contents;
};

constexpr auto signatures = std::to_array<Signature>({
    {0, "PK\5\6", zip_archive},
    {0, "\x80\2", python_pickle},
    {0, "\x80\3", python_pickle},
    {0, "\x80\4", python_pickle},
    {0, "\x80\5", python_pickle},
    {0, "\x89HDF\r\n", foreign("an HDF5 file", resave)},
    {4, "TFL3", foreign("a TensorFlow Lite model", resave)},
    {0, "lmgg", old_ggml},
    {0, "fmgg", old_ggml},
    {0, "tjgg", old_ggml},
    {0, "\x1f\x8b\x08", compressed},
    {0, "\x28\xb5\x2f\xfd", compressed},
    {0, "\3757zXZ", compressed},
    {4, "1AY&SY", compressed},
    {257, "ustar", foreign("a tar archive", "unpack it first")},
    {0, "version https://git-lfs",
     foreign("a Git LFS pointer, not the file itself", "run `git lfs pull`")},
    {0, "/annex/objects/",
     foreign("a git-annex pointer, not the file itself", "run `git annex get`")},
    {0, "<!DOCTYPE", web_page},
    {0, "<!doctype", web_page},
    {0, "<html", web_page},
    {0, "\xff\xfe", utf16_text},
    {0, "\xfe\xff", utf16_text},
    {0,
     "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"sv,
     {FileKind::unknown, "a file that starts with zeros", "see whether its download has finished"}},
});

bool has_at(std::string_view text, std::size_t offset, std::string_view bytes) {
  return offset <= text.size() && text.substr(offset).starts_with(bytes);
}

/// The name of its first member tells who wrote an archive.
Contents zip_contents(std::span<const std::byte> file, std::string_view text) {
  constexpr std::size_t name_size_at = 26;
  constexpr std::size_t name_at = 30;
  if (text.size() < name_at) return zip_archive;
  const std::string_view name =
      text.substr(name_at, load<std::uint16_t>(&file[name_size_at], false));
  if (name.ends_with(".npy")) return npz_archive;
  const bool pytorch =
      name.ends_with("/data.pkl") || name.ends_with("/data/0") || name.ends_with("/version");
  return pytorch ? pytorch_checkpoint : zip_archive;
}

/// Takes white space off `text`, and then `token` if that is next.
bool accept_token(std::string_view& text, std::string_view token) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (!text.starts_with(token)) return false;
  text.remove_prefix(token.size());
  return true;
}

/// safetensors has no magic: only a 64-bit length, far below 2^56, before a JSON object.
bool is_safetensors(std::string_view text) {
  if (!has_at(text, 7, "\0"sv)) return false;
  text.remove_prefix(8);
  return accept_token(text, "{");
}

bool is_json_object(std::string_view text) {
  accept_token(text, "\xef\xbb\xbf");
  return accept_token(text, "{") && (accept_token(text, "\"") || accept_token(text, "}"));
}

/// ONNX has no magic. Its first protobuf field is a small version, and its next a producer's name
/// or the graph.
bool is_onnx(std::string_view text) {
  return text.size() > 2 && text[0] == '\x08' && text[1] >= 3 && text[1] < 32 &&
         (text[2] == '\x12' || text[2] == '\x3a');
}

}  // namespace

Contents recognize(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.starts_with(npy_magic)) return {FileKind::npy, "a .npy file"};
  if (text.starts_with(gguf_magic)) return {FileKind::gguf, "a GGUF file"};
  // Its length may look like the start of anything below.
  if (is_safetensors(text)) return {FileKind::safetensors, "a safetensors file"};
  if (is_json_object(text)) return {FileKind::json, "a JSON file, such as a model's index"};
  if (text.starts_with("PK\3\4")) return zip_contents(file, text);
  // Before it wrote zip archives, PyTorch began with a pickle of this number.
  constexpr std::string_view pytorch_magic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  if (text.substr(0, 32).find(pytorch_magic) != std::string_view::npos) return pytorch_checkpoint;
  if (is_onnx(text)) return foreign("an ONNX model", resave);
  for (const Signature& signature : signatures) {
    if (has_at(text, signature.offset, signature.bytes)) return signature.contents;
  }
  return {FileKind::unknown, "not a .npy, safetensors or GGUF file, or a model's index"};
}

void cannot_read(const Contents& contents) {
  bad_file("this is " + std::string(contents.what) + (contents.advice.empty() ? "" : "; ") +
           std::string(contents.advice));
}

}  // namespace samebit::io
