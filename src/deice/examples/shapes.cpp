// Adds up the areas of some shapes. clang 13 to 16 crash while they check the lambda's constraint.
#include <cstdio>
#include <variant>
#include <vector>

struct Circle {
  double radius;
};

struct Box {
  double width, height;
};

template <class T>
concept Round = requires { T::radius; };

template <class... Cases> struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases> Overloaded(Cases...) -> Overloaded<Cases...>;

using Shape = std::variant<Circle, Box>;

double area(const Shape &shape) {
  return std::visit(Overloaded{
                        []<Round T>(const T &round) { return 3.14159 * round.radius * round.radius; },
                        [](const Box &box) { return box.width * box.height; },
                    },
                    shape);
}

int main() {
  const std::vector<Shape> shapes{Circle{1.5}, Box{2, 3}, Circle{0.5}};
  double total = 0;
  for (const Shape &shape : shapes)
    total += area(shape);
  std::printf("%.2f\n", total);
}
