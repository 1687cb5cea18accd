//! Geometry shaders, with their rings on chip and off.

use std::ops::Range;

use mersey::{Cause, Features, Host, HostStage, Preset};
use mersey_gcn::{BufferDescriptor, Stage};

use crate::scene::*;

/// The vertices that there is room for. Each has eight dwords: a position and a value.
const ROOM: u32 = 8;

fn each(dwords: Range<u32>, line: impl Fn(u32) -> String) -> String {
    Vec::from_iter(dwords.map(line)).join("\n")
}

/// How the three programs reach their rings. A vertex is in `v[4:11]`.
#[derive(Clone, Copy, PartialEq)]
pub enum Rings {
    OffChip,
    OnChip,
}

impl Rings {
    const BOTH: [Self; 2] = [Self::OffChip, Self::OnChip];

    /// The end of ES, whose offset in the ring is in an SGPR.
    pub fn pass_on(self, offset: &str) -> String {
        match self {
            Self::OffChip => each(0..8, |at| {
                format!(
                    "buffer_store_dword v{}, off, s[4:7], {offset} offset:{}",
                    4 + at,
                    4 * at
                )
            }),
            Self::OnChip => format!(
                "v_mbcnt_lo_u32_b32 v1, -1, 0 / v_mbcnt_hi_u32_b32 v1, -1, v1
                 v_mad_u32_u24 v1, v1, 32, {offset}
                 ds_write_b128 v1, v[4:7] / ds_write_b128 v1, v[8:11] offset:16"
            ),
        }
    }

    /// Loads the vertex whose offset is in a VGPR.
    pub fn load(self, offset: &str) -> String {
        format!("v_lshlrev_b32 v12, 2, {offset} / ")
            + &match self {
                Self::OffChip => each(0..8, |at| {
                    format!(
                        "s_movk_i32 s20, {} / buffer_load_dword v{}, v12, s[0:3], s20 offen",
                        256 * at,
                        4 + at
                    )
                }),
                Self::OnChip => {
                    "ds_read_b128 v[4:7], v12 / ds_read_b128 v[8:11], v12 offset:16".into()
                }
            }
    }

    /// Stores a vertex as number `v13`, and counts it.
    pub fn store(self) -> String {
        let stores = match self {
            Self::OffChip => {
                "v_lshlrev_b32 v12, 2, v13
                "
                .to_owned()
                    + &each(0..8, |at| {
                        format!(
                            "buffer_store_dword v{}, v12, s[4:7], s16 offen offset:{}",
                            4 + at,
                            4 * ROOM * at
                        )
                    })
            }
            Self::OnChip => {
                "v_mad_u32_u24 v12, v13, 32, s16 / ds_write_b128 v12, v[4:7] offset:4096
                ds_write_b128 v12, v[8:11] offset:4112"
                    .into()
            }
        };
        stores + " / v_add_i32 v13, vcc, 1, v13"
    }

    pub fn emit(self) -> String {
        self.store() + " / s_sendmsg 0x22"
    }

    fn copy(self) -> String {
        "v_lshlrev_b32 v0, 2, v0 / ".to_owned()
            + &match self {
                Self::OffChip => each(0..8, |at| {
                    format!(
                        "s_movk_i32 s20, {} / buffer_load_dword v{}, v0, s[4:7], s20 offen",
                        64 * ROOM * at,
                        4 + at
                    )
                }),
                Self::OnChip => {
                    "ds_read_b128 v[4:7], v0 offset:4096 / ds_read_b128 v[8:11], v0 offset:4112"
                        .into()
                }
            }
    }

