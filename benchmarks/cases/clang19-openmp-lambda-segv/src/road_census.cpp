// Counts the junctions of a road network by how far they lie from a depot.
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/dijkstra_shortest_paths.hpp>

#include <algorithm>
#include <istream>
#include <memory>
#include <regex>
#include <stdexcept>
#include <string>
#include <vector>

namespace roads {

struct Road {
  double kilometres;
};

typedef boost::adjacency_list<boost::vecS, boost::vecS, boost::undirectedS, boost::no_property, Road> Network;

class Survey {
public:
  virtual ~Survey() {}
  virtual void run(const Network &network, int depot) = 0;
  virtual std::string summary() const = 0;
};

Network readNetwork(std::istream &in) {
  static const std::regex row("(\\d+) +(\\d+) +([0-9.]+)");
  Network network;
  std::smatch fields;
  for (std::string line; std::getline(in, line);) {
    if (!std::regex_match(line, fields, row))
      throw std::runtime_error("bad row: " + line);
    boost::add_edge(std::stoul(fields[1]), std::stoul(fields[2]), Road{std::stod(fields[3])}, network);
  }
  return network;
}

template <class Work> void withTeam(Work work) {
#pragma omp parallel
#pragma omp single
  work();
}

class RingSurvey : public Survey {
public:
  enum { rings = 8 };
  explicit RingSurvey(double width) : width_(width), counts_() {}

  void run(const Network &network, int depot) override {
    std::vector<double> distance(boost::num_vertices(network));
    boost::dijkstra_shortest_paths(network, depot,
                                   boost::weight_map(boost::get(&Road::kilometres, network)).distance_map(&distance[0]));
    const int junctions = static_cast<int>(distance.size());
    withTeam([this, junctions, &distance] {
#pragma omp taskloop reduction(+ : counts_)
      for (int j = 0; j < junctions; ++j)
        ++counts_[std::min<int>(distance[j] / width_, rings - 1)];
    });
  }

  std::string summary() const override {
    std::string text;
    for (int ring = 0; ring < rings; ++ring)
      text += std::to_string(ring * width_) + " km: " + std::to_string(counts_[ring]) + "\n";
    return text;
  }

private:
  double width_;
  int counts_[rings];
};

std::unique_ptr<Survey> makeSurvey() { return std::make_unique<RingSurvey>(5.0); }

} // namespace roads
