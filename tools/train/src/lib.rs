//! Trains thumbnet networks on the host, with the code that trains them on a microcontroller.
//!
//! ```
//! use thumbnet_train::{Options, train};
//!
//! let digits = thumbnet_data::mnist::train();
//! let options = Options { epochs: Some(5), ..Options::default() };
//! let trained = train(&"net1".parse()?, &digits, None, &options, |_| ())?;
//! assert!(trained.curve[4].training.accuracy > Some(0.8));
//! # anyhow::Ok(())
//! ```

mod architecture;
mod augment;
mod engine;
mod export;
mod feed;
mod options;
mod preset;
mod session;
mod variation;

pub use architecture::{Architecture, SYNTAX};
pub use augment::Augment;
pub use options::{Optimizer, Options};
pub use session::{Epoch, Progress, Score, Trained, train};
pub use variation::Variation;