    /// Adds a geometry shader that emits triangle strips. Its vertex offsets are copied to `v20`
    /// on.
    pub fn behind(self, scene: Scene, code: &str) -> Scene {
        let saved = [0, 1, 3, 4, 5, 6, 2, 7]
            .into_iter()
            .zip(20..)
            .map(|(from, to)| format!("v_mov_b32 v{to}, v{from}\n"));
        scene
            .set(&[
                (
                    "VGT_GS_MODE",
                    if self == Self::OnChip { 3 << 21 | 3 } else { 3 },
                ),
                ("VGT_GS_OUT_PRIM_TYPE", 2),
            ])
            .set(&[
                ("VGT_ESGS_RING_ITEMSIZE", 8),
                ("VGT_GS_VERT_ITEMSIZE", 8),
                ("VGT_GSVS_RING_ITEMSIZE", 8 * ROOM),
                ("VGT_GS_MAX_VERT_OUT", 1024),
            ])
            .code(
                Stage::Gs,
                &format!(
                    "{} / v_mov_b32 v13, 0 / {code} / s_sendmsg 3",
                    String::from_iter(saved)
                ),
            )
            .code(Stage::Vs, &format!("{} / {EXPORT}", self.copy()))
    }

    fn scene(self, code: &str) -> Scene {
        let scene = Scene::new()
            .set(&[("VGT_SHADER_STAGES_EN", 0xb0)])
            .code(Stage::Es, &format!("{LOAD} / {}", self.pass_on("s16")));
        self.behind(scene, code)
    }

    /// Emits these of the vertices that are given.
    pub fn pick(self, vertices: &[u32]) -> String {
        Vec::from_iter(
            vertices
                .iter()
                .map(|it| format!("{} / {}", self.load(&format!("v{}", 20 + it)), self.emit())),
        )
        .join(" / ")
    }

    /// Emits a square of two pixels whose top left corner is the position in `v[4:5]`.
    fn square(self) -> String {
        let steps = [
            "",
            "v_add_f32 v4, 0.5, v4",
            "v_add_f32 v4, -0.5, v4 / v_add_f32 v5, 0.5, v5",
            "v_add_f32 v4, 0.5, v4",
        ];
        steps
            .map(|step| format!("{step} / {}", self.emit()))
            .join(" / ")
    }
}

#[test]
fn each_kind_of_primitive_is_given() {
    let [a, b, c, off] = [at(0.0, 0.0), at(16.0, 0.0), at(0.0, 16.0), at(-9.0, -9.0)];
    for rings in Rings::BOTH {
        for (topology, vertices, picked) in [
            (4, &[a, b, c][..], [0, 1, 2]),
            (17, &[a, b, c], [0, 1, 2]),
            (10, &[a, off, b, c], [0, 2, 3]),
            (19, &[a, off, b, c], [3, 2, 0]),
            (12, &[off, a, off, off, b, c], [1, 4, 5]),
        ] {
            let scene = rings
                .scene(&rings.pick(&picked))
                .set(&[("VGT_PRIMITIVE_TYPE", topology)]);
            let rendered = scene.vertices(vertices).shows(place);
            assert_eq!(rendered.stages(), ["vert", "geom", "frag"]);
            assert_eq!(rendered.by_passes.is_some(), rings == Rings::OffChip);
        }
    }
}

#[test]
fn points_and_lines_are_emitted() {
    let rings = Rings::OffChip;
    let lines = rings
        .scene(&rings.pick(&[0, 1]))
        .set(&[("VGT_PRIMITIVE_TYPE", 2)]);
    let points = lines
        .clone()
        .set(&[("VGT_GS_OUT_PRIM_TYPE", 0)])
        .vertices(&[at(1.5, 2.5), at(6.5, 3.5)]);
    let rendered =
        points.shows(|x, y| only_if([(1.5, 2.5), (6.5, 3.5)].contains(&(x, y)), place(x, y)));
    assert_eq!(rendered.simulated.len(), 1, "an a6xx runs it too");
    lines
        .set(&[("VGT_GS_OUT_PRIM_TYPE", 1)])
        .vertices(&[at(-4.0, 2.5), at(12.0, 2.5)])
        .shows(|x, y| only_if(y == 2.5, place(x, y)));
}

