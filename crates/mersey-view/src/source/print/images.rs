//! Samples, fetches and the other operations on images.

use rspirv::spirv::{Decoration, Dim, ImageFormat};

use super::expressions::{Level, components};
use super::{Dialect, Printer};
use crate::source::tree::{
    Class, Data, Global, GlobalId, ImageOp, ImageType, Kind, Length, Node, Op, Role, Sign,
};

/// Such as `2DMSArray`.
fn shape(image: ImageType) -> String {
    let dim = format!("{:?}", image.dim).replace("Dim", "");
    format!(
        "{dim}{}{}",
        if image.is_multisampled { "MS" } else { "" },
        if image.is_array { "Array" } else { "" }
    )
}

/// Such as `utexture2D`, where `family` is `texture`.
pub fn glsl_type(global: &Global, image: ImageType, family: &str) -> String {
    let prefix = match global.ty.kind {
        Kind::Uint => "u",
        Kind::Int => "i",
        _ => "",
    };
    format!("{prefix}{family}{}", shape(image))
}

/// HLSL's atomics need an image of scalars.
fn is_scalar(image: ImageType) -> bool {
    image.format == Some(ImageFormat::R32ui)
}

impl<'a> Printer<'a> {
    fn named_by(&self, load: Node) -> (GlobalId, &'a Global) {
        let Op::Load(id) = self.program.graph[load].op else {
            unreachable!("an image is a global")
        };
        (id, &self.program.globals[id])
    }

    pub fn hlsl_type(&self, global: &Global, image: ImageType) -> String {
        let texel = self.type_name(
            if is_scalar(image) {
                global.ty.scalar()
            } else {
                global.ty
            },
            Sign::Either,
        );
        format!(
            "{}Texture{}<{texel}>",
            if image.format.is_some() { "RW" } else { "" },
            shape(image)
        )
    }

    /// The arguments in some roles, as far as it has them.
    fn in_roles(&mut self, data: &Data, roles: &[Role]) -> Vec<String> {
        let text = |&role: &Role| {
            let sign = if role == Role::Texel {
                self.signs.of_global(data.args[0])
            } else {
                Sign::Signed
            };
            Some(self.plain(data.in_role(role)?, sign))
        };
        roles.iter().filter_map(text).collect()
    }

    pub fn image(&mut self, op: ImageOp, data: &Data) -> String {
        let (_, global) = self.named_by(data.args[0]);
        let Class::Image(image) = global.class else {
            unreachable!("{} is no image", global.name)
        };
        if let Some(sampler) = data.in_role(Role::Sampler) {
            let (id, _) = self.named_by(sampler);
            self.used.comparisons[id][usize::from(data.in_role(Role::Reference).is_none())] |=
                op != ImageOp::QueryLod;
        }
        let name = self.value(data.args[0], Sign::Either).at(Level::Primary);
        match self.dialect {
            Dialect::Glsl => self.glsl_image(op, data, (global, image), name),
            Dialect::Hlsl => self.hlsl_image(op, data, (global, image), name),
        }
    }

    /// The coordinates of a sample. All but a cube array have the depth to compare with among them.
    fn glsl_coordinates(&mut self, data: &Data, image: ImageType) -> Vec<String> {
        let mut parts = self.in_roles(data, &[Role::Coordinates, Role::Reference]);
        let count = image.axes() + usize::from(image.is_array);
        if parts.len() == 1 || count == 4 {
            return parts;
        }
        if let Some(node) = data
            .in_role(Role::Coordinates)
            .map(|it| &self.program.graph[it])
            && node.op == Op::Construct
            && node.args.len() > 1
        {
            parts[0] = self.list(&node.args, Sign::Either);
        }
        vec![format!(
            "vec{}({})",
            count.max(2) + 1,
            parts.join(if count == 1 { ", 0.0, " } else { ", " })
        )]
    }

    fn glsl_image(
        &mut self,
        op: ImageOp,
        data: &Data,
        (global, image): (&Global, ImageType),
        mut name: String,
    ) -> String {
        use Role::*;
        let has = |role| data.in_role(role).is_some();
        let suffix = |role, text| if has(role) { text } else { "" };
        if let Some(sampler) = data.in_role(Sampler) {
            let ty = glsl_type(global, image, "sampler") + suffix(Reference, "Shadow");
            name = format!("{ty}({name}, {})", self.plain(sampler, Sign::Either));
            if [global, self.named_by(sampler).1]
                .iter()
                .any(|it| it.length == Length::Open)
            {
                name = format!("nonuniformEXT({name})");
            }
        }
        let mut args = vec![name];
        let (function, roles): (String, &[_]) = match op {
            ImageOp::Sample => {
                args.extend(self.glsl_coordinates(data, image));
                let level_needs_more = has(Lod) && image.axes() + usize::from(image.is_array) > 2;
                let bias_needs_more = !has(Dx)
                    && (has(Bias) || has(Offset))
                    && image.is_array
                    && image.dim != Dim::Dim1D;
                self.used.shadow_levels |= has(Reference) && (level_needs_more || bias_needs_more);
                let suffixes = [
                    (Lod, "Lod"),
                    (Dx, "Grad"),
                    (Offset, "Offset"),
                    (MinLod, "ClampARB"),
                ];
                (
                    "texture".to_owned() + &suffixes.map(|it| suffix(it.0, it.1)).concat(),
                    &[Lod, Dx, Dy, Offset, MinLod, Bias],
                )
            }
            ImageOp::Gather(_) => (
                "textureGather".to_owned() + suffix(Offset, "Offset"),
                &[Coordinates, Reference, Offset],
            ),
            ImageOp::Fetch => ("texelFetch".into(), &[Coordinates, Lod, Sample]),
            ImageOp::Read => ("imageLoad".into(), &[Coordinates, Sample]),
            ImageOp::Write => ("imageStore".into(), &[Coordinates, Sample, Texel]),
            ImageOp::Size => (
                if image.format.is_some() {
                    "imageSize"
                } else {
                    "textureSize"
                }
                .into(),
                &[Lod],
            ),
            ImageOp::QueryLod => ("textureQueryLod".into(), &[Coordinates]),
        };
        args.extend(self.in_roles(data, roles));
        match op {
            ImageOp::Gather(component @ 1..) => args.push(component.to_string()),
            ImageOp::Fetch if args.len() == 2 => args.push("0".into()),
            _ => {}
        }
        format!("{function}({})", args.join(", "))
    }

