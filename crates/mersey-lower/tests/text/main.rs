//! The choice of a form and the lowering, from IR text and with no device.

mod machine;
mod meaning;

use mersey_filetest::{Case, line, run};
use mersey_interface::{Form, Host, Options, Slot};
use mersey_ir::{
    Address, Aliasing, Extent, Footprint, Op, Overlap, Region, Shader, Size, Space, ThreadShader,
    Value, WaveShader, verify,
};
use mersey_lower::{Chooser, Lowerer};

/// A draw whose first two buffers are the same memory, and whose others are apart.
struct Draw;

impl Aliasing for Draw {
    fn overlap(&mut self, a: Extent, b: Extent) -> Overlap {
        if a.descriptor.0.max(b.descriptor.0) <= 4 {
            Overlap::Other
        } else {
            Overlap::Apart
        }
    }

    fn has_records(&mut self, _: Slot, _: u8) -> bool {
        true
    }

    fn distance(&mut self, _: Slot, _: Slot, _: u8) -> Overlap {
        Overlap::Other
    }
}

/// Does what the lifter would: each access touches the dword that it names.
fn add_footprints(shader: &mut Shader) {
    for &value in shader.schedule.all() {
        let inst = &shader.code[value];
        let region = match inst.op {
            Op::Load(space, _) | Op::Store(space) | Op::Atomic(space, _) => match space {
                Space::Buffer(id) => Region::Bound(Extent::records(Slot(4 * u32::from(id.0)))),
                _ => Region::Lds,
            },
            _ => continue,
        };
        let address = Address::Coordinates([inst.args[1], Value::ZERO, Value::ZERO]);
        shader.footprints.push(Footprint {
            origin: inst.origin,
            lanes: inst.args[0],
            region,
            address,
            size: Size::ONE,
        });
    }
}

/// The thread IR, and how its waves must be launched.
fn lower(
    mut shader: Box<Shader>,
    host: &Host,
    form: Option<Form>,
) -> Result<(ThreadShader, String), String> {
    add_footprints(&mut shader);
    let mut options = Options::default();
    options.form = form;
    let (mut wave, mut chooser) = (WaveShader(shader), Chooser::default());
    let choice = chooser
        .choose(&mut wave, host, &options, &mut Draw)
        .map_err(|it| it.message)?;
    let thread = Lowerer::default().lower(wave, &choice);
    verify(&thread.code).unwrap_or_else(|fault| panic!("{fault}\n{}", *thread.code));
    Ok((thread, format!("{:?}", choice.launch)))
}

fn describe(
    Case {
        text,
        shader,
        host,
        options,
    }: Case<'_>,
) -> String {
    let (thread, launch) = match lower(shader, &host, options.form) {
        Ok(lowered) => lowered,
        Err(message) => return format!("refused: {message}"),
    };
    let [x, y, z] = thread.module.group_size;
    let mut output = format!("{} form, {x}x{y}x{z}, {launch}\n", thread.form);
    let approximations = thread.approximations.0.iter().map(|it| ("approximate", it));
    for (kind, it) in thread
        .reason
        .iter()
        .map(|it| ("reason", it))
        .chain(approximations)
    {
        output += &format!(
            "{kind}: {}\nat {}\n",
            it.message,
            it.origin.map_or("no line", |it| line(text, it))
        );
    }
    output + &thread.code.to_string()
}

#[test]
fn each_reason_rules_out_the_lane_form_and_its_near_miss_does_not() {
    run(include_str!("reasons.ir"), describe);
}

#[test]
fn each_form_is_lowered() {
    run(include_str!("forms.ir"), describe);
}

#[test]
fn each_idiom_is_recognised_and_its_near_miss_is_not() {
    run(include_str!("idioms.ir"), describe);
}

#[test]
fn barriers_go_just_where_lanes_pass_data() {
    run(include_str!("ordering.ir"), describe);
}

#[test]
fn a_wave_of_32_lanes_is_lowered_as_one() {
    run(include_str!("wave32.ir"), describe);
}

#[test]
fn a_proof_that_runs_out_of_fuel_rules_out_the_lane_form() {
    // `a0 & b0 | a1 & b1 | ...` with every `a` before every `b` is the classic blow-up of a BDD.
    let mut text = "wave 64\nmodule { stage: comp, group_size: [64, 1, 1] }\nblock0:\n%x: u32 = input(thread_id(0))\n%or0: bool = ucmp(eq) %x, 99\n".to_owned();
    (0..48).for_each(|at| text += &format!("%t{at}: bool = ucmp(eq) %x, {at}\n"));
    for at in 0..24 {
        text += &format!(
            "%and{at}: bool = and %t{at}, %t{}\n%or{}: bool = or %or{at}, %and{at}\n",
            at + 24,
            at + 1
        );
    }
    text += "store(private(scratch)) %or24, 0, %x\nreturn";
    let (thread, _) = lower(mersey_ir::parse(&text).unwrap(), &Host::default(), None).unwrap();
    assert_eq!(thread.form, Form::Wave);
    assert!(thread.reason.unwrap().message.contains("too involved"));
}