#[test]
fn each_primitive_emits_its_own_number_of_strips() {
    for rings in Rings::BOTH {
        // Primitive n makes n squares, in a loop that lanes leave one by one.
        let code = format!(
            "{} / s_mov_b64 s[22:23], exec / v_mov_b32 v14, 0
             turn: / v_cmpx_lt_u32 vcc, v14, v26 / s_cbranch_execz done
             {} / s_sendmsg 0x12 / v_add_f32 v4, 0.5, v4 / v_add_f32 v5, -0.5, v5
             v_add_i32 v14, vcc, 1, v14 / s_branch turn / done: / s_mov_b64 exec, s[22:23]",
            rings.load("v20"),
            rings.square()
        );
        let scene = rings
            .scene(&code)
            .set(&[("VGT_PRIMITIVE_TYPE", 1)])
            .vertices(&[at(0.0, 0.0), at(0.0, 2.0), at(0.0, 6.0)]);
        scene.shows(|x, y| match ((x / 2.0) as u32, (y / 2.0) as u32) {
            (0, 1) => place(0.0, 2.0),
            (0 | 2, 3) => place(0.0, 6.0),
            _ => NOTHING,
        });
    }
}

#[test]
fn instances_pick_their_vertex() {
    for rings in Rings::BOTH {
        let code = format!(
            "v_cmp_eq_u32 vcc, 1, v27 / v_cndmask_b32 v20, v20, v21, vcc / v_cmp_eq_u32 vcc, 2, v27
             v_cndmask_b32 v20, v20, v22, vcc
             {} / v_cvt_f32_u32 v10, v27 / {}",
            rings.load("v20"),
            rings.square()
        );
        let scene = rings
            .scene(&code)
            .set(&[("VGT_GS_INSTANCE_CNT", 3 << 2 | 1)])
            .vertices(&[at(0.0, 0.0), at(2.0, 2.0), at(4.0, 4.0)]);
        scene.shows(|x, y| {
            let square = (x / 2.0).floor();
            only_if(
                square == (y / 2.0).floor() && square < 3.0,
                [2.0 * square, 2.0 * square, square, 1.0],
            )
        });
    }
}

#[test]
fn a_vertex_may_be_stored_after_its_message() {
    let rings = Rings::OffChip;
    let stores =
        [20, 21, 22].map(|it| format!("{} / {}", rings.load(&format!("v{it}")), rings.store()));
    rings
        .scene(&format!(
            "s_sendmsg 0x22 / s_sendmsg 0x22 / s_sendmsg 0x32 / {}",
            stores.join(" / ")
        ))
        .shows(place);
}

#[test]
fn only_a_shader_that_stores_late_keeps_its_vertices() {
    for rings in Rings::BOTH {
        let [first, second, third] =
            [20, 21, 22].map(|it| format!("{} / {}", rings.load(&format!("v{it}")), rings.store()));
        let (load, emit) = (rings.load("v20"), rings.emit());
        let in_loop = format!(
            "s_mov_b32 s22, 0 / turn: / {load} / {emit} / v_mov_b32 v20, v21 / v_mov_b32 v21, v22
             s_add_u32 s22, s22, 1 / v_cmp_gt_u32 vcc, 3, v13 / s_cbranch_vccnz turn"
        );
        for (code, keeps) in [
            (rings.pick(&[0, 1, 2]), false),
            (in_loop, false),
            // The second vertex is stored too early, and then the first too late.
            (
                format!(
                    "{first} / {second} / s_sendmsg 0x22 / s_sendmsg 0x22 / {third} / s_sendmsg 0x22"
                ),
                true,
            ),
            (
                format!("{} / v_mov_b32 v13, 0 / {first}", rings.pick(&[1, 1, 2])),
                true,
            ),
        ] {
            let (scene, mut compiler) = (rings.scene(&code), mersey::Compiler::default());
            scene.shows(place);
            compiler.keep_ir();
            let (job, mut resolver) = (scene.job(), mersey::Resolver::new(&Default::default()));
            let variant = compiler.compile(
                &resolver
                    .resolve(mersey::Work::Draw, &job.registers, &job.memory)
                    .snapshot(),
            );
            let ir = format!("{:?}", variant.shaders().unwrap()[1].ir());
            assert_eq!(ir.to_lowercase().contains("progress"), keeps, "{code}");
        }
    }
}

