#version 450
layout(location = 0) out vec4 place;
layout(location = 1) flat out uint material;

void main() {
    gl_Position = place = vec4(gl_VertexIndex);
    material = gl_VertexIndex;
}
