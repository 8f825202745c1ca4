//! The path from the manager's controller to one worker.

use crate::backend::LinkId;
use crate::error::{Error, Result};
use crate::supervisor::{Remote, Request};
use crate::{ClusterName, LinkState};

/// It has no `Debug`, because the kubeconfig holds credentials.
pub struct Link {
    kubeconfig: String,
    /// `None` on `existing`, where the path is the user's.
    control: Option<(Remote, LinkId)>,
}

impl Link {
    pub(super) async fn open(supervisor: Remote, worker: ClusterName) -> Result<Self> {
        let (id, kubeconfig) = supervisor.ask(Request::OpenLink(worker)).await?;
        Ok(Self { kubeconfig, control: Some((supervisor, id)) })
    }

    pub(super) fn direct(kubeconfig: String) -> Self {
        Self { kubeconfig, control: None }
    }

    /// What goes into a MultiKueue Secret.
    pub fn kubeconfig(&self) -> &str {
        &self.kubeconfig
    }

    /// Returns once the state has taken effect.
    pub async fn set(&self, state: LinkState) -> Result<()> {
        match &self.control {
            Some((supervisor, id)) => supervisor.ask(Request::SetLink(*id, state)).await,
            None if state == LinkState::Healthy => Ok(()),
            None => Err(Error::new(format!("a link between existing clusters cannot be {state}"))),
        }
    }

    /// Cuts the link for good.
    pub async fn close(mut self) {
        if let Some((supervisor, id)) = self.control.take() {
            close(supervisor, id).await;
        }
    }
}

/// Closes the link in the background. If that is cut short, the next run on the folder closes it.
impl Drop for Link {
    fn drop(&mut self) {
        if let (Some((supervisor, id)), Ok(runtime)) =
            (self.control.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(close(supervisor, id));
        }
    }
}

async fn close(supervisor: Remote, id: LinkId) {
    // Without a supervisor there is no link left to close.
    let _ = supervisor.ask::<()>(Request::CloseLink(id)).await;
}
