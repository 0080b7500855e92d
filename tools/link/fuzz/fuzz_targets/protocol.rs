//! Feeds a board, and the computer's decoder, any bytes and any well-framed requests.

#![no_main]

#[path = "../../tests/link/mock.rs"]
mod mock;

use thumbnet_link::device::{Model, Server};
use thumbnet_link::frame::{self, Decoder, MAX_FRAME};
use thumbnet_link::protocol::{Reply, Request, VERSION};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let mut server = Server::new(mock::ADDER, mock::Flash::<4, 1024>::new(vec![0; 2048]), || 0);
    let mut decoder = Decoder::new();
    for &byte in data {
        server.receive(byte);
        decoder.feed(byte).map(|frame| frame.message::<Reply>());
    }
    let _ = postcard::from_bytes::<Reply>(data);

    // A fuzzer cannot guess checksums, so the same bytes are also read as requests and framed.
    let (mut request, mut rest) = (Request::Hello { version: VERSION }, data);
    for sequence in 0..64 {
        if let Some(bytes) = frame::encode(sequence, &request, &mut [0; MAX_FRAME]) {
            let reply =
                bytes.iter().filter_map(|&b| Some(server.receive(b)?.bytes.to_vec())).last();
            let mut replies = reply.expect("every request has a reply").into_iter();
            assert!(replies.any(|byte| {
                let frame = decoder.feed(byte).filter(|frame| frame.sequence == sequence);
                frame.is_some_and(|frame| frame.message::<Reply>().is_some())
            }));
        }
        let Ok(next) = postcard::take_from_bytes(rest) else { break };
        (request, rest) = next;
    }
    assert!(server.model().weights_are_valid());
});
