use crate::{Error, Result};
use std::fmt;

/// Parses `4096`, `64M`, `1.5G`, `16gb` or `2GiB`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<usize> {
    let refuse = |why: &str| {
        Error::argument(
            format!("{text:?} is not a size: {why}"),
            "Write a positive number with an optional unit K, M, G or T, such as 64M or 1.5GiB",
        )
    };
    let trimmed = text.trim();
    let digits = trimmed.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(trimmed.len());
    let (number, unit) = trimmed.split_at(digits);
    let number: f64 = number.parse().map_err(|_| refuse("it does not start with a number"))?;
    let power = match unit.trim_start().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 1,
        "m" | "mb" | "mib" => 2,
        "g" | "gb" | "gib" => 3,
        "t" | "tb" | "tib" => 4,
        _ => return Err(refuse(&format!("the unit {unit:?} is unknown"))),
    };
    let bytes = number * 1024f64.powi(power);
    if power == 0 && number.fract() != 0.0 {
        Err(refuse("a fraction needs a unit"))
    } else if bytes < 1.0 {
        Err(refuse("it is less than one byte"))
    } else if bytes > (1u64 << 50) as f64 {
        Err(refuse("it is more than 1024T"))
    } else {
        Ok(bytes as usize)
    }
}

/// Shows a byte count the way people read it.
#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub usize);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let power = (self.0.max(1).ilog2() / 10).min(4);
        let unit = ["bytes", "KiB", "MiB", "GiB", "TiB"][power as usize];
        let scale = 1usize << (10 * power);
        if self.0.is_multiple_of(scale) {
            write!(f, "{} {unit}", self.0 / scale)
        } else {
            write!(f, "{:.2} {unit}", self.0 as f64 / scale as f64)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_powers_of_1024() {
        for (text, bytes) in [
            ("4096", 4096),
            ("64M", 64 << 20),
            ("1.5G", 3 << 29),
            ("16gb", 16 << 30),
            ("2GiB", 2 << 30),
            (" 8 k\r\n", 8192),
        ] {
            assert_eq!(parse_size(text).unwrap(), bytes, "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused_by_name() {
        for text in ["16Q", "", "G", "-1G", "0", "1,5G", "1.5", "1.2.3M", "1e9", "9999999T", "nan"]
        {
            let message = parse_size(text).unwrap_err().to_string();
            assert!(message.contains(&format!("{text:?}")), "{message}");
        }
    }

    #[test]
    fn sizes_read_well() {
        let shown = [0, 1000, 1536, 64 << 20].map(|n| Bytes(n).to_string());
        assert_eq!(shown, ["0 bytes", "1000 bytes", "1.50 KiB", "64 MiB"]);
    }
}
