//! Breaks a long line where its brackets are least deep.

pub const COLUMNS: usize = 120;
const INDENT: usize = 4;
/// Deeper blocks are indented no further, so that they keep some room.
const DEEPEST: usize = 12;

pub fn fits(depth: usize, line: &str) -> bool {
    INDENT * depth.min(DEEPEST) + line.len() <= COLUMNS
}

/// The place at which to break a line that has `room` columns.
fn best_break(line: &[u8], room: usize) -> Option<usize> {
    let (mut depth, mut best) = (0, None::<(i32, usize)>);
    for (at, &byte) in line.iter().enumerate() {
        depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
        if at == 0 || byte != b' ' && line[at - 1] != b'(' {
            continue;
        }
        let strength = match (line[at - 1], line.get(at + 1..at + 3)) {
            (b',' | b';', _) => 0,
            (b'(', _) => 50,
            (_, Some(b"? " | b": " | b"||" | b"&&")) => 1,
            (_, Some(b"+ " | b"- ")) => 2,
            (
                _,
                Some(
                    [
                        b'*' | b'/' | b'%' | b'&' | b'|' | b'^' | b'<' | b'>',
                        b' ' | b'<' | b'>',
                    ],
                ),
            ) => 3,
            _ => 40,
        };
        let cost = 4 * depth + strength + if at < room / 3 { 20 } else { 0 };
        match best {
            Some(_) if at > room => break,
            Some((least, _)) if least < cost => {}
            _ => best = Some((cost, at)),
        }
    }
    best.map(|it| it.1)
}

/// Adds a line at some depth of blocks. What does not fit goes on further in.
pub fn add(text: &mut String, depth: usize, mut line: &str) {
    let first = INDENT * depth.min(DEEPEST);
    for indent in [first].into_iter().chain(std::iter::repeat(first + INDENT)) {
        let room = COLUMNS - indent;
        let end = (line.len() > room)
            .then(|| best_break(line.as_bytes(), room))
            .flatten();
        text.extend([
            &" ".repeat(indent),
            &line[..end.unwrap_or(line.len())],
            "\n",
        ]);
        match end {
            Some(end) => line = line[end..].trim_start(),
            None => break,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_breaks_outside_its_brackets() {
        let term = format!("f({})", ["argument"; 5].join(", "));
        let mut text = String::new();
        add(&mut text, 1, &format!("x = {term} + {term} + {term};"));
        assert_eq!(
            text,
            format!("    x = {term} + {term}\n        + {term};\n")
        );
    }
}
