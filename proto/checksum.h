#pragma once

#include <memory>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

namespace typesight {

// SHA-256, which an upload's header states. A digest is 32 raw bytes.
class Sha256 {
 public:
  Sha256();

  static std::string Of(std::string_view bytes);

  void Add(std::string_view bytes);
  std::string Finish() &&;

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace typesight
