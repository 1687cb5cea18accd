#version 450
#extension GL_EXT_nonuniform_qualifier : require
layout(set = 0, binding = 0) uniform texture2D textures[];
layout(set = 0, binding = 1) uniform sampler trilinear;
layout(location = 0) in vec4 place;
layout(location = 1) flat in uint material;
layout(location = 0) out vec4 result;

vec4 layer(uint number) {
    return texture(nonuniformEXT(sampler2D(textures[3 * material + number], trilinear)), place.xy);
}

void main() {
    vec4 colour = layer(0);
    vec2 normal = layer(1).xy * 2 - 1, finish = layer(2).xy;
    float light = clamp(sqrt(clamp(1 - dot(normal, normal), 0, 1)) + dot(normal, place.zw), 0, 1);
    result = vec4(colour.rgb * light * finish.y + pow(light, finish.x), colour.a);
}
