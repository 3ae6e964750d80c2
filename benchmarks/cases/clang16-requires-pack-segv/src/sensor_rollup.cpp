// Rolls sensor readings up into windows, and scores each window against a set of probes.
#include <range/v3/algorithm/max_element.hpp>
#include <range/v3/numeric/accumulate.hpp>
#include <range/v3/range/conversion.hpp>
#include <range/v3/view/chunk.hpp>
#include <range/v3/view/filter.hpp>
#include <range/v3/view/transform.hpp>
#include <range/v3/view/zip.hpp>

#include <chrono>
#include <cmath>
#include <iostream>
#include <string>
#include <unordered_map>
#include <vector>

namespace rollup {

namespace views = ranges::views;
using Stamp = std::chrono::sys_seconds;

struct Reading {
  std::string sensor;
  Stamp at;
  double value;
  bool suspect = false;
};

struct Window {
  Stamp start;
  double mean;
  double peak;
};

struct Above {
  double limit;
  double operator()(const Window &w) const { return w.peak > limit ? w.peak - limit : 0.0; }
};

struct Drift {
  double nominal;
  double operator()(const Window &w) const { return std::abs(w.mean - nominal); }
};

// Bundles probes. The result takes a visitor, and sums what that makes of each probe.
template <class... Probes> auto panel(Probes... probes) {
  return [probes...](auto visit)
    requires(sizeof...(probes) > 0 && (requires { visit(probes); } && ...))
  { return (visit(probes) + ...); };
}

std::vector<Window> windows(const std::vector<Reading> &readings, const std::string &sensor, int width) {
  const auto trusted = readings | views::filter([&](const Reading &r) { return r.sensor == sensor && !r.suspect; }) |
                       ranges::to<std::vector>();
  return trusted | views::chunk(width) | views::transform([](auto group) {
           auto values = group | views::transform(&Reading::value);
           const double sum = ranges::accumulate(values, 0.0);
           return Window{group.front().at, sum / ranges::distance(group), *ranges::max_element(values)};
         }) |
         ranges::to<std::vector>();
}

std::unordered_map<long, double> score(const std::vector<Window> &series, const std::vector<double> &weights) {
  std::unordered_map<long, double> scores;
  const auto probes = panel(Above{80.0}, Drift{21.5});
  for (const auto &pair : views::zip(series, weights)) {
    const Window &window = pair.first;
    const double penalty = probes([&](const auto &probe) { return probe(window); });
    scores[window.start.time_since_epoch().count()] += penalty * pair.second;
  }
  return scores;
}

void print(const std::vector<Reading> &readings) {
  const auto series = windows(readings, "boiler", 60);
  for (const auto &[start, total] : score(series, std::vector<double>(series.size(), 1.0)))
    std::cout << start << '\t' << total << '\n';
}

} // namespace rollup
