//! Exact arithmetic. Values are fractions until the end, so 1 / 3 * 3 is 1, and a result says if it was rounded.

use bigdecimal::num_bigint::BigInt;
use bigdecimal::{BigDecimal, Signed, ToPrimitive, Zero};
use serde_json::{Value, json};

use crate::error::{Code, Error, Result};

const MAX_LENGTH: usize = 4_000;
const MAX_DEPTH: usize = 100;
const MAX_BITS: u64 = 16_384;
const MAX_PLACES: i64 = 100;
/// The significant digits that are kept of a result without an end.
const DIGITS: u32 = 30;

/// In lowest terms, over a positive denominator.
#[derive(Clone)]
struct Fraction(BigInt, BigInt);

fn too_large() -> Error {
    Error::new(Code::LimitExceeded, "A number in it has more than about 4,900 digits.")
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

impl Fraction {
    fn new(top: BigInt, bottom: BigInt) -> Result<Self> {
        if bottom.is_zero() {
            return Err(Error::invalid("It divides by zero."));
        }
        if top.bits().max(bottom.bits()) > MAX_BITS {
            return Err(too_large());
        }
        let (mut divisor, mut rest) = (top.abs(), bottom.abs());
        while !rest.is_zero() {
            (divisor, rest) = (rest.clone(), divisor % rest);
        }
        divisor *= bottom.signum();
        Ok(Self(top / &divisor, bottom / divisor))
    }

    fn whole(&self, what: &str) -> Result<i64> {
        let whole = self.0.to_i64().filter(|_| self.1 == BigInt::from(1));
        whole.ok_or_else(|| Error::invalid(format!("{what} must be a whole number.")))
    }

    fn power(self, exponent: i64) -> Result<Self> {
        if self.0.bits().max(self.1.bits()).saturating_mul(exponent.unsigned_abs()) > MAX_BITS {
            return Err(too_large());
        }
        let times = exponent.unsigned_abs() as u32;
        let (top, bottom) = (self.0.pow(times), self.1.pow(times));
        if exponent < 0 { Self::new(bottom, top) } else { Self::new(top, bottom) }
    }

    /// Times ten to the `places`, with halves rounded away from zero.
    fn scaled(&self, places: u32) -> BigInt {
        (self.0.abs() * ten_to(places) * 2 + &self.1) / (&self.1 * 2) * self.0.signum()
    }

    /// The decimal places that it needs, if its digits end.
    fn places(&self) -> Option<u32> {
        let twos = self.1.trailing_zeros().unwrap_or(0) as u32;
        let (mut rest, mut fives) = (&self.1 >> twos, 0);
        while (&rest % 5u32).is_zero() {
            (rest, fives) = (rest / 5u32, fives + 1);
        }
        (rest == BigInt::from(1)).then_some(twos.max(fives))
    }
}

struct Reader<'a> {
    rest: &'a str,
    depth: usize,
}

