#include "server/daemon/monitoring/log.h"

#include <google/protobuf/stubs/logging.h>
#include <grpc/support/log.h>
#include <spdlog/pattern_formatter.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "server/daemon/monitoring/summing_sink.h"

namespace typesight {
namespace {

class EscapedMessage final : public spdlog::custom_flag_formatter {
 public:
  explicit EscapedMessage(bool as_json) : as_json_(as_json) {}

  void format(const spdlog::details::log_msg& entry, const std::tm& /*time*/,
              spdlog::memory_buf_t& line) override {
    const std::string message(entry.payload.data(), entry.payload.size());
    line.append(as_json_ ? nlohmann::json(message).dump(-1, ' ', /*ensure_ascii=*/true,
                                                        nlohmann::json::error_handler_t::replace)
                         : absl::CHexEscape(message));
  }

  std::unique_ptr<custom_flag_formatter> clone() const override {
    return std::make_unique<EscapedMessage>(as_json_);
  }

 private:
  bool as_json_;
};

}  // namespace

void StartLogging(const std::string& format, const std::string& level) {
  const bool as_json = format == "json";
  auto formatter = std::make_unique<spdlog::pattern_formatter>(spdlog::pattern_time_type::utc);
  formatter->add_flag<EscapedMessage>('*', as_json)
      .set_pattern(as_json ? R"({"time":"%Y-%m-%dT%T.%eZ","level":"%l","message":%*})"
                           : "%Y-%m-%dT%T.%eZ %l %*");
  const auto output = std::make_shared<spdlog::sinks::stderr_sink_mt>();
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("typesightd", std::make_shared<SummingSink>(output)));
  spdlog::flush_every(std::chrono::minutes(1));
  spdlog::set_formatter(std::move(formatter));
  spdlog::set_level(spdlog::level::from_str(level));

  // What these libraries call an error is mostly a client's, such as a failed handshake.
  gpr_set_log_function([](gpr_log_func_args* entry) {
    spdlog::log(
        entry->severity == GPR_LOG_SEVERITY_ERROR ? spdlog::level::warn : spdlog::level::debug,
        "gRPC: {}", entry->message);
  });
  google::protobuf::SetLogHandler(
      [](google::protobuf::LogLevel, const char*, int, const std::string& message) {
        spdlog::warn("protobuf: {}", message);
      });
}

}  // namespace typesight
