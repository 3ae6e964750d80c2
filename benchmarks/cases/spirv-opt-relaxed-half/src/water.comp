#version 450
// One step of a particle fluid: neighbours from a uniform grid, pressure, viscosity, and collisions with obstacles.
layout(local_size_x = 64) in;
layout(constant_id = 0) const int SUBSTEPS = 2;
layout(constant_id = 1) const bool FOAM = true;

struct Particle { vec3 position; float density; vec3 velocity; uint phase; };
struct Obstacle { mat4 toLocal; vec3 size; int shape; float friction[1]; };
struct Phase { float restDensity, stiffness, viscosity, tension; };
struct Forces { vec3 pressure, viscosity, normal; int neighbours; };

layout(set = 0, binding = 0) uniform Scene {
  vec3 gravity; float step; ivec3 cells; float radius; uint count; int obstacleCount; Phase phases[3];
} scene;
layout(std430, set = 0, binding = 1) readonly buffer Before { Particle before[]; };
layout(std430, set = 0, binding = 2) writeonly buffer After { Particle after[]; };
layout(std430, set = 0, binding = 3) readonly buffer Grid { uvec2 ranges[]; };
layout(std430, set = 0, binding = 4) readonly buffer Obstacles { Obstacle obstacles[]; };
layout(std430, set = 0, binding = 5) buffer Totals { uint foamCount; uint fastest; vec4 foam[]; };
layout(set = 1, binding = 0) uniform sampler3D wind;
layout(set = 1, binding = 1, r32ui) uniform uimage3D occupancy;

shared float speeds[64];
uint randomState;

float random() {
  randomState = randomState * 747796405u + 2891336453u;
  uint word = ((randomState >> ((randomState >> 28) + 4u)) ^ randomState) * 277803737u;
  return float(word >> 8) / 16777216.0;
}

float kernel(float r) {
  float q = r / scene.radius;
  if (q >= 1.0) return 0.0;
  return q < 0.5 ? 6.0 * (q * q * q - q * q) + 1.0 : 2.0 * pow(1.0 - q, 3.0);
}

vec3 gradient(vec3 offset) {
  float r = length(offset), q = r / scene.radius;
  if (r < 1e-6 || q >= 1.0) return vec3(0.0);
  return offset / r * (q < 0.5 ? 6.0 * q * (3.0 * q - 2.0) : -6.0 * (1.0 - q) * (1.0 - q));
}

int cellIndex(ivec3 cell) {
  if (any(lessThan(cell, ivec3(0))) || any(greaterThanEqual(cell, scene.cells))) return -1;
  return (cell.z * scene.cells.y + cell.y) * scene.cells.x + cell.x;
}

float pressureOf(Particle p) {
  Phase phase = scene.phases[p.phase % 3u];
  return max(phase.stiffness * (p.density - phase.restDensity), 0.0);
}

void interact(Particle self, Particle other, inout Forces forces, inout float density) {
  vec3 offset = self.position - other.position;
  float weight = kernel(length(offset));
  if (weight == 0.0) return;
  density += weight;
  forces.pressure -= gradient(offset) * (pressureOf(self) + pressureOf(other)) / (2.0 * other.density);
  forces.viscosity += (other.velocity - self.velocity) * weight / other.density;
  forces.normal += gradient(offset) / other.density;
  forces.neighbours++;
}

Forces gather(uint index, Particle self, out float density) {
  Forces forces = Forces(vec3(0.0), vec3(0.0), vec3(0.0), 0);
  ivec3 home = ivec3(floor(self.position / scene.radius));
  density = kernel(0.0);
  for (int n = 0; n < 27; n++) {
    int cell = cellIndex(home + ivec3(n % 3, n / 3 % 3, n / 9) - 1);
    if (cell < 0) continue;
    for (uint other = ranges[cell].x; other < ranges[cell].y; other++) {
      if (other != index) interact(self, before[other], forces, density);
      if (forces.neighbours >= 96) return forces;
    }
  }
  return forces;
}

float signedDistance(Obstacle o, vec3 world) {
  vec3 p = (o.toLocal * vec4(world, 1.0)).xyz;
  switch (o.shape) {
  case 0: return length(p) - o.size.x;
  case 1: {
    vec3 q = abs(p) - o.size;
    return length(max(q, 0.0)) + min(max(q.x, max(q.y, q.z)), 0.0);
  }
  case 2: p.y -= clamp(p.y, 0.0, o.size.y); return length(p) - o.size.x;
  default: return p.y;
  }
}

void collide(inout Particle p) {
  for (int i = 0; i < scene.obstacleCount; i++) {
    Obstacle o = obstacles[i];
    float depth = signedDistance(o, p.position);
    if (depth > 0.0) continue;
    vec3 normal;
    for (int axis = 0; axis < 3; axis++) {
      vec3 nudge = vec3(0.0);
      nudge[axis] = 1e-3;
      normal[axis] = signedDistance(o, p.position + nudge) - depth;
    }
    normal = normalize(normal);
    p.position -= depth * normal;
    p.velocity = (p.velocity - min(dot(p.velocity, normal), 0.0) * normal) * (1.0 - o.friction[p.phase / 3u]);
  }
}

void spawnFoam(Particle p, Forces forces) {
  float energy = dot(p.velocity, p.velocity) * length(forces.normal);
  while (energy > 1.0 + random()) {
    uint slot = atomicAdd(foamCount, 1u);
    if (slot >= uint(foam.length())) break;
    foam[slot] = vec4(p.position + scene.radius * (vec3(random(), random(), random()) - 0.5), energy);
    energy *= 0.5;
  }
}

void reportFastest(float speed) {
  uint lane = gl_LocalInvocationIndex;
  speeds[lane] = speed;
  for (uint stride = 32u; stride > 0u; stride >>= 1) {
    barrier();
    if (lane < stride) speeds[lane] = max(speeds[lane], speeds[lane + stride]);
  }
  if (lane == 0u) atomicMax(fastest, floatBitsToUint(speeds[0]));
}

void main() {
  uint index = min(gl_GlobalInvocationID.x, scene.count - 1u);
  randomState = index;
  Particle p = before[index];
  Phase phase = scene.phases[p.phase % 3u];
  for (int substep = 0; substep < SUBSTEPS; substep++) {
    float density;
    Forces forces = gather(index, p, density);
    vec3 push = forces.pressure + phase.viscosity * forces.viscosity - phase.tension * forces.normal;
    if (forces.neighbours < 8) push += textureLod(wind, p.position / (vec3(scene.cells) * scene.radius), 0.0).xyz;
    p.density = density;
    p.velocity += (scene.gravity + push / density) * scene.step / float(SUBSTEPS);
    p.position += p.velocity * scene.step / float(SUBSTEPS);
    collide(p);
    if (FOAM && substep == 0) spawnFoam(p, forces);
  }
  imageAtomicAdd(occupancy, ivec3(p.position / scene.radius), 1u);
  reportFastest(length(p.velocity));
  after[index] = p;
}
