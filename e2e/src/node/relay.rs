//! Carries a browser's connections across the edge of the node's network.

use std::io::Result;

use tokio::io::{AsyncRead, AsyncWrite};

/// Joins each accepted connection to a new one, until accepting fails.
pub async fn relay<Near, Far, Address, Connecting>(
    accept: impl AsyncFn() -> Result<(Near, Address)>,
    connect: impl Fn() -> Connecting,
) -> Result<()>
where
    Near: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    Far: AsyncRead + AsyncWrite + Unpin + Send,
    Connecting: Future<Output = Result<Far>> + Send + 'static,
{
    loop {
        let ((mut near, _), far) = (accept().await?, connect());
        tokio::spawn(
            async move { tokio::io::copy_bidirectional(&mut near, &mut far.await?).await },
        );
    }
}
