#version 450
#extension GL_EXT_control_flow_attributes : enable
layout(location = 0) out vec4 colour;
layout(std140, binding = 0) uniform Block { int count; } block;
struct Pair { float a; vec2 b; };
float twice(inout Pair p) { return p.a * 2.0; }
void main() {
  Pair p = Pair(1.0, vec2(0));
  [[unroll]] for (int i = 0; i < block.count; i++) { if (i == 2) continue; p.a += twice(p); }
  switch (block.count) { case 1: discard; default: colour = vec4(sin(p.a)); }
}
