//! A vertex and a fragment shader that cover the target with one triangle. Red is the square root
//! of x, and green that of y. It writes `gradient.vert.spv` and `gradient.frag.spv`.

use mersey_spv::operands::*;
use mersey_spv::{Builder, Error, Id, Type, Version};

fn port(b: &mut Builder, class: StorageClass, ty: Type, place: Decoration<'_>) -> Id {
    let pointer = b.type_pointer(class, ty);
    let variable = b.variable(pointer, class, None);
    b.decorate(variable, place);
    variable
}

/// Opens the entry point. Its interface will be whatever it goes on to use.
fn begin(b: &mut Builder, model: ExecutionModel) -> Id {
    let void = b.type_void();
    let signature = b.type_function(void, &[]);
    let main = b.function(void, FunctionControl::NONE, signature);
    b.entry_point(model, main, "main", &[]);
    b.block();
    main
}

/// Puts vertices 0, 1 and 2 at (0, 0), (2, 0) and (0, 2), where the target is the unit square.
pub fn vertex(b: &mut Builder) -> Result<Vec<u32>, Error> {
    begin(b, ExecutionModel::Vertex);
    let (uint, float) = (b.type_of::<u32>(), b.type_of::<f32>());
    let (vec2, vec4) = (b.type_vector(float, 2), b.type_vector(float, 4));
    let input = port(
        b,
        StorageClass::Input,
        uint,
        Decoration::BuiltIn(BuiltIn::VertexIndex),
    );
    let index = b.load(uint, input, None);

    let [two, minus_one, zero, one] = [2.0, -1.0, 0.0, 1.0].map(|value| b.constant(float, value));
    let bits = [b.i_add(uint, index, index), index];
    let place = bits.map(|bits| {
        let mask = b.constant(uint, 2);
        let whole = b.bitwise_and(uint, bits, mask);
        b.convert_u_to_f(float, whole)
    });
    let [x, y] = place.map(|part| b.glsl_fma(float, part, two, minus_one));

    let position = b.composite_construct(vec4, &[x, y, zero, one]);
    let output = port(
        b,
        StorageClass::Output,
        vec4,
        Decoration::BuiltIn(BuiltIn::Position),
    );
    b.store(output, position, None);
    let place = b.composite_construct(vec2, &place);
    let output = port(b, StorageClass::Output, vec2, Decoration::Location(0));
    b.store(output, place, None);
    b.ret();
    b.function_end();
    b.finish()
}

/// Colours a pixel by its place.
pub fn fragment(b: &mut Builder) -> Result<Vec<u32>, Error> {
    let main = begin(b, ExecutionModel::Fragment);
    b.execution_mode(main, ExecutionMode::OriginUpperLeft);
    let float = b.type_of::<f32>();
    let (vec2, vec4) = (b.type_vector(float, 2), b.type_vector(float, 4));
    let input = port(b, StorageClass::Input, vec2, Decoration::Location(0));
    let place = b.load(vec2, input, None);
    let parts = [
        b.glsl_sqrt(vec2, place),
        b.constant(float, 0.0),
        b.constant(float, 1.0),
    ];
    let color = b.composite_construct(vec4, &parts);
    let output = port(b, StorageClass::Output, vec4, Decoration::Location(0));
    b.store(output, color, None);
    b.ret();
    b.function_end();
    b.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut b = Builder::new(Version::V1_0);
    std::fs::write("gradient.vert.spv", mersey_spv::to_bytes(&vertex(&mut b)?))?;
    b.reset(Version::V1_0);
    std::fs::write(
        "gradient.frag.spv",
        mersey_spv::to_bytes(&fragment(&mut b)?),
    )?;
    Ok(())
}
