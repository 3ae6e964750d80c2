// A queue that retries failed jobs. g++ 11 and 12 crash on the `co_await` inside the TRY macro.
#include <coroutine>
#include <deque>
#include <optional>
#include <string>
#include <utility>

struct Outcome {
  std::optional<std::string> value;
  int error = 0;
};

#define TRY(expression)             \
  ({                                \
    auto outcome = (expression);    \
    if (!outcome.value)             \
      co_return outcome.error;      \
    std::move(*outcome.value);      \
  })

class Task {
public:
  struct promise_type {
    int status = 0;
    Task get_return_object() { return Task{std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_value(int code) { status = code; }
    void unhandled_exception() { status = -1; }
  };

  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}
  Task(Task &&other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  ~Task() {
    if (handle_)
      handle_.destroy();
  }
  int status() const { return handle_.promise().status; }

private:
  std::coroutine_handle<promise_type> handle_;
};

struct Request {
  std::string url;
  bool await_ready() const { return true; }
  void await_suspend(std::coroutine_handle<>) {}
  Outcome await_resume() { return url.empty() ? Outcome{{}, 404} : Outcome{"fetched " + url}; }
};

struct Job {
  std::string url;
  int attempts = 0;
};

class RetryQueue {
public:
  void add(std::string url) { jobs_.push_back({std::move(url)}); }

  int drain() {
    int failures = 0;
    while (!jobs_.empty()) {
      Job job = std::move(jobs_.front());
      jobs_.pop_front();
      if (attempt(job).status() == 0)
        continue;
      if (++job.attempts < 3)
        jobs_.push_back(std::move(job));
      else
        ++failures;
    }
    return failures;
  }

private:
  Task attempt(const Job &job) {
    const std::string reply = TRY(co_await Request{job.url});
    replies_.push_back(reply);
    co_return 0;
  }

  std::deque<Job> jobs_;
  std::deque<std::string> replies_;
};

int main() {
  RetryQueue queue;
  queue.add("/status");
  queue.add("");
  return queue.drain();
}
