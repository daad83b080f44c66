#include "server/daemon/daemon.h"

#include <spdlog/spdlog.h>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/signal_set.hpp>
#include <csignal>
#include <thread>

#include "core/base/status_macros.h"
#include "server/daemon/config/machine.h"
#include "server/daemon/fleet/fleet_loader.h"
#include "server/daemon/monitoring/http_server.h"
#include "server/daemon/rpc/rpc_server.h"
#include "server/daemon/rpc/tls_files.h"
#include "server/daemon/worker/child_file_reader.h"
#include "server/daemon/worker/sandbox.h"
#include "server/service/catalog/periodic.h"

namespace typesight {
namespace {

namespace fs = std::filesystem;

// How often the folders, the tokens and the certificate are looked at.
constexpr absl::Duration kUpkeepInterval = absl::Seconds(1);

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

// Rereads files as they change, and logs each new reason why it cannot.
std::jthread KeepReloading(std::string what, std::function<absl::Status()> reload) {
  return RunPeriodically([what = std::move(what), reload = std::move(reload),
                          reported = absl::Status()](const std::stop_token&) mutable {
    const absl::Status error = reload();
    if (std::exchange(reported, error) != error && !error.ok()) {
      spdlog::error("keeping the {} from before: {}", what, std::string(error.message()));
    }
    return kUpkeepInterval;
  });
}

// Owns the parts, each after those that it uses.
class Daemon {
 public:
  explicit Daemon(const Config& config)
      : config_(config),
        cache_(
            Absolute(config.cache_dir), config.max_cache,
            [this](const BuildId& id, const IndexName& name) { live_catalog_->Unmap(id, name); }),
        tokens_(config.token_file),
        tls_(config),
        gate_(has_tokens() ? &tokens_ : nullptr, config.max_calls, config.max_in_flight) {}

  absl::Status Run() {
    boost::asio::signal_set signals(io_, SIGTERM, SIGINT);
    if (has_tls()) RETURN_IF_ERROR(tls_.Reload());
    if (has_tokens()) RETURN_IF_ERROR(tokens_.Reload());
    RETURN_IF_ERROR(OpenSources());
    MakeServices();
    StartUpkeep();
    RETURN_IF_ERROR(Listen());
    signals.async_wait([this](auto...) { io_.stop(); });
    io_.run();
    Drain();
    return absl::OkStatus();
  }

 private:
  bool has_tls() const { return !config_.tls_cert.empty(); }
  bool has_tokens() const { return !config_.token_file.empty(); }

  absl::Status OpenSources() {
    ASSIGN_OR_RETURN(std::unique_ptr<ObjectStore> store, OpenStore(config_));
    ASSIGN_OR_RETURN(BinaryDirs::Options folders, FoldersOf(config_));
    RETURN_IF_ERROR(cache_.NewScratch().status());  // Shows whether the cache can be written to.
    sources_.emplace(std::move(store), std::move(folders), reader_,
                     [this](const BuildId& id) { live_catalog_->Invalidate(id); });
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
    live_catalog_ = catalog_.get();
    service_.emplace(catalog_);
    inventory_.emplace(*sources_, cache_, *catalog_);
    intake_.emplace(IntakeOptions{worker, config_.max_file_size, config_.max_uploads}, *inventory_,
                    *sources_, cache_, *catalog_, metrics_);
    watchdog_.emplace(std::bind_front(&Daemon::MemoryAllowance, this));
  }

  // What the daemon's own memory can come to while every budget is kept.
  uint64_t MemoryAllowance() {
    constexpr uint64_t kBytesOfRest = 96 << 20;
    constexpr uint64_t kBytesOfBuildId = 768;
    constexpr uint64_t kBytesOfCall = 64 << 10;  // With its connection.
    const Catalog::Usage usage = catalog_->usage();
    return kBytesOfRest + config_.max_in_flight + usage.mapped_bytes +
           kBytesOfBuildId * (usage.entries + sources_->store().roster().size().build_ids) +
           kBytesOfCall * (gate_.calls() + gate_.streams());
  }

  // Each job has a thread, so that a stalled disk or bucket delays no other.
  void StartUpkeep() {
    if (has_tokens())
      upkeep_.push_back(KeepReloading("tokens", [this] { return tokens_.Reload(); }));
    if (has_tls())
      upkeep_.push_back(KeepReloading("certificate", [this] { return tls_.Reload(); }));
    upkeep_.push_back(RunPeriodically([this](const std::stop_token&) {
      sources_->Rescan();
      return kUpkeepInterval;
    }));
    upkeep_.push_back(RunPeriodically(std::bind_front(&Daemon::SurveyStore, this)));
    upkeep_.push_back(RunPeriodically([this](const std::stop_token&) {
      return RecordUses() ? kUpkeepInterval / 10 : kUpkeepInterval * 5;
    }));
  }

