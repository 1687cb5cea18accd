//! Category 5: textures, derivatives and quads.

use super::*;
use crate::field::DESTINATION;
use crate::field::texture::*;

/// The descriptors that an instruction names.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    Nothing,
    Texture,
    TextureAndSampler,
}

fn source(at: usize) -> Syntax {
    all![", ", half_unless(IS_FULL), register(SOURCES[at])]
}

fn mask() -> Syntax {
    let flags = Syntax::All(
        (0..)
            .zip(["x", "y", "z", "w"])
            .map(|(at, name)| flag(MASK.part(at, at), name))
            .collect(),
    );
    all!["(", flags, ")"]
}

fn result() -> Syntax {
    all![" (", type_name(TYPE), ")", mask(), typed_destination(TYPE)]
}

fn access(name: Name, sources: usize, reads: Reads, suffix: Syntax) -> Syntax {
    let sampler = |field| {
        if reads == Reads::TextureAndSampler {
            all![", s#", unsigned(field)]
        } else {
            all![]
        }
    };
    let texture = |field| {
        if reads == Reads::Nothing {
            all![]
        } else {
            all![", t#", unsigned(field)]
        }
    };
    let (set, index) = (all![".base", unsigned(SET)], |half| {
        all![", ", half, register(SOURCES[2])]
    });
    let (uniform, varying) = (".s2en.uniform", ".s2en.nonuniform");
    let modes = [
        (all![uniform], index("h")),
        (all![uniform, set.clone()], all![index(""), ", a1.x"]),
        (all![varying, set.clone()], index("")),
        (all![varying, set.clone()], all![index(""), ", a1.x"]),
        (all![varying], index("h")),
        (all![uniform, set.clone()], index("")),
        (
            set.clone(),
            all![sampler(SAMPLER), texture(TEXTURE.part(0, 3))],
        ),
        (set, all![sampler(SOURCES[2]), ", a1.x"]),
    ];
    let operands = match sources {
        0 => all![],
        1 => all![source(0), cases(HAS_OFFSET, [all![], source(1)])],
        _ => all![source(0), source(1)],
    };
    let rest = |(mode, descriptors)| {
        let suffix = suffix.clone();
        all![mode, suffix, result(), operands.clone(), descriptors]
    };
    let flags = [
        (IS_3D, ".3d"),
        (IS_ARRAY, ".a"),
        (HAS_OFFSET, ".o"),
        (IS_PROJECTED, ".p"),
        (IS_SHADOW, ".s"),
    ]
    .map(|(field, text)| flag(field, text));
    let direct = rest((all![], all![sampler(SAMPLER), texture(TEXTURE)]));
    let rest = cases(IS_INDIRECT, [direct, cases(MODE, modes.map(rest))]);
    all![short_prefix(), name, Syntax::All(flags.into()), rest]
}

pub(crate) fn fetch(name: Name) -> Syntax {
    let suffix = cases(IS_NOT_1D, [".1d", ""]);
    access(name, 1, Reads::TextureAndSampler, suffix)
}

pub(crate) fn sample(name: Name) -> Syntax {
    access(name, 1, Reads::TextureAndSampler, all![])
}

pub(crate) fn sample_level(name: Name) -> Syntax {
    access(name, 2, Reads::TextureAndSampler, all![])
}

pub(crate) fn level_query(name: Name) -> Syntax {
    access(name, 1, Reads::Texture, all![])
}

pub(crate) fn query(name: Name) -> Syntax {
    access(name, 0, Reads::Texture, all![])
}

pub(crate) fn target_query(name: Name) -> Syntax {
    access(name, 0, Reads::Nothing, all![])
}

pub(crate) fn derivative(name: Name) -> Syntax {
    access(name, 1, Reads::Nothing, all![])
}

pub(crate) fn fine_derivative(name: Name) -> Syntax {
    all![
        short_prefix(),
        name,
        flag(IS_PROJECTED, ".p"),
        is(TYPE, Type::F32 as u32),
        " ",
        mask(),
        register(DESTINATION),
        source(0)
    ]
}

pub(crate) fn quad(name: Name) -> Syntax {
    let way = |text| all![text, result(), source(0)];
    let lanes = cases(
        LANES,
        [
            all![way(".brcst"), source(1)],
            way(".horiz"),
            way(".vert"),
            way(".diag"),
        ],
    );
    all![short_prefix(), name, lanes]
}

pub(crate) fn broadcast(name: Name) -> Syntax {
    let width = cases(LANES, [".w2", ".w4", ".w8", ".w16"]);
    all![short_prefix(), name, width, result(), source(0)]
}
