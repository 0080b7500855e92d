//! Plans as const-generic types, so that each gets machine code of its own and equal layers share it.

use core::marker::PhantomData;

use super::plan::{Form, Plan};
use crate::kernel::thumb::types::Is;
use crate::window::Convolution;

macro_rules! forms {
    ($($form:ident),*) => {$(
        #[doc = concat!("[`Form::", stringify!($form), "`].")]
        pub struct $form;

        impl Is<Form> for $form {
            const VALUE: Form = Form::$form;
        }
    )*};
}

forms!(OnePixel, TwoPixels, Gathered, Channelwise);

/// A [`Plan`].
pub struct HeliumPlan<
    Layer,
    Form,
    const ROWS: usize,
    const COLUMNS: usize,
    const UNROLL: usize,
    const NEGATIVES: bool,
    const POOL: bool,
>(PhantomData<(Layer, Form)>);

impl<L, F, const R: usize, const C: usize, const U: usize, const N: bool, const P: bool> Is<Plan>
    for HeliumPlan<L, F, R, C, U, N, P>
where
    L: Is<Convolution>,
    F: Is<Form>,
{
    const VALUE: Plan = Plan {
        geometry: L::VALUE,
        pool: P,
        form: F::VALUE,
        patch: (R, C),
        unroll: U,
        negatives: N,
    };
}
