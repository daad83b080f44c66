#include "server/sources/s3_credentials.h"

#include <arpa/inet.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <pugixml.hpp>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "core/base/files.h"
#include "core/base/status_macros.h"
#include "core/base/typed_text.h"
#include "server/sources/http_request.h"

namespace typesight {
namespace {

// How often a file of keys is read, and a source that fails is asked.
constexpr absl::Duration kRereadInterval = absl::Seconds(1);

std::string Variable(const char* name, const std::string& otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

// The kubelet replaces these files as their tokens expire.
absl::StatusOr<std::string> ReadToken(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  return std::string(Trim(text));
}

absl::StatusOr<S3Keys> Checked(S3Keys keys, std::string_view source) {
  const std::string all = keys.access_key + keys.secret_key + keys.session_token;
  if (!keys.access_key.empty() && !keys.secret_key.empty() &&
      std::ranges::all_of(all, absl::ascii_isgraph)) {
    return keys;
  }
  return absl::UnavailableError(fmt::format("{} has no usable pair of keys", source));
}

absl::StatusOr<S3Keys> Expiring(S3Keys keys, const std::string& expiry, std::string_view source) {
  if (!absl::ParseTime(absl::RFC3339_full, expiry, &keys.expiry, nullptr)) {
    return absl::UnavailableError(fmt::format("{} does not say when its keys expire", source));
  }
  return Checked(std::move(keys), source);
}

absl::StatusOr<std::string> AskForKeys(const HttpRequest& request, std::string_view source) {
  const absl::StatusOr<HttpReply> reply = RetryHttp([&] { return SendHttp(request); });
  if (reply.ok() && reply->succeeded()) return reply->body;
  if (!reply.ok()) {
    return absl::UnavailableError(
        fmt::format("{} is unreachable: {}", source, std::string(reply.status().message())));
  }
  pugi::xml_document document;
  document.load_string(reply->body.c_str());
  return absl::UnavailableError(
      fmt::format("{} says HTTP {} {:.100}", source, reply->code,
                  document.first_element_by_path("ErrorResponse/Error").child_value("Code")));
}

// The file has sections like "[default]" with lines like "aws_access_key_id = …".
absl::StatusOr<S3Keys> KeysInFile(const std::string& path, const std::string& profile) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::map<std::string, std::string> values;
  bool is_in_profile = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = Trim(TakeLine(rest));
    const size_t equals = line.find('=');
    if (line.starts_with('[')) {
      is_in_profile = Trim(line.substr(1, line.find(']') - 1)) == profile;
    } else if (is_in_profile && equals != std::string_view::npos) {
      values[absl::AsciiStrToLower(std::string(Trim(line.substr(0, equals))))] =
          Trim(line.substr(equals + 1));
    }
  }
  return Checked(
      {values["aws_access_key_id"], values["aws_secret_access_key"], values["aws_session_token"]},
      fmt::format("the profile {} in {}", profile, path));
}

absl::StatusOr<S3Keys> KeysOfWebIdentity(const std::string& endpoint, const std::string& token_file,
                                         HttpParameters parameters) {
  constexpr std::string_view kSource = "AWS's security token service";
  ASSIGN_OR_RETURN(parameters["WebIdentityToken"], ReadToken(token_file));
  const std::string form = EncodeParameters(parameters);
  ASSIGN_OR_RETURN(const std::string reply,
                   AskForKeys({.method = "POST",
                               .url = endpoint,
                               .headers = {"Content-Type: application/x-www-form-urlencoded"},
                               .body = form},
                              kSource));
  pugi::xml_document document;
  document.load_string(reply.c_str());
  const pugi::xml_node keys = document.first_element_by_path(
      "AssumeRoleWithWebIdentityResponse/AssumeRoleWithWebIdentityResult/Credentials");
  return Expiring({keys.child_value("AccessKeyId"), keys.child_value("SecretAccessKey"),
                   keys.child_value("SessionToken")},
                  keys.child_value("Expiration"), kSource);
}

absl::StatusOr<S3Keys> KeysOfPodIdentity(const std::string& url, const std::string& token_file,
                                         std::string token) {
  constexpr std::string_view kSource = "the agent at AWS_CONTAINER_CREDENTIALS_FULL_URI";
  if (!token_file.empty()) {
    ASSIGN_OR_RETURN(token, ReadToken(token_file));
  }
  if (!std::ranges::all_of(token, absl::ascii_isprint)) {
    return absl::UnavailableError(fmt::format("the token for {} is not one line", kSource));
  }
  ASSIGN_OR_RETURN(
      const std::string reply,
      AskForKeys({.url = url, .headers = {"Authorization: " + token}, .avoids_proxy = true},
                 kSource));
  const auto keys = nlohmann::json::parse(reply, nullptr, /*allow_exceptions=*/false);
  const auto text = [&](const char* name) {
    return keys.contains(name) && keys[name].is_string() ? keys[name].get<std::string>() : "";
  };
  return Expiring({text("AccessKeyId"), text("SecretAccessKey"), text("Token")}, text("Expiration"),
                  kSource);
}

// As in AWS's SDKs, a token goes unencrypted only to this machine or to the agents of ECS and EKS.
bool MayGetToken(const std::string& url) {
  const std::string host = HostOf(url);
  if (url.starts_with("https://")) return !host.empty();
  in_addr address = {};
  const bool is_loopback = inet_pton(AF_INET, host.c_str(), &address) == 1 &&
                           ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  constexpr std::array<std::string_view, 5> kHosts = {"localhost", "[::1]", "169.254.170.2",
                                                      "169.254.170.23", "[fd00:ec2::23]"};
  return url.starts_with("http://") && (is_loopback || std::ranges::count(kHosts, host) != 0);
}

absl::StatusOr<S3Credentials::Source> SourceInEnvironment(const std::string& region) {
  S3Keys fixed = {Variable("AWS_ACCESS_KEY_ID"), Variable("AWS_SECRET_ACCESS_KEY"),
                  Variable("AWS_SESSION_TOKEN")};
  if (!fixed.access_key.empty() && !fixed.secret_key.empty()) return [fixed] { return fixed; };

  if (const std::string path = Variable("AWS_SHARED_CREDENTIALS_FILE"); !path.empty()) {
    auto read = std::bind_front(KeysInFile, path, Variable("AWS_PROFILE", "default"));
    RETURN_IF_ERROR(read().status());
    return read;
  }
  if (const std::string path = Variable("AWS_WEB_IDENTITY_TOKEN_FILE"); !path.empty()) {
    const HttpParameters parameters = {
        {"Action", "AssumeRoleWithWebIdentity"},
        {"Version", "2011-06-15"},
        {"RoleArn", Variable("AWS_ROLE_ARN")},
        {"RoleSessionName", Variable("AWS_ROLE_SESSION_NAME", "typesightd")}};
    if (parameters.at("RoleArn").empty()) {
      return absl::InvalidArgumentError("AWS_WEB_IDENTITY_TOKEN_FILE needs AWS_ROLE_ARN");
    }
    const std::string regional = fmt::format("https://sts.{}.amazonaws.com{}", region,
                                             region.starts_with("cn-") ? ".cn" : "");
    return std::bind_front(KeysOfWebIdentity,
                           Variable("AWS_ENDPOINT_URL_STS", Variable("AWS_ENDPOINT_URL", regional)),
                           path, parameters);
  }
  if (const std::string url = Variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"); !url.empty()) {
    if (!MayGetToken(url)) {
      return absl::InvalidArgumentError(
          "AWS_CONTAINER_CREDENTIALS_FULL_URI must be https://, or http:// to loopback or to the "
          "agent of EKS or ECS");
    }
    return std::bind_front(KeysOfPodIdentity, url,
                           Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"),
                           Variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"));
  }
  return absl::InvalidArgumentError(
      "a bucket needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_SHARED_CREDENTIALS_FILE, "
      "AWS_WEB_IDENTITY_TOKEN_FILE or AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

bool AreValid(const absl::StatusOr<S3Keys>& keys) {
  return keys.ok() && absl::Now() < keys->expiry;
}

}  // namespace

absl::StatusOr<std::unique_ptr<S3Credentials>> S3Credentials::FromEnvironment(
    const std::string& region) {
  ASSIGN_OR_RETURN(Source source, SourceInEnvironment(region));
  return std::make_unique<S3Credentials>(std::move(source));
}

absl::StatusOr<S3Keys> S3Credentials::Get() {
  std::unique_lock lock(mutex_);
  if (absl::Now() < renew_at_) return keys_;
  // One thread renews them. The others wait for it only if they have none to go on with.
  const bool can_go_on = AreValid(keys_);
  lock.unlock();
  const auto renewing = can_go_on ? std::unique_lock(renewal_mutex_, std::try_to_lock)
                                  : std::unique_lock(renewal_mutex_);
  lock.lock();
  if (renewing && absl::Now() >= renew_at_) Renew(lock);
  return keys_;
}

bool S3Credentials::Replace(const S3Keys& keys) {
  const std::lock_guard renewing(renewal_mutex_);
  std::unique_lock lock(mutex_);
  const auto are_others = [&] {
    return keys_.ok() &&
           (keys_->secret_key != keys.secret_key || keys_->session_token != keys.session_token);
  };
  if (!are_others()) Renew(lock);
  return are_others();
}

void S3Credentials::Renew(std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  absl::StatusOr<S3Keys> fresh = source_();
  lock.lock();
  const absl::Time now = absl::Now();
  const bool expires = fresh.ok() && fresh->expiry != absl::InfiniteFuture();
  // Halfway through their life, which leaves the other half for a source that is down.
  renew_at_ =
      now + std::max(kRereadInterval, expires ? (fresh->expiry - now) / 2 : kRereadInterval);
  if (fresh.ok() || !AreValid(keys_)) {
    keys_ = std::move(fresh);
  } else {
    spdlog::warn("keeping the bucket's keys from before: {}",
                 std::string(fresh.status().message()));
  }
}

}  // namespace typesight
