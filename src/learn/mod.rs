//! Learning on top of a frozen int8 model.
//!
//! The frozen layers turn an input into int8 features. A [`Head`] takes the place of the model's
//! last layer, starts from its weights and goes on learning, in `f32` or in integers alone. A
//! [`Replay`] buffer brings old examples back, so that new ones do not erase them.
//!
//! ```
//! use thumbnet::learn::{Head, LastLayer, Rate};
//!
//! // `thumbnet_build::learn` writes this constant. Here: three features and two blank classes.
//! const LAST: LastLayer = LastLayer { features: 3, zero_point: 0, rows: &[0; 8] };
//!
//! let mut storage = [0i32; LAST.storage(3)];
//! let mut head = Head::new(LAST, &mut storage)?;
//! let third = head.add_class()?;
//! head.train_step(&[90, 0, 40], third, Rate::DEFAULT)?;
//! assert_eq!(head.classify(&[80, 5, 50])?, third);
//! # Ok::<(), thumbnet::learn::Error>(())
//! ```

mod fixed;
mod float;
mod head;
mod replay;

pub use head::{Error, Head, LastLayer, Rate, Weight};
pub use replay::Replay;
