//! The generated `Listener`, built for the host.

use std::pin::pin;
use std::task::{Context, Poll, Waker};

use crate::fronts::sound;

thumbnet::include_model!("words");

#[test]
fn a_listener_its_parts_and_its_slices_give_the_same_answers() {
    let samples = sound(1, 8000);
    let (mut listener, mut rest, mut expected) = (words::Listener::new(), &samples[..], Vec::new());
    while let Some(&output) = listener.next(&mut rest) {
        expected.push((output, listener.decide()));
    }
    assert_eq!(expected.len(), 15);
    assert!(expected[0].1.is_some());

    let (mut front, mut stream, mut trigger) =
        (words::Front::new(), words::Stream::new(), words::Trigger::new());
    let (mut rest, mut rows, mut found) = (&samples[..], words::Rows::default(), Vec::new());
    while let Some(features) = front.next(&mut rest) {
        words::features_to_rows(features, &mut rows);
        found.extend(stream.push(&rows[0]).map(|output| (*output, trigger.push(output))));
    }
    assert_eq!(found, expected);

    listener.reset();
    let mut in_slices = pin!(async {
        let (mut rest, mut found) = (&samples[..], Vec::new());
        while let Some(&output) = listener.next_async(&mut rest).await {
            found.push((output, listener.decide()));
        }
        found
    });
    let poll = |polls| match in_slices.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(found) => Some((polls, found)),
        Poll::Pending => None,
    };
    let (polls, found) = (0..).find_map(poll).unwrap();
    assert!(polls >= 30 && found == expected);
}