impl Reader<'_> {
    fn eat(&mut self, spellings: &[&str]) -> bool {
        self.rest = self.rest.trim_start();
        spellings.iter().find_map(|it| self.rest.strip_prefix(it)).map(|rest| self.rest = rest).is_some()
    }

    fn unexpected(&self) -> Error {
        let place = if self.rest.is_empty() { "its end".into() } else { format!("\"{:.20}\"", self.rest) };
        Error::invalid(format!("The expression cannot be read at {place}.")).with_hint(
            "Use + - * / ^, brackets, abs(x) and round(x, places), and numbers without separators or units.",
        )
    }

    fn close<T>(&mut self, value: T) -> Result<T> {
        if self.eat(&[")"]) { Ok(value) } else { Err(self.unexpected()) }
    }

    fn sum(&mut self) -> Result<Fraction> {
        let mut left = self.product()?;
        loop {
            let sign = match () {
                () if self.eat(&["+"]) => 1,
                () if self.eat(&["-", "−"]) => -1,
                () => return Ok(left),
            };
            let right = self.product()?;
            left = Fraction::new(left.0 * &right.1 + right.0 * &left.1 * sign, left.1 * right.1)?;
        }
    }

    fn product(&mut self) -> Result<Fraction> {
        let mut left = self.signed()?;
        loop {
            let (top, bottom) = match () {
                () if self.eat(&["*", "×"]) => self.signed().map(|it| (it.0, it.1))?,
                () if self.eat(&["/", "÷"]) => self.signed().map(|it| (it.1, it.0))?,
                () => return Ok(left),
            };
            left = Fraction::new(left.0 * top, left.1 * bottom)?;
        }
    }

    /// A power binds tighter than a sign, so -2^2 is -4.
    fn signed(&mut self) -> Result<Fraction> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Error::new(Code::LimitExceeded, "The expression is nested too deeply."));
        }
        let value = if self.eat(&["-", "−"]) {
            self.signed().map(|it| Fraction(-it.0, it.1))?
        } else if self.eat(&["+"]) {
            self.signed()?
        } else {
            let base = self.atom()?;
            if self.eat(&["^", "**"]) { base.power(self.signed()?.whole("An exponent")?)? } else { base }
        };
        self.depth -= 1;
        Ok(value)
    }

    fn atom(&mut self) -> Result<Fraction> {
        if self.eat(&["("]) {
            let inner = self.sum()?;
            return self.close(inner);
        }
        if self.eat(&["abs("]) {
            let inner = self.sum()?;
            return self.close(Fraction(inner.0.abs(), inner.1));
        }
        if self.eat(&["round("]) {
            let inner = self.sum()?;
            let places = if self.eat(&[","]) { self.sum()?.whole("The number of places")? } else { 0 };
            if !(0..=MAX_PLACES).contains(&places) {
                return Err(Error::invalid(format!("round takes 0 to {MAX_PLACES} places.")));
            }
            return self.close(Fraction::new(inner.scaled(places as u32), ten_to(places as u32))?);
        }
        let end = self.rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(self.rest.len());
        let (whole, decimals) = self.rest[..end].split_once('.').unwrap_or((&self.rest[..end], ""));
        let digits: BigInt = format!("{whole}{decimals}").parse().map_err(|_| self.unexpected())?;
        let mut number = Fraction::new(digits, ten_to(decimals.len() as u32))?;
        self.rest = &self.rest[end..];
        // Results spell very large and small doubles with an exponent.
        if let Some(after) = self.rest.strip_prefix(['e', 'E']) {
            let end =
                after.char_indices().find(|&(at, c)| !c.is_ascii_digit() && (at > 0 || !"+-".contains(c)));
            let (exponent, rest) = after.split_at(end.map_or(after.len(), |(at, _)| at));
            let scale =
                Fraction(10.into(), 1.into()).power(exponent.parse().map_err(|_| self.unexpected())?)?;
            (number, self.rest) = (Fraction::new(number.0 * scale.0, number.1 * scale.1)?, rest);
        }
        Ok(number)
    }
}

pub fn evaluate(expression: &str) -> Result<Value> {
    if expression.len() > MAX_LENGTH {
        return Err(Error::new(Code::LimitExceeded, "An expression has at most 4,000 characters."));
    }
    let mut reader = Reader { rest: expression, depth: 0 };
    let value = reader.sum()?;
    if !reader.rest.trim().is_empty() {
        return Err(reader.unexpected());
    }
    let exact = value.places();
    let leading_zeros = value.1.to_string().len().saturating_sub(value.0.abs().to_string().len()) as u32;
    let places = exact.unwrap_or(DIGITS + leading_zeros);
    let result = BigDecimal::new(value.scaled(places), places.into()).to_plain_string();
    Ok(json!({"result": result, "exact": exact.is_some()}))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_exact_or_says_so() {
        for (expression, result) in [
            ("0.1 + 0.2", "0.3"),
            ("1 / 3 * 3", "1"),
            ("-2^2 + 2 ** -1", "-3.5"),
            ("9007199254740993 * 10", "90071992547409930"),
            ("round(-2.675, 2)", "-2.68"),
            ("abs(1.5e-3 - 1)", "0.9985"),
            ("10 - 2 - 8", "0"),
        ] {
            assert_eq!(
                evaluate(expression).unwrap(),
                json!({"result": result, "exact": true}),
                "{expression}"
            );
        }
        assert_eq!(
            evaluate("2/3").unwrap(),
            json!({"result": format!("0.{}7", "6".repeat(29)), "exact": false})
        );
        for bad in
            ["", "1/0", "1,000", "5%", "1.2.3", "2^0.5", "9^9^9", "1e999999999", "(1", &"(".repeat(3_000)]
        {
            assert!(evaluate(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn it_agrees_with_integers_and_survives_any_text() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..500 {
            let [a, b, c] = [(); 3].map(|()| i128::from(random.i64(..) | 1));
            let result = evaluate(&format!("({a} * {b} / {c} - {a}) * {c} + {a} * {c}")).unwrap();
            assert_eq!(result["result"], (a * b).to_string());
            let pieces = ["1", "0", "9", ".", "e", "-", "−", "^", "(", ")", "/", "round(", ",", " ", "é"];
            let _ = evaluate(&(0..8).map(|_| pieces[random.usize(..pieces.len())]).collect::<String>());
        }
    }
}
