//! Loopback ports that stay ours while a process restarts or a link is cut.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;

use crate::error::{Context, Result};

/// Below the ports that systems give to outgoing connections, and below Kubernetes' node ports.
const CANDIDATES: Range<u16> = 12000..30000;
const ATTEMPTS: usize = 200;

/// A free TCP port. Holding the UDP port of the same number keeps other runs from choosing it.
#[derive(Debug)]
pub(crate) struct Port {
    number: u16,
    _claim: UdpSocket,
}

impl Port {
    pub(crate) fn reserve() -> Result<Self> {
        Self::first_free(std::iter::repeat_with(|| fastrand::u16(CANDIDATES)).take(ATTEMPTS))
            .context(|| "cannot find a free port on 127.0.0.1")
    }

    fn first_free(candidates: impl IntoIterator<Item = u16>) -> io::Result<Self> {
        let mut outcome = Err(io::ErrorKind::AddrInUse.into());
        for number in candidates {
            outcome = Self::claim(number);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn claim(number: u16) -> io::Result<Self> {
        let claim = UdpSocket::bind((Ipv4Addr::LOCALHOST, number))?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number))?;
        Ok(Self { number, _claim: claim })
    }

    pub(crate) fn number(&self) -> u16 {
        self.number
    }

    pub(crate) fn address(&self) -> SocketAddr {
        (Ipv4Addr::LOCALHOST, self.number).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_in_use_or_reserved_by_another_run_are_passed_over() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let taken = listener.local_addr().unwrap().port();
        let reserved = Port::reserve().unwrap();

        assert!(Port::first_free([taken, reserved.number()]).is_err());
        let chosen = Port::first_free([taken, reserved.number()].into_iter().chain(CANDIDATES)).unwrap();
        assert!(![taken, reserved.number()].contains(&chosen.number()));
    }
}
