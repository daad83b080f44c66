#include "server/daemon/daemon.h"

#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/impl/service_type.h>
#include <spdlog/spdlog.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>
#include <condition_variable>
#include <csignal>
#include <thread>

#include "core/base/status_macros.h"
#include "server/daemon/fleet/fleet_loader.h"
#include "server/daemon/monitoring/http_server.h"
#include "server/daemon/rpc/rpc_server.h"
#include "server/daemon/rpc/rpc_services.h"
#include "server/daemon/worker/sandbox.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// How often the folders and the token file are looked at.
constexpr std::chrono::seconds kUpkeepInterval(1);
// How long replies that are already made have to reach their callers at a stop.
constexpr std::chrono::seconds kFlushTime(2);

fs::path Absolute(const fs::path& path) {
  std::error_code ignored;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  return resolved.has_filename() ? resolved : resolved.parent_path();
}

absl::StatusOr<std::unique_ptr<ObjectStore>> OpenStore(const Config& config) {
  if (config.store.starts_with("s3://")) {
    return S3Store(config.store, config.s3, Absolute(config.cache_dir) / "tmp");
  }
  if (config.store.empty() || config.store.find("://") != std::string::npos) {
    return absl::InvalidArgumentError("--store must name a folder or s3://BUCKET for uploads");
  }
  return FolderStore(Absolute(config.store));
}

absl::StatusOr<BinaryDirs::Options> FoldersOf(const Config& config) {
  BinaryDirs::Options folders = {
      .excluded = {Absolute(config.cache_dir) / "indexes", Absolute(config.cache_dir) / "tmp",
                   Absolute(config.store) / "v1", Absolute(config.store) / "tmp"}};
  for (const std::string& folder : config.binary_dirs) {
    std::error_code error;
    const fs::directory_iterator probe(folder, error);
    if (error) return FileError("read --binary-dir", folder, error);
    folders.roots.push_back(Absolute(folder));
  }
  for (const std::string& folder : config.debug_dirs) {
    folders.debug_dirs.push_back(Absolute(folder));
  }
  return folders;
}

// Owns the parts, each after those that it uses.
class Daemon {
 public:
  explicit Daemon(const Config& config)
      : config_(config),
        cache_(Absolute(config.cache_dir), config.max_cache),
        tokens_(config.token_file),
        gate_(config.token_file.empty() ? nullptr : &tokens_, metrics_) {}

  absl::Status Run() {
    boost::asio::signal_set signals(io_, SIGTERM, SIGINT);
    if (!config_.token_file.empty()) RETURN_IF_ERROR(tokens_.Reload());
    RETURN_IF_ERROR(OpenSources());
    MakeServices();
    RETURN_IF_ERROR(Listen());
    const std::jthread upkeep(std::bind_front(&Daemon::KeepUp, this));
    signals.async_wait([this](auto...) { io_.stop(); });
    io_.run();
    Drain();
    return absl::OkStatus();
  }

 private:
  absl::Status OpenSources() {
    ASSIGN_OR_RETURN(std::unique_ptr<ObjectStore> store, OpenStore(config_));
    ASSIGN_OR_RETURN(BinaryDirs::Options folders, FoldersOf(config_));
    RETURN_IF_ERROR(cache_.NewScratch().status());  // Shows whether the cache can be written to.
    sources_.emplace(std::move(store), std::move(folders),
                     [this](const BuildId& id) { on_change_(id); });
    return absl::OkStatus();
  }

  void MakeServices() {
    const WorkerOptions worker = {.threads = config_.build_threads,
                                  .memory = config_.build_memory,
                                  .time_limit = absl::Seconds(config_.build_timeout)};
    const FleetLoaderOptions loading = {
        .worker = worker,
        .debuginfod = {config_.debuginfod_urls, config_.debuginfod_timeout, config_.max_file_size},
        .builds = config_.max_builds,
        .queue = config_.max_queue};
    auto loader = std::make_unique<FleetLoader>(loading, *sources_, cache_, metrics_);
    catalog_ = std::make_shared<Catalog>(
        std::move(loader), CatalogOptions{.mapped_bytes = config_.max_mapped,
                                          .recheck = absl::Seconds(config_.recheck_interval),
                                          .on_change = std::bind_front(&Daemon::NoteState, this)});
    on_change_ = std::bind_front(&Catalog::Invalidate, catalog_.get());
    service_.emplace(catalog_);
    inventory_.emplace(InventoryOptions{worker, config_.max_file_size, config_.max_uploads},
                       *sources_, cache_, *catalog_, metrics_);
    rpcs_.push_back(QueryRpcs(gate_, *service_, metrics_));
    rpcs_.push_back(ProfileRpcs(gate_, *service_));
    rpcs_.push_back(BinaryRpcs(gate_, *service_, *inventory_));
  }

