//! The functions that a language lacks, which are written out above `main`.

use super::{Dialect, Printer};
use crate::source::Floats;
use crate::source::tree::{Data, Function, Sign};

/// Its text, in which `T` is the type of its result.
fn definition(
    function: Function,
    dialect: Dialect,
    sign: Sign,
    floats: Floats,
) -> Option<&'static str> {
    use {Dialect::*, Function::*};
    Some(match (function, dialect, sign) {
        (MinNumber, ..) => {
            "T minNumber(T a, T b) {\n    return isnan(a) ? b : isnan(b) ? a : min(a, b);\n}\n"
        }
        (MaxNumber, ..) => {
            "T maxNumber(T a, T b) {\n    return isnan(a) ? b : isnan(b) ? a : max(a, b);\n}\n"
        }
        (MulHigh, Glsl, Sign::Signed) => {
            "T mulHigh(T a, T b) {\n    T high, low;\n    imulExtended(a, b, high, low);\n    return high;\n}\n"
        }
        (MulHigh, Glsl, _) => {
            "T mulHigh(T a, T b) {\n    T high, low;\n    umulExtended(a, b, high, low);\n    return high;\n}\n"
        }
        // By halves, so that it needs no integers of 64 bits.
        (MulHigh, Hlsl, _) => {
            "T mulHigh(T a, T b) {
    T middle = (a >> 16) * (b & 0xffff) + T(uint(a & 0xffff) * uint(b & 0xffff) >> 16);
    T carry = (a & 0xffff) * (b >> 16) + (middle & 0xffff);
    return (a >> 16) * (b >> 16) + (middle >> 16) + (carry >> 16);
}\n"
        }
        (Field, Hlsl, _) => {
            "T bitfieldExtract(T value, int offset, int count) {
    return count == 0 ? 0 : value << (32 - offset - count) >> (32 - count);
}\n"
        }
        (NormalizeOrZero, Glsl, _) => {
            "T normalizeOrZero(T v) {\n    return v * min(inversesqrt(dot(v, v)), 3.4028235e38);\n}\n"
        }
        (NormalizeOrZero, Hlsl, _) => {
            "T normalizeOrZero(T v) {\n    return v * min(rsqrt(dot(v, v)), 3.4028235e38);\n}\n"
        }
        (Mod, Hlsl, _) => "T mod(T a, T b) {\n    return a - b * floor(a / b);\n}\n",
        (PackHalves, Hlsl, _) => {
            "uint packHalf2x16(float2 v) {\n    return f32tof16(v.x) | f32tof16(v.y) << 16;\n}\n"
        }
        // A driver may take `f16tof32(f32tof16(x))` for `x`.
        (UnpackHalves, Hlsl, _) if floats == Floats::Exact => {
            "float unpackHalf(uint n) {
    uint size = n & 0x7fff;
    uint normal = (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
    return asfloat((size < 0x400 ? asuint(size * 5.9604645e-8) : normal) | (n & 0x8000) << 16);
}

float2 unpackHalf2x16(uint n) {
    return float2(unpackHalf(n), unpackHalf(n >> 16));
}\n"
        }
        (UnpackHalves, Hlsl, _) => {
            "float2 unpackHalf2x16(uint n) {\n    return f16tof32(uint2(n & 0xffff, n >> 16));\n}\n"
        }
        (PackDouble, Hlsl, _) => {
            "double packDouble2x32(uint2 v) {\n    return asdouble(v.x, v.y);\n}\n"
        }
        (UnpackDouble, Hlsl, _) => {
            "uint2 unpackDouble2x32(double d) {\n    uint2 v;\n    asuint(d, v.x, v.y);\n    return v;\n}\n"
        }
        _ => return None,
    })
}

impl Printer<'_> {
    pub fn define_helper(&mut self, function: Function, data: &Data, sign: Sign) {
        if let Some(template) = definition(function, self.dialect, sign, self.program.graph.floats)
        {
            let ty = self.type_name(data.ty, sign);
            self.helper(format!("{function:?} {ty}"), |_| {
                (String::new(), template.replace('T', &ty))
            });
        }
    }

    /// The name of a function that `define` names and writes, if nothing has asked for `key` before.
    pub fn helper(
        &mut self,
        key: String,
        define: impl FnOnce(&mut Self) -> (String, String),
    ) -> String {
        if let Some(known) = self.used.helpers.iter().find(|it| it.0 == key) {
            return known.1.clone();
        }
        let (name, text) = define(self);
        self.used.helpers.push((key, name.clone(), text));
        name
    }
}
