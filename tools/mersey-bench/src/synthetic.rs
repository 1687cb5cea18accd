//! Compute shaders of any size, in which nothing is dead.

use std::path::{Path, PathBuf};

use crate::Result;

/// The instructions of arithmetic between two pieces of control flow.
const RUN: usize = 16;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Straight,
    /// Divergent and uniform `if`s, `if` with `else`, and counted loops, in turn.
    Branches,
    /// Divergent `if`s within one another, as deep as the SGPRs can save masks for.
    Nesting,
    /// Branches, across which 240 VGPRs are live.
    Registers,
}

impl Shape {
    pub const ALL: [Self; 4] = [
        Self::Straight,
        Self::Branches,
        Self::Nesting,
        Self::Registers,
    ];

    pub fn name(self) -> &'static str {
        [
            "straight code",
            "many branches",
            "deep nesting",
            "many live registers",
        ][self as usize]
    }

    fn vgprs(self) -> usize {
        if matches!(self, Self::Registers) {
            240
        } else {
            16
        }
    }

    fn arithmetic(self, run: usize) -> String {
        let line = |at: usize| {
            let op = ["v_add_f32", "v_mul_f32", "v_xor_b32", "v_max_f32"][at / 7 % 4];
            let [to, other] = [at, at + 5].map(|it| 4 + it % self.vgprs());
            format!("{op} v{to}, v{other}, v{to}\n")
        };
        (RUN * run..RUN * (run + 1)).map(line).collect()
    }

    /// Run number `run` of `runs`, with the control flow around it.
    fn piece(self, run: usize, runs: usize) -> String {
        const DEPTH: usize = 40;
        let body = self.arithmetic(run);
        let open = |saved: usize| {
            format!(
                "v_cmp_lt_f32 vcc, v4, v5\ns_and_saveexec_b64 s[{saved}:{}], vcc\n\
                 s_cbranch_execz end{run}\n",
                saved + 1
            )
        };
        let close = |run: usize, saved: usize| {
            format!("end{run}:\ns_mov_b64 exec, s[{saved}:{}]\n", saved + 1)
        };
        match (self, run % 4) {
            (Self::Straight, _) => body,
            (Self::Nesting, _) => {
                let (level, saved) = (run % DEPTH, |level: usize| 20 + 2 * level);
                let is_innermost = level + 1 == DEPTH || run + 1 == runs;
                let ends = (0..=level)
                    .rev()
                    .filter(|_| is_innermost)
                    .map(|it| close(run - level + it, saved(it)));
                format!("{}{body}{}", open(saved(level)), String::from_iter(ends))
            }
            (_, 0) => format!("{}{body}{}", open(20), close(run, 20)),
            (_, 1) => {
                let (first, second) = body.split_at(
                    body.match_indices('\n')
                        .nth(RUN / 2)
                        .map_or(0, |it| it.0 + 1),
                );
                format!(
                    "{}{first}end{run}:\ns_andn2_b64 exec, s[20:21], exec\n\
                     s_cbranch_execz both{run}\n{second}both{run}:\ns_mov_b64 exec, s[20:21]\n",
                    open(20)
                )
            }
            (_, 2) => format!(
                "s_bitcmp1_b32 s4, {}\ns_cbranch_scc0 end{run}\n{body}end{run}:\n",
                run % 32
            ),
            _ => format!(
                "s_mov_b32 s8, 0\nturn{run}:\n{body}s_add_u32 s8, s8, 1\ns_cmp_lt_u32 s8, s5\n\
                 s_cbranch_scc1 turn{run}\n"
            ),
        }
    }

    /// Writes a shader of about so many instructions into a folder. Gives its path and their
    /// number.
    pub fn write(self, instructions: usize, folder: &Path) -> Result<(PathBuf, usize)> {
        let move_all = |op: &str| {
            let line = |at: usize| {
                format!(
                    "buffer_{op}_dwordx4 v[{}:{}], v0, s[0:3], 0 idxen offset:{}\n",
                    4 + 4 * at,
                    7 + 4 * at,
                    16 * at
                )
            };
            String::from_iter((0..self.vgprs() / 4).map(line))
        };
        let runs = instructions
            / if matches!(self, Self::Straight) {
                RUN
            } else {
                RUN + 4
            };
        let pieces = String::from_iter((0..runs).map(|run| self.piece(run, runs)));
        let text = format!(
            "{}{pieces}{}s_endpgm\n",
            move_all("load"),
            move_all("store")
        );
        let words = mersey_gcn::assemble(&text)?;
        let path = folder.join(format!("{self:?}-{instructions}.bin").to_lowercase());
        std::fs::write(
            &path,
            Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())),
        )?;
        Ok((
            path,
            text.lines().filter(|line| !line.ends_with(':')).count(),
        ))
    }
}

#[cfg(test)]
mod tests {
    use mersey::{Compiler, Form, Outcome, Profile};

    use super::*;

    #[test]
    fn each_shape_is_exact_in_the_lane_form_and_keeps_its_arithmetic() {
        let folder = tempfile::tempdir().unwrap();
        for shape in Shape::ALL {
            let (path, instructions) = shape.write(1000, folder.path()).unwrap();
            let input = crate::sets::load(&path).unwrap();
            let shaders = Compiler::default()
                .compile_input(&Profile::default(), &input)
                .unwrap();
            let reflection = shaders[0].reflection();
            assert_eq!(
                (reflection.form, reflection.outcome),
                (Form::Lane, Outcome::Exact),
                "{shape:?}"
            );
            assert!(
                (900..1200).contains(&instructions),
                "{shape:?}: {instructions}"
            );
            assert!(shaders[0].spirv().len() > 5 * instructions, "{shape:?}");
        }
    }
}
