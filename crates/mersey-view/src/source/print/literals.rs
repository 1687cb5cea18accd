//! Numbers, in the fewest digits that read back the same.

use crate::source::tree::Sign;

/// The shorter of a number's two spellings, where one with a point may be a little longer.
fn shorter(plain: String, scientific: String) -> String {
    let digits = plain.bytes().filter(u8::is_ascii_digit).count();
    if digits > 10 || plain.len() > scientific.len() + 3 {
        scientific
    } else {
        plain
    }
}

/// `None` for what has no literal that every compiler keeps.
pub fn float(value: f32) -> Option<String> {
    let text = shorter(format!("{value:?}"), format!("{value:e}"));
    // Compilers read a double, and round that.
    let reads_back = text.parse::<f64>().is_ok_and(|it| it as f32 == value);
    (value.is_normal() || value == 0.0).then(|| {
        if reads_back {
            text
        } else {
            format!("{value:.8e}")
        }
    })
}

pub fn double(value: f64) -> Option<String> {
    (value.is_normal() || value == 0.0).then(|| shorter(format!("{value:?}"), format!("{value:e}")))
}

/// The number by which to divide instead, if that is the simpler one: 3 for 0.33333334.
pub fn divisor(factor: f32) -> Option<f32> {
    let is_power_of_two = factor.to_bits().trailing_zeros() >= f32::MANTISSA_DIGITS - 1;
    if is_power_of_two && (2f32.powi(-24)..0.25).contains(&factor) {
        return Some(1.0 / factor);
    }
    let digits = |value: f32| format!("{value:e}").find('e').unwrap_or(0);
    let rounded = |precision| {
        format!("{:.*e}", precision, 1.0 / factor)
            .parse::<f32>()
            .ok()
    };
    let found = (0..4).filter_map(rounded).find(|&it| 1.0 / it == factor)?;
    (digits(found) + 1 < digits(factor)).then_some(found)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Number,
    Bits,
}

pub fn integer(bits: u32, sign: Sign, meaning: Meaning) -> String {
    let is_pattern = bits >= 1 << 16 && (bits.trailing_zeros() >= 12 || bits.trailing_ones() >= 12);
    let is_hex = meaning == Meaning::Bits && bits >= 64 || is_pattern;
    match sign {
        Sign::Signed if bits == 1 << 31 => "int(0x80000000u)".into(),
        Sign::Signed if is_hex && bits < 1 << 31 => format!("{bits:#x}"),
        Sign::Signed => (bits as i32).to_string(),
        _ if is_hex => format!("{bits:#x}u"),
        _ => format!("{bits}u"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_is_short_and_reads_back() {
        let spelt = [0.22, 1.0, 1e-5, 4294966784.0, -0.0, 255.0].map(|it| float(it).unwrap());
        assert_eq!(
            spelt,
            ["0.22", "1.0", "1e-5", "4.2949668e9", "-0.0", "255.0"]
        );
        for value in (0..1 << 31)
            .step_by(99_991)
            .map(f32::from_bits)
            .filter(|it| it.is_normal())
        {
            let text = float(value).unwrap();
            assert_eq!(text.parse::<f64>().unwrap() as f32, value);
            assert!(
                text.split('e')
                    .next()
                    .unwrap()
                    .bytes()
                    .filter(u8::is_ascii_digit)
                    .count()
                    <= 10,
                "{text}"
            );
        }
    }

    #[test]
    fn a_factor_becomes_a_divisor_only_if_that_is_simpler() {
        assert_eq!(
            [1.0 / 3.0, 1.0 / 255.0, 0.5, 0.3].map(divisor),
            [Some(3.0), Some(255.0), None, None]
        );
    }
}
