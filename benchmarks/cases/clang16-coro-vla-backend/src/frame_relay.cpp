// Relays length-prefixed frames from each client to an upstream socket.
#include <utility>

// This Boost looks for coroutines only in the places where older compilers kept them.
#define BOOST_ASIO_HAS_CO_AWAIT 1
#define BOOST_ASIO_HAS_STD_COROUTINE 1

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace relay {

namespace asio = boost::asio;
using Local = asio::local::stream_protocol;

struct Totals {
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
};

constexpr std::size_t longestFrame = 16 * 1024;

asio::awaitable<std::size_t> readLength(Local::socket &from) {
  std::array<unsigned char, 2> header;
  co_await asio::async_read(from, asio::buffer(header), asio::use_awaitable);
  const std::size_t length = header[0] << 8 | header[1];
  if (length > longestFrame)
    throw std::length_error("frame of " + std::to_string(length) + " bytes");
  co_return length;
}

asio::awaitable<void> pump(Local::socket from, Local::socket &to, Totals &totals) {
  while (const std::size_t length = co_await readLength(from)) {
    char frame[length];
    co_await asio::async_read(from, asio::buffer(&frame[0], length), asio::use_awaitable);
    co_await asio::async_write(to, asio::buffer(&frame[0], length), asio::use_awaitable);
    ++totals.frames;
    totals.bytes += length;
  }
}

asio::awaitable<void> listen(Local::acceptor &acceptor, Local::socket &upstream, Totals &totals) {
  for (;;) {
    Local::socket client = co_await acceptor.async_accept(asio::use_awaitable);
    asio::co_spawn(acceptor.get_executor(), pump(std::move(client), upstream, totals), asio::detached);
  }
}

Totals serve(const std::string &listenPath, const std::string &upstreamPath) {
  asio::io_context context;
  Local::acceptor acceptor(context, Local::endpoint(listenPath));
  Local::socket upstream(context);
  upstream.connect(Local::endpoint(upstreamPath));
  Totals totals;
  asio::co_spawn(context, listen(acceptor, upstream, totals), asio::detached);
  context.run();
  return totals;
}

} // namespace relay