#[test]
fn parts_of_dwords_pass_through_the_rings() {
    // ES makes a 2.0 of the value's third dword, which the geometry shader reads as a short and stores as bytes.
    let rings = Rings::OffChip;
    let first = format!(
        "{LOAD} / {} / v_mov_b32 v1, 0x40 / buffer_store_byte v1, off, s[4:7], s16 offset:27",
        rings.pass_on("s16")
    );
    let each = (20..23).map(|vertex| {
        format!(
            "{} / s_movk_i32 s20, 1538 / buffer_load_ushort v14, v12, s[0:3], s20 offen / v_mov_b32 v10, 0 / {}
             v_or_b32 v14, 0x80, v14 / buffer_store_short v14, v12, s[4:7], s16 offen offset:{}",
            rings.load(&format!("v{vertex}")),
            rings.emit(),
            4 * ROOM * 6 + 2
        )
    });
    let scene = rings
        .scene(&Vec::from_iter(each).join(" / "))
        .code(Stage::Es, &first);
    scene.shows(|x, y| [x, y, 4.0, 1.0]);
}

/// Emits a point with the value 1 to stream 0, and two with the values 2 and 3 to stream 2. The copy shader
/// draws any of them, and streams its value to buffer 0 or 2, as the stream is.
fn two_streams(config: u32) -> Scene {
    let rings = Rings::OffChip;
    let later = rings.store().replace("s[4:7]", "s[12:15]");
    let code = format!(
        "{} / v_mov_b32 v8, 1.0 / {} / v_mov_b32 v13, 0 / v_add_f32 v4, 0.5, v4 / v_mov_b32 v8, 2.0 / {later} / s_sendmsg 0x222
         v_add_f32 v4, 0.5, v4 / v_mov_b32 v8, 0x40400000 / {later} / s_sendmsg 0x222",
        rings.load("v20"),
        rings.emit()
    );
    // The SGPRs are the state, the index of the wave's first vertex, and the offsets in buffers 0 and 2.
    let copy = format!(
        "{} / s_bfe_u32 s20, s16, 0x70010 / s_cmp_eq_u32 s20, 0 / s_cbranch_scc1 draw
         s_bfe_u32 s20, s16, 0x20018 / s_cmp_eq_u32 s20, 2 / s_cbranch_scc1 second
         s_lshl_b32 s21, s18, 2 / buffer_store_dword v8, off, s[8:11], s21 / s_branch draw
         second: / s_lshl_b32 s21, s19, 2 / buffer_store_dword v8, off, s[12:15], s21 / draw: / {EXPORT}",
        rings.copy()
    );
    let mut scene = rings
        .scene(&code)
        .program(Stage::Vs, 0x1500, &copy)
        .vertices(&[at(0.5, 0.5); 3])
        .set(&[
            ("VGT_STRMOUT_CONFIG", config),
            ("VGT_GS_OUT_PRIM_TYPE", 0),
            ("VGT_GS_VERT_ITEMSIZE_2", 8),
            ("VGT_GSVS_RING_OFFSET_1", 8 * ROOM),
            ("VGT_GSVS_RING_OFFSET_2", 8 * ROOM),
            ("VGT_GSVS_RING_ITEMSIZE", 16 * ROOM),
            ("VGT_STRMOUT_VTX_STRIDE_0", 1),
            ("VGT_STRMOUT_VTX_STRIDE_2", 1),
            ("VGT_STRMOUT_BUFFER_SIZE_0", 3),
            ("VGT_STRMOUT_BUFFER_SIZE_2", 3),
        ]);
    for (name, first, part) in [("first", 8, (4, 0x1000)), ("second", 12, (12, 0x2000))] {
        let buffer = BufferDescriptor::raw(scene.map_as(name, &[0; 3]), 12);
        scene = scene.user(Stage::Vs, first, &buffer.0).user(
            Stage::Gs,
            part.0,
            &BufferDescriptor::raw(part.1, 64).0,
        );
    }
    scene
}

