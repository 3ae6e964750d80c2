// A registry of game assets, indexed by id and by path, whose column types are checked at compile time.
#include <boost/mp11.hpp>
#include <boost/multi_index/hashed_index.hpp>
#include <boost/multi_index/member.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index_container.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace assets {

namespace mi = boost::multi_index;
namespace mp = boost::mp11;

template <class Row> consteval bool has_columns() {
  return []<std::size_t... I>(std::index_sequence<I...>) {
    return (requires { typename std::tuple_element_t<I, Row>; } && ...);
  }(std::make_index_sequence<std::tuple_size_v<Row>>{});
}

template <class Row>
  requires(has_columns<Row>())
class Table {
public:
  using Columns = mp::mp_transform<std::vector, Row>;

  std::size_t append(Row row) {
    mp::mp_for_each<mp::mp_iota<mp::mp_size<Row>>>(
        [&](auto column) { std::get<column>(columns_).push_back(std::move(std::get<column>(row))); });
    return size() - 1;
  }
  template <std::size_t Column> const auto &at(std::size_t row) const { return std::get<Column>(columns_)[row]; }
  std::size_t size() const { return std::get<0>(columns_).size(); }

private:
  Columns columns_;
};

struct Entry {
  std::uint64_t id;
  std::string path;
  std::size_t row;
};

struct ById {};
struct ByPath {};

using Index = mi::multi_index_container<
    Entry, mi::indexed_by<mi::hashed_unique<mi::tag<ById>, mi::member<Entry, std::uint64_t, &Entry::id>>,
                          mi::ordered_unique<mi::tag<ByPath>, mi::member<Entry, std::string, &Entry::path>>>>;

class Registry {
public:
  bool add(std::uint64_t id, const std::filesystem::path &file);
  std::optional<std::uintmax_t> bytes(std::uint64_t id) const;
  std::vector<std::uint64_t> below(const std::string &folder) const;

private:
  Index index_;
  Table<std::tuple<std::uintmax_t, std::filesystem::file_time_type, std::string>> details_;
};

bool Registry::add(std::uint64_t id, const std::filesystem::path &file) {
  if (index_.get<ById>().count(id))
    return false;
  const auto row = details_.append({file_size(file), last_write_time(file), file.extension().string()});
  return index_.insert({id, file.generic_string(), row}).second;
}

std::optional<std::uintmax_t> Registry::bytes(std::uint64_t id) const {
  const auto found = index_.get<ById>().find(id);
  if (found == index_.get<ById>().end())
    return std::nullopt;
  return details_.at<0>(found->row);
}

std::vector<std::uint64_t> Registry::below(const std::string &folder) const {
  std::vector<std::uint64_t> ids;
  const auto &paths = index_.get<ByPath>();
  for (auto it = paths.lower_bound(folder); it != paths.end() && it->path.starts_with(folder); ++it)
    ids.push_back(it->id);
  return ids;
}

} // namespace assets
