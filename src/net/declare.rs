//! The `network!` macro.

use super::Plan;
use crate::layer::{Layer, Spec, lower};
use crate::window::Shape;

/// Declares an f32 network, and infers its shapes.
///
/// The type holds nothing but the parameters, and implements [`Network`](crate::net::Network).
/// [`layer::typed`](crate::layer::typed) lists the layers. One that does not fit its input is an
/// error in `cargo check`.
///
/// ```
/// use thumbnet::prelude::*;
///
/// network! {
///     /// Reads 16x16 digits.
///     pub type Digits = Input<16, 16, 1>
///         => Conv<8, 3> => Relu => MaxPool<2> => Dropout<20> => Dense<10>;
/// }
///
/// let mut net = Digits::zeroed();
/// net.randomize(1);
/// let mut sgd = Sgd::new(0.01);
/// let (image, label) = ([0.5; 256], 7);
/// for _ in 0..10 {
///     net.train_step(&image, label, &mut sgd)?;
/// }
/// assert_eq!(net.classify(&image), 7);
/// assert_eq!(Digits::PARAMETERS, 4010);
/// # Ok::<(), thumbnet::train::Error>(())
/// ```
#[macro_export]
macro_rules! network {
    ($($(#[$attribute:meta])* $visibility:vis type $name:ident = $input:ty $(=> $layer:ty)+;)+) => {$(
        $(#[$attribute])*
        #[repr(transparent)]
        $visibility struct $name(<$name as $crate::net::Network>::Parameters);

        const _: () = {
            const THUMBNET_PLAN: $crate::net::Plan<'static> = $crate::net::Lowered::plan(&const {
                match $crate::net::Lowered::new(
                    <$input as $crate::layer::typed::TypedInput>::SHAPE,
                    [$(<$layer as $crate::layer::typed::TypedLayer>::SPEC),+],
                ) {
                    Ok(lowered) => lowered,
                    Err(mistake) => {
                        let name = [$(stringify!($layer)),+][mistake.index];
                        panic!("{}", mistake.message(name).as_str())
                    }
                }
            });

            #[allow(dead_code)]
            impl $name {
                /// A network whose parameters are all zero. In a static it costs no flash.
                pub const fn zeroed() -> Self {
                    Self([0.0; THUMBNET_PLAN.parameters()])
                }

                /// A network with these parameters. In an immutable static it costs no RAM.
                pub const fn from_parameters(parameters: [f32; THUMBNET_PLAN.parameters()]) -> Self {
                    Self(parameters)
                }
            }

            impl $crate::net::Network for $name {
                const PLAN: $crate::net::Plan<'static> = THUMBNET_PLAN;

                type Input = [f32; THUMBNET_PLAN.input().values()];
                type Output = [f32; THUMBNET_PLAN.output().values()];
                type Parameters = [f32; THUMBNET_PLAN.parameters()];
                type Gradients = [f32; THUMBNET_PLAN.trainable()];
                type Scratch = [f32; THUMBNET_PLAN.scratch()];
                type Workspace = [f32; THUMBNET_PLAN.workspace()];

                fn parameters(&self) -> &Self::Parameters {
                    &self.0
                }

                fn parameters_mut(&mut self) -> &mut Self::Parameters {
                    &mut self.0
                }
            }
        };
    )+};
}

/// The layers of a [`network!`], in a constant.
#[doc(hidden)]
pub struct Lowered<const SPECS: usize> {
    layers: [Layer; SPECS],
    len: usize,
}

impl<const SPECS: usize> Lowered<SPECS> {
    pub const fn new(input: Shape, specs: [Spec; SPECS]) -> Result<Self, crate::layer::Mistake> {
        let mut layers = [Layer::copy(input); SPECS];
        match lower(input, &specs, &mut layers) {
            Ok(len) => Ok(Self { layers, len }),
            Err(mistake) => Err(mistake),
        }
    }

    pub const fn plan(&self) -> Plan<'_> {
        Plan::new(self.layers.split_at(self.len).0)
    }
}
