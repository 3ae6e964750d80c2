# 1 "shapes.cpp"
#pragma once
#define TWICE(x) \
  ((x) + (x))
extern "C" { typedef struct point { int x : 3, y[2]; } point_t; int (*handler)(int, ...); }
namespace a::b { inline namespace v1 { enum class Kind : char { one = 'a', two }; } }
template <class T, int N = (1 > 2), template <class...> class... C> requires (N > 0)
struct Box final : private Base<T>, virtual Other {
  using Base<T>::Base; friend class Lid; static constexpr auto size = sizeof(T) * 1'000;
  explicit Box(T &&t) noexcept : value{t}, other(N) {}
  ~Box() = default; operator bool() const; auto operator()(int i) -> decltype(i) { return i; }
public: [[nodiscard]] T value;
};
template <> struct Box<int>; template <class T> concept Small = requires(T t) { t.size(); };
template <class T> using Alias = typename Box<T>::type;
static __attribute__((noinline)) int walk(Alias<int> n, const char *text = R"x(})")x") try {
  for (auto &[k, v] : table) if constexpr (N) continue; else break;
  switch (n) { case 1: goto end; default: do n--; while (n ? walk(n, "") : 0); }
  auto f = [&, n]<class U>(U u) mutable { co_return static_cast<long>(u); }; /* } */
end: asm volatile("" ::: "memory"); return (int){.x = new int[2]}; // {
} catch (...) { throw; }