  absl::Status Listen() {
    if (!config_.http_listen.empty()) {
      StatusPages pages = {
          .is_ready = [this] { return !is_stopping_; },
          .metrics = [this] { return metrics_.Render(catalog_->usage(), cache_.bytes()); }};
      ASSIGN_OR_RETURN(const std::string address,
                       ServeStatusPages(io_, config_.http_listen, std::move(pages)));
      spdlog::info("serving /metrics, /healthz and /readyz on {}", address);
    }
    ASSIGN_OR_RETURN(rpc_, StartRpcServer(config_, rpcs_));
    for (const char* name : {"typesight.v1.QueryService", "typesight.v1.ProfileService",
                             "typesight.v1.BinaryService"}) {
      rpc_.server->GetHealthCheckService()->SetServingStatus(name, true);
    }
    spdlog::info("budgets: {} MiB mapped, {} MiB on disk, {} builds of {} MiB and {} threads",
                 config_.max_mapped >> 20, config_.max_cache >> 20, config_.max_builds,
                 config_.build_memory >> 20, config_.build_threads);
    if (!CanConfineFiles()) {
      spdlog::warn("no Landlock here, so the indexer's files are not confined");
    }
    spdlog::info("listening on {}", rpc_.address);
    return absl::OkStatus();
  }

  void NoteState(const BuildId& id, const v1::BinaryStatus& status) {
    metrics_.CountLoad(status.state());
    if (status.state() == v1::BINARY_STATE_READY) return spdlog::debug("{}: ready", id.Hex());
    spdlog::log(
        status.state() == v1::BINARY_STATE_MISSING ? spdlog::level::debug : spdlog::level::warn,
        "{}: {}", id.Hex(), status.message());
  }

  void KeepUp(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    absl::Status reported;
    while (!pause.wait_for(lock, stop, kUpkeepInterval, [&] { return stop.stop_requested(); })) {
      sources_->Rescan();
      const absl::Status error = config_.token_file.empty() ? absl::OkStatus() : tokens_.Reload();
      if (std::exchange(reported, error) != error && !error.ok()) {
        spdlog::error("keeping the tokens from before: {}", std::string(error.message()));
      }
    }
  }

  // Keeps the status pages up until the calls in flight are done or `limit` has passed.
  void AwaitIdle(absl::Duration limit) {
    const absl::Time end = absl::Now() + limit;
    while (!gate_.is_idle() && absl::Now() < end) io_.run_for(std::chrono::milliseconds(10));
  }

  void Drain() {
    spdlog::info("stopping");
    is_stopping_ = true;
    rpc_.server->GetHealthCheckService()->Shutdown();
    io_.restart();
    const auto keep_running = boost::asio::make_work_guard(io_);
    io_.run_for(absl::ToChronoMilliseconds(absl::Seconds(config_.drain_delay)));

    gate_.Close();
    AwaitIdle(absl::Seconds(config_.drain_timeout));
    catalog_->StopWaiting();
    rpc_.server->Shutdown(std::chrono::system_clock::now() + kFlushTime);
  }

  const Config& config_;
  Metrics metrics_;
  IndexCache cache_;
  Tokens tokens_;
  Gate gate_;
  std::function<void(const BuildId&)> on_change_;
  std::optional<Sources> sources_;
  std::shared_ptr<Catalog> catalog_;
  std::optional<Service> service_;
  std::optional<Inventory> inventory_;
  std::vector<std::unique_ptr<grpc::Service>> rpcs_;
  RpcServer rpc_;
  bool is_stopping_ = false;
  boost::asio::io_context io_;  // For signals and the status pages.
};

}  // namespace

absl::Status RunDaemon(const Config& config) {
  RETURN_IF_ERROR(CheckSecurity(config));
  return Daemon(config).Run();
}

}  // namespace typesight
