#![allow(unused)]
use std::{fmt::{self, Debug}, ops::*};
mod inner { pub(crate) const N: usize = 3; pub type Id<T> = T; }
macro_rules! twice { ($x:expr) => { $x + $x }; }
#[derive(Debug, Clone)]
enum Shape<'a, T: ?Sized = u8> { Dot, Line(&'a T, i32), Box { wide: [u8; inner::N] } }
trait Area: Debug { type Unit; fn area(&self, scale: f32) -> f32 { 0.0 } }
impl<'a, T> Area for Shape<'a, T> where T: Debug { type Unit = (); }
struct Pair { a: u8, b: u8 } /* a /* nested */ comment */
async fn walk<const N: usize>(n: i32, Pair { a, .. }: Pair) -> impl Sized {
    let f = |x: i32| -> i32 { twice!(x) };
    'outer: for i in 0..n { if let Some(1 | 2) = Some(i) { break 'outer } else { continue } }
    match n { 0 if a > 1 => r#"}"#, _ => { walk::<1>(f(n), Pair { a, b: b'}' }).await; "" } }
}
