"""The reserved words of C, C++ and their dialects, by the part that they play."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


CLASS_KEYS = _words("struct class union")
QUALIFIERS = _words("const volatile restrict __restrict __restrict__ __const __volatile__ _Nonnull _Nullable")
SPECIFIERS = _words(
    """static extern inline __inline __inline__ constexpr consteval constinit virtual explicit friend mutable typedef
    register thread_local _Thread_local __thread _Noreturn __extension__ export
    __host__ __device__ __global__ __shared__ __constant__ __managed__ __forceinline__ __noinline__
    __kernel __global __local __constant __private"""
)
BUILTIN_TYPES = _words(
    """void bool _Bool char char8_t char16_t char32_t wchar_t short int long signed __signed__ unsigned float double
    auto __auto_type __int128 __float128 _Complex __complex__ __builtin_va_list"""
)
TYPE_OPERATORS = _words("decltype __decltype typeof __typeof __typeof__ __underlying_type _Atomic _BitInt")
ATTRIBUTES = _words(
    "__attribute__ __attribute __declspec alignas _Alignas __asm __asm__ asm __launch_bounds__ __align__ _Pragma"
)
ASSERTIONS = _words("static_assert _Static_assert")
ACCESS = _words("public protected private")
POINTERS = _words("* & && ... ^")
PREFIX_WORDS = _words("return co_return co_yield co_await throw new delete sizeof alignof case else do not")
KEYWORDS = (
    CLASS_KEYS | QUALIFIERS | SPECIFIERS | BUILTIN_TYPES | TYPE_OPERATORS | ATTRIBUTES | ASSERTIONS | ACCESS
    | PREFIX_WORDS
    | _words(
        """enum typename template namespace using operator concept requires noexcept if for while switch default break
        continue goto try catch this true false nullptr typeid static_cast const_cast reinterpret_cast dynamic_cast"""
    )
)  # fmt: skip
