//! Jobs in every state live through a swap of the controllers and CRDs (UPG).

mod dispatched;
mod running;
mod waiting;