    fn hlsl_size(
        &mut self,
        data: &Data,
        (global, image): (&Global, ImageType),
        name: String,
    ) -> String {
        let (ty, size) = (
            self.hlsl_type(global, image),
            self.type_name(data.ty, Sign::Signed),
        );
        let ty = if global.has(Decoration::Coherent) {
            format!("globallycoherent {ty}")
        } else {
            ty
        };
        let has_levels = image.format.is_none() && !image.is_multisampled;
        self.helper(format!("size {ty}"), |_| {
            let mut args = Vec::from_iter((0..data.ty.lanes).map(|it| format!("size.{}", components([it]))));
            args.extend(image.format.is_none().then(|| "size.w".into()));
            let (parameter, level) = if has_levels { (", int level", "level, ") } else { ("", "") };
            let body = format!("    uint4 size;\n    image.GetDimensions({level}{});\n    return {size}(size.{});\n", args.join(", "), components(0..data.ty.lanes));
            (String::new(), format!("{size} textureSize({ty} image{parameter}) {{\n{body}}}\n"))
        });
        format!(
            "textureSize({})",
            [vec![name], self.in_roles(data, &[Role::Lod])]
                .concat()
                .join(", ")
        )
    }

    fn hlsl_image(
        &mut self,
        op: ImageOp,
        data: &Data,
        (global, image): (&Global, ImageType),
        name: String,
    ) -> String {
        use Role::*;
        let has = |role| data.in_role(role).is_some();
        let suffix = |role, text| if has(role) { text } else { "" };
        let is_level_zero = has(Reference)
            && data
                .in_role(Lod)
                .is_some_and(|it| self.program.graph.as_float(it) == Some(0.0));
        let mut args = match op {
            ImageOp::Size => return self.hlsl_size(data, (global, image), name),
            _ => self.in_roles(
                data,
                &[
                    Sampler,
                    Coordinates,
                    Reference,
                    Texel,
                    Bias,
                    Lod,
                    Dx,
                    Dy,
                    Offset,
                    Sample,
                    MinLod,
                ],
            ),
        };
        let method = match op {
            ImageOp::Sample if is_level_zero => {
                args.remove(3);
                "SampleCmpLevelZero".into()
            }
            ImageOp::Sample => {
                if has(MinLod) && !has(Offset) && image.dim != Dim::DimCube {
                    args.insert(args.len() - 1, "0".into());
                }
                "Sample".to_owned()
                    + &[
                        (Reference, "Cmp"),
                        (Bias, "Bias"),
                        (Lod, "Level"),
                        (Dx, "Grad"),
                    ]
                    .map(|it| suffix(it.0, it.1))
                    .concat()
            }
            ImageOp::Gather(_) if has(Reference) => "GatherCmp".into(),
            ImageOp::Gather(component) => format!(
                "Gather{}",
                ["Red", "Green", "Blue", "Alpha"][usize::from(component)]
            ),
            ImageOp::Fetch if image.is_multisampled => "Load".into(),
            ImageOp::Fetch => {
                let count = image.axes() + usize::from(image.is_array) + 1;
                return format!(
                    "{name}.Load(int{count}({}, {}))",
                    args[0],
                    args.get(1).map_or("0", |it| it)
                );
            }
            ImageOp::Read if is_scalar(image) => {
                return format!("uint4({name}[{}], 0, 0, 1)", args[0]);
            }
            ImageOp::Read => return format!("{name}[{}]", args[0]),
            ImageOp::Write if is_scalar(image) => {
                return format!("{name}[{}] = ({}).x", args[0], args[1]);
            }
            ImageOp::Write => return format!("{name}[{}] = {}", args[0], args[1]),
            _ => {
                let [clamped, unclamped] = ["", "Unclamped"]
                    .map(|it| format!("{name}.CalculateLevelOfDetail{it}({})", args.join(", ")));
                return format!("float2({clamped}, {unclamped})");
            }
        };
        format!("{name}.{method}({})", args.join(", "))
    }
}