  absl::Duration SurveyStore(const std::stop_token& stop) {
    const absl::Time start = absl::Now();
    const absl::Status error = sources_->Survey(stop);
    const absl::Duration interval =
        std::max(absl::Seconds(config_.recheck_interval), kUpkeepInterval);
    // Listing a large store takes at most a tenth of the time.
    if (error.ok()) return std::max(interval, 9 * (absl::Now() - start));
    if (!stop.stop_requested())
      spdlog::warn("cannot list the store: {}", std::string(error.message()));
    return std::min(interval, kUpkeepInterval * 5);
  }

  bool RecordUses() {
    const absl::Status error = sources_->store().usage().Flush();
    if (!error.ok()) spdlog::warn("cannot record a use yet: {}", std::string(error.message()));
    return error.ok();
  }

  std::string RenderMetrics() {
    const Roster::Size store = sources_->store().roster().size();
    return metrics_.Render(
        {.catalog = catalog_->usage(),
         .cache_bytes = cache_.bytes(),
         .store_bytes = store.bytes,
         .store_build_ids = store.build_ids,
         .in_flight_bytes = gate_.memory().used(),
         .open_streams = gate_.streams(),
         .certificate_expiry = has_tls() ? std::optional(tls_.expiry()) : std::nullopt});
  }

  absl::Status Listen() {
    if (!config_.http_listen.empty()) {
      StatusPages pages = {.is_ready = [this] { return !is_stopping_; },
                           .metrics = [this] { return RenderMetrics(); }};
      ASSIGN_OR_RETURN(const std::string address,
                       ServeStatusPages(io_, config_.http_listen, std::move(pages)));
      spdlog::info("serving /metrics, /healthz and /readyz on {}", address);
    }
    rpc_.emplace(config_, gate_, *watchdog_, metrics_);
    ASSIGN_OR_RETURN(
        const std::string address,
        rpc_->Start(RpcMethods(*service_, *inventory_, *intake_, sources_->store(), metrics_),
                    has_tls() ? tls_.Credentials() : grpc::InsecureServerCredentials()));
    LogLimits();
    spdlog::info("listening on {}", address);
    return absl::OkStatus();
  }

  void LogLimits() const {
    spdlog::info(
        "budgets: {} MiB mapped, {} MiB on disk, {} builds of {} MiB and {} threads, {} MiB in "
        "flight",
        config_.max_mapped >> 20, config_.max_cache >> 20, config_.max_builds,
        config_.build_memory >> 20, config_.build_threads, config_.max_in_flight >> 20);
    if (const uint64_t memory = Machine::This().memory; BudgetedMemory(config_) > memory / 10 * 9) {
      spdlog::warn("the budgets add up to {} MiB, which leaves too little of the {} MiB here",
                   BudgetedMemory(config_) >> 20, memory >> 20);
    }
    if (!CanConfineFiles()) {
      spdlog::warn("no Landlock here, so the indexer's files are not confined");
    }
  }

  void NoteState(const BuildId& id, const v1::BinaryStatus& status) {
    metrics_.CountLoad(status.state());
    if (status.state() == v1::BINARY_STATE_READY) return spdlog::debug("{}: ready", id.Hex());
    spdlog::log(
        status.state() == v1::BINARY_STATE_MISSING ? spdlog::level::debug : spdlog::level::warn,
        "{}: {}", id.Hex(), status.message());
  }

  // Keeps the status pages up until the calls in flight are done or `limit` has passed.
  void AwaitIdle(absl::Duration limit) {
    const absl::Time end = absl::Now() + limit;
    while (gate_.calls() != 0 && absl::Now() < end) io_.run_for(std::chrono::milliseconds(10));
  }

  void Drain() {
    spdlog::info("stopping");
    is_stopping_ = true;
    rpc_->ReportStopping();
    io_.restart();
    const auto keep_running = boost::asio::make_work_guard(io_);
    io_.run_for(absl::ToChronoMilliseconds(absl::Seconds(config_.drain_delay)));

    gate_.Close();
    AwaitIdle(absl::Seconds(config_.drain_timeout));
    catalog_->StopWaiting();
    rpc_.reset();
    upkeep_.clear();
    RecordUses();
  }

  const Config& config_;
  Metrics metrics_;
  Catalog* live_catalog_ = nullptr;  // For its loader's threads, which run until it is destroyed.
  IndexCache cache_;
  Tokens tokens_;
  TlsFiles tls_;
  Gate gate_;
  const ChildFileReader reader_{{.time_limit = absl::Minutes(5)}};
  std::optional<Sources> sources_;
  std::shared_ptr<Catalog> catalog_;
  std::optional<Service> service_;
  std::optional<Inventory> inventory_;
  std::optional<Intake> intake_;
  std::optional<Watchdog> watchdog_;
  std::vector<std::jthread> upkeep_;
  std::optional<RpcServer> rpc_;
  bool is_stopping_ = false;
  boost::asio::io_context io_;  // For signals and the status pages.
};

}  // namespace

absl::Status RunDaemon(const Config& config) {
  RETURN_IF_ERROR(CheckSecurity(config));
  return Daemon(config).Run();
}

}  // namespace typesight
