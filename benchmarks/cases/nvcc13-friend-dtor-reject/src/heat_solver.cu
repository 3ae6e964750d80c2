// Heat diffusion on a plate. Grids live on the device and are shared through intrusive reference counts.
#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace heat {

constexpr int tile = 16;

void check(cudaError_t status, const std::string &what) {
  if (status != cudaSuccess)
    throw std::runtime_error(what + ": " + cudaGetErrorString(status));
}

template <class T> class Ref {
  T *object_;

public:
  Ref(T *object = nullptr, bool counts = true);
  constexpr ~Ref() { release(object_); }
  Ref(const Ref &other) : Ref(other.object_) {}
  Ref &operator=(Ref other) {
    std::swap(object_, other.object_);
    return *this;
  }
  T *operator->() const { return object_; }
};

template <class T> Ref<T>::Ref(T *object, bool counts) : object_(object) {
  if (object && counts)
    object->users++;
}

struct Resource;
void release(Resource *);
void destroy(Resource *);
Ref<Resource> lastAllocated;

template <class Derived> struct Counted {
  int users = 0;
  friend void release(Resource *resource) {
    if (resource && --static_cast<Derived *>(resource)->users == 0)
      destroy(resource);
  }
};

struct Resource : Counted<Resource> {
  virtual ~Resource() = default;
};

void destroy(Resource *resource) { delete resource; }

template <class T> struct View {
  T *cells;
  int width, height;
  __device__ T &operator()(int x, int y) const {
    return cells[min(max(y, 0), height - 1) * width + min(max(x, 0), width - 1)];
  }
};

template <class T> struct Grid : Resource {
  View<T> view;
  Grid(int width, int height) : view{nullptr, width, height} {
    check(cudaMalloc(&view.cells, bytes()), "allocate");
    check(cudaMemset(view.cells, 0, bytes()), "clear");
    lastAllocated = this;
  }
  ~Grid() override { cudaFree(view.cells); }
  std::size_t bytes() const { return sizeof(T) * view.width * view.height; }
  dim3 blocks() const { return dim3((view.width + tile - 1) / tile, (view.height + tile - 1) / tile); }
  std::vector<T> download() const {
    std::vector<T> host(view.width * view.height);
    check(cudaMemcpy(host.data(), view.cells, bytes(), cudaMemcpyDeviceToHost), "download");
    return host;
  }
};

struct Plate {
  Ref<Grid<float>> current, next;
};
Plate plate;

struct Burner {
  float x, y, radius, power;
  __device__ float operator()(int column, int row) const {
    return hypotf(column - x, row - y) < radius ? power : 0.0f;
  }
};

template <class T, class Source> __global__ void diffuse(View<T> from, View<T> to, T rate, Source source) {
  __shared__ T patch[tile + 2][tile + 2];
  const int x = blockIdx.x * tile + threadIdx.x, y = blockIdx.y * tile + threadIdx.y;
  for (int row = threadIdx.y; row < tile + 2; row += tile)
    for (int column = threadIdx.x; column < tile + 2; column += tile)
      patch[row][column] = from(blockIdx.x * tile + column - 1, blockIdx.y * tile + row - 1);
  __syncthreads();
  const int i = threadIdx.y + 1, j = threadIdx.x + 1;
  const T around = patch[i - 1][j] + patch[i + 1][j] + patch[i][j - 1] + patch[i][j + 1];
  if (x < to.width && y < to.height)
    to(x, y) = patch[i][j] + rate * (around - 4 * patch[i][j]) + source(x, y);
}

float simulate(float conductivity, int steps) {
  auto &[current, next] = plate;
  current = new Grid<float>(256, 256);
  next = new Grid<float>(256, 256);
  for (int step = 0; step < steps; ++step) {
    diffuse<<<current->blocks(), dim3(tile, tile)>>>(current->view, next->view, conductivity, Burner{128, 128, 9, 0.5f});
    check(cudaGetLastError(), "step " + std::to_string(step));
    std::swap(current, next);
  }
  const std::vector<float> cells = current->download();
  return *std::max_element(cells.begin(), cells.end()) - std::accumulate(cells.begin(), cells.end(), 0.0f) / cells.size();
}

} // namespace heat

int main() {
  const std::map<std::string, float> metals{{"copper", 0.23f}, {"iron", 0.05f}, {"lead", 0.02f}};
  for (const auto &[name, conductivity] : metals)
    std::printf("%s: the hottest cell is %.1f above the mean\n", name.c_str(), heat::simulate(conductivity, 500));
}