#[test]
fn any_stream_is_drawn_and_each_is_streamed_out() {
    let points = |values: [f32; 3]| {
        move |x: f32, y: f32| {
            let value = values
                .get(x as usize / 2)
                .filter(|&&it| it > 0.0 && y < 1.0 && x % 2.0 < 1.0);
            value.map_or(NOTHING, |&it| [it, 0.5, 0.0, 1.0])
        }
    };
    let (first, second, none) = ([1.0, 0.0, 0.0], [0.0, 2.0, 3.0], [0.0; 3]);
    let (streamed, both) = ([2.0, 3.0, 0.0], [first, [2.0, 3.0, 0.0]]);
    for (config, drawn, buffers) in [
        (0x20, second, [none; 2]),
        (0x05, first, both),
        (0x25, second, both),
        (0x74, none, [none, streamed]),
    ] {
        let rendered = two_streams(config).shows(points(drawn));
        assert_eq!(
            ["first", "second"].map(|it| rendered.words(it)),
            buffers.map(|it| it.map(f32::to_bits)),
            "{config:#x}"
        );
    }
    let scene = two_streams(0x05)
        .without(Features::GEOMETRY_STREAMS)
        .approximately(&[Cause::MissingFeature]);
    assert_eq!(scene.shows(points(first)).words("second"), [0; 3]);
}

#[test]
fn other_buffers_and_other_streams_are_no_part_of_the_ring() {
    let rings = Rings::OffChip;
    // The register of a vertex's offset is used again, under a branch, for an ordinary address.
    let tint = "v_cmp_le_f32 vcc, 0, v8 / s_and_saveexec_b64 s[22:23], vcc / s_cbranch_execz same
        v_mov_b32 v0, 4 / same: / s_mov_b64 exec, s[22:23]
        buffer_load_dword v10, v0, s[8:11], 0 offen glc slc";
    let second_stream = "buffer_store_dword v9, off, s[12:15], s16 / s_sendmsg 0x122";
    let code = format!(
        "{} / {tint} / {} / {second_stream}",
        rings.load("v20"),
        rings.square()
    );
    let [first, second] = [0x1000, 0x2000].map(|base| BufferDescriptor::raw(base, 64).0);
    let scene = rings
        .scene(&code)
        .buffer(Stage::Gs, 8, &[0, 3f32.to_bits()])
        .user(Stage::Gs, 4, &first)
        .user(Stage::Gs, 12, &second);
    let expected = |x, y| only_if(x < 2.0 && y < 2.0, [0.0, 0.0, 3.0, 1.0]);
    assert_eq!(
        scene
            .shows(expected)
            .of(HostStage::Geometry)
            .bindings
            .iter()
            .filter(|it| it.access != mersey::Access::READ)
            .count(),
        0
    );
    scene
        .set(&[("VGT_STRMOUT_CONFIG", 2), ("VGT_GS_VERT_ITEMSIZE_1", 1)])
        .approximately(&[Cause::MissingFeature])
        .shows(expected);
}

#[test]
fn the_copy_shader_is_a_program_like_any_other() {
    let rings = Rings::OffChip;
    let code = format!(
        "{} / s_buffer_load_dword s20, s[8:11], 0 / v_cmp_lt_f32 vcc, 0, v7
         s_and_saveexec_b64 s[22:23], vcc / s_cbranch_execz same
         v_mov_b32 v10, s20 / same: / s_mov_b64 exec, s[22:23] / v_mov_b32 v1, s12
         exp pos1 off, off, v1, off / {EXPORT}",
        rings.copy()
    );
    let scene = rings
        .scene(&rings.pick(&[0, 1, 2]))
        .code(Stage::Vs, &code)
        .buffer(Stage::Vs, 8, &[6f32.to_bits()])
        .user(Stage::Vs, 12, &[1]);
    let scene = scene
        .set(&[("PA_CL_VS_OUT_CNTL", 0x24_0000)])
        .with(|it| it.draw.layers = 2);
    scene.shows(|x, y| only_if(y > 8.0, [x, y - 8.0, 6.0, 1.0]));
}

#[test]
fn rings_on_chip_need_the_stage() {
    let rings = Rings::OnChip;
    let error = rings
        .scene(&rings.pick(&[0, 1, 2]))
        .compile(&Host::from(Preset::Apple))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "gs: the host lacks the feature `geometry`"
    );
}
