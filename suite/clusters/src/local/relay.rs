//! A link on `local`: a TCP relay that can be cut and frozen.

use std::net::SocketAddr;
use std::pin::pin;

use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::task::AbortOnDropHandle;

use crate::LinkState;
use crate::error::{Context, Result};
use crate::ports::Port;

pub(super) struct Relay {
    port: Port,
    target: SocketAddr,
    frozen: watch::Sender<bool>,
    /// Owns the listener and every connection. There is none while the link is cut.
    task: Option<AbortOnDropHandle<()>>,
}

impl Relay {
    pub(super) async fn open(target: SocketAddr) -> Result<Self> {
        let mut relay =
            Self { port: Port::reserve()?, target, frozen: watch::Sender::new(false), task: None };
        relay.set(LinkState::Healthy).await?;
        Ok(relay)
    }

    pub(super) fn address(&self) -> SocketAddr {
        self.port.address()
    }

    /// On the supervisor's single thread, no byte passes a cut or frozen link once this has returned.
    pub(super) async fn set(&mut self, state: LinkState) -> Result<()> {
        if state == LinkState::Cut {
            // Stops the connections first: they outlive the task that owns them by a moment.
            self.frozen.send_replace(true);
            if let Some(task) = self.task.take() {
                task.abort();
                let _ = task.await;
            }
            return Ok(());
        }
        self.frozen.send_replace(state == LinkState::Frozen);
        if self.task.is_none() {
            let address = self.address();
            let listener =
                TcpListener::bind(address).await.context(|| format!("cannot listen on {address}"))?;
            let task = tokio::spawn(serve(listener, self.target, self.frozen.subscribe()));
            self.task = Some(AbortOnDropHandle::new(task));
        }
        Ok(())
    }
}

async fn serve(listener: TcpListener, target: SocketAddr, frozen: watch::Receiver<bool>) {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            Ok((client, _)) = listener.accept() => drop(connections.spawn(carry(client, target, frozen.clone()))),
            Some(_) = connections.join_next() => {}
            // Accepting failed, as it does for a client that has already left.
            else => tokio::task::yield_now().await,
        }
    }
}

async fn carry(
    mut client: TcpStream,
    target: SocketAddr,
    mut frozen: watch::Receiver<bool>,
) -> std::io::Result<()> {
    // Dropping it then sends a reset.
    client.set_zero_linger()?;
    client.set_nodelay(true)?;
    let mut copy = pin!(async {
        let mut server = TcpStream::connect(target).await?;
        server.set_nodelay(true)?;
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    });
    while frozen.wait_for(|frozen| !frozen).await.is_ok() {
        tokio::select! {
            biased;
            _ = frozen.changed() => {}
            outcome = &mut copy => return outcome,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::ErrorKind;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    async fn relay_to_echo() -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let relay = Relay::open(listener.local_addr().unwrap()).await.unwrap();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (mut reader, mut writer) = stream.into_split();
                tokio::spawn(async move { tokio::io::copy(&mut reader, &mut writer).await });
            }
        });
        relay
    }

    async fn proven_connection(relay: &Relay) -> TcpStream {
        let mut stream = TcpStream::connect(relay.address()).await.unwrap();
        stream.write_u8(1).await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), 1);
        stream
    }

    #[tokio::test]
    async fn a_cut_resets_and_refuses_until_healed() {
        let mut relay = relay_to_echo().await;
        let mut open = proven_connection(&relay).await;

        relay.set(LinkState::Cut).await.unwrap();

        assert_eq!(open.read_u8().await.unwrap_err().kind(), ErrorKind::ConnectionReset);
        assert_eq!(
            TcpStream::connect(relay.address()).await.unwrap_err().kind(),
            ErrorKind::ConnectionRefused
        );
        relay.set(LinkState::Healthy).await.unwrap();
        proven_connection(&relay).await;
    }

    #[tokio::test]
    async fn a_freeze_holds_bytes_until_healed() {
        let mut relay = relay_to_echo().await;
        let mut open = proven_connection(&relay).await;

        relay.set(LinkState::Frozen).await.unwrap();
        open.write_u8(2).await.unwrap();
        // A whole round trip through another relay shows that the byte has had its chance.
        proven_connection(&relay_to_echo().await).await;

        assert_eq!(open.try_read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
        relay.set(LinkState::Healthy).await.unwrap();
        assert_eq!(open.read_u8().await.unwrap(), 2);
    }
}
