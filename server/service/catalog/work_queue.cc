#include "server/service/catalog/work_queue.h"

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>

namespace typesight {

struct WorkQueue::Pool : boost::asio::thread_pool {
  using thread_pool::thread_pool;
};

WorkQueue::WorkQueue(int threads) : pool_(std::make_unique<Pool>(threads)) {}

WorkQueue::~WorkQueue() { Stop(); }

void WorkQueue::Post(std::function<void()> task) {
  boost::asio::post(pool_->get_executor(), std::move(task));
}

void WorkQueue::Stop() {
  pool_->stop();
  pool_->join();
}

}  // namespace typesight
