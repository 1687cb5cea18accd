//! Lowered code leaves in memory what the wave does, for either count of lanes on every host.

use mersey_interface::{Form, Host};
use mersey_ir::parse;

use crate::{lower, machine};

/// Each makes `%r` from the thread's `%x`, its `%lane`, a number `%v` and a mask `%m`.
const PROGRAMS: [&str; 12] = [
    "%r: u32 = add %lane, %v",
    "%w: u32 = input(wave_index)\n%r: u32 = add %w, %lane",
    "%b: bool = inverse_ballot 0x12345678, 0x9abcdef0\n%r: u32 = select %b, %v, 1",
    "%r: u32 = ballot(0) %m",
    "%r: u32 = ballot(1) %m",
    "%one: bool = ucmp(eq) %x, 37\n%b: bool = any %one\n%r: u32 = select %b, 1, 2",
    "%r: u32 = read_lane %v, 29",
    "%some: bool = ucmp(gt) %x, 41\n%r: u32 = read_first_lane %v, %some, %x",
    "%r: u32 = swizzle(16415) %v",
    "%r: u32 = swizzle(3386) %v",
    "%r: u32 = quad_swizzle(27) %v",
    "%low: u32 = ballot(0) %m\n%at: u32 = bit_count %low\n%r: u32 = read_lane %v, %at",
];

#[test]
fn every_form_stores_what_the_wave_does() {
    for (program, lanes, threads) in PROGRAMS.iter().flat_map(|it| {
        [
            (it, 32, 96),
            (it, 32, 80),
            (it, 32, 128),
            (it, 64, 128),
            (it, 64, 100),
        ]
    }) {
        let text = format!(
            "wave {lanes}
            module {{ stage: comp, group_size: [{threads}, 1, 1], buffers: 1 }}
            block0:
            %x: u32 = input(thread_id(0))
            %lane: u32 = input(lane)
            %on: bool = input(launched)
            %v: u32 = mul %x, 0x9e3779b1
            %m: bool = ucmp(lt) %v, 0x60000000
            {program}
            store(buffer(0)) %on, %x, %r
            return"
        );
        let expected = machine::run(&parse(&text).unwrap(), lanes);
        assert_eq!(expected.len(), threads);
        for (size, form) in [4, 8, 16, 32, 64, 128].into_iter().flat_map(|it| {
            [
                (it, None),
                (it, Some(Form::Wave)),
                (it, Some(Form::Subgroup)),
            ]
        }) {
            // The subgroup form is the wave if that is full, and fits in a subgroup once or several times.
            if form == Some(Form::Subgroup)
                && (size < lanes
                    || !threads.is_multiple_of(size as usize)
                    || program.contains("wave_index"))
            {
                continue;
            }
            let mut host = Host::default();
            host.subgroup_size = size;
            let (mut thread, _) = lower(parse(&text).unwrap(), &host, form).unwrap();
            thread.analyse();
            assert_eq!(
                machine::run(&thread, size),
                expected,
                "{} form on {size} of\n{text}",
                thread.form
            );
        }
    }
}
