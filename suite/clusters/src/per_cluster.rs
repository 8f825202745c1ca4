//! A value for each cluster. Clusters with equal values share one, so what follows from it is worked out once.

use std::collections::BTreeMap;
use std::ops::Index;

use serde::{Deserialize, Serialize};

use crate::ClusterName;
use crate::error::Result;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PerCluster<T> {
    distinct: Vec<T>,
    positions: BTreeMap<ClusterName, usize>,
}

impl<T> PerCluster<T> {
    pub(crate) fn from_fn(mut value_of: impl FnMut(ClusterName) -> T) -> Self
    where
        T: PartialEq,
    {
        let (mut distinct, mut positions) = (Vec::new(), BTreeMap::new());
        for cluster in ClusterName::ALL {
            let value = value_of(cluster);
            let known = distinct.iter().position(|it| *it == value);
            positions.insert(cluster, known.unwrap_or(distinct.len()));
            distinct.extend(known.is_none().then_some(value));
        }
        Self { distinct, positions }
    }

    pub(crate) fn distinct(&self) -> &[T] {
        &self.distinct
    }

    /// Converts each distinct value in turn. `convert` also gets a number that tells it from the others.
    pub(crate) async fn try_map<'a, U, F: Future<Output = Result<U>>>(
        &'a self,
        convert: impl Fn(usize, &'a T) -> F,
    ) -> Result<PerCluster<U>> {
        let mut distinct = Vec::new();
        for (number, value) in self.distinct.iter().enumerate() {
            distinct.push(convert(number, value).await?);
        }
        Ok(PerCluster { distinct, positions: self.positions.clone() })
    }
}

impl<T> Index<ClusterName> for PerCluster<T> {
    type Output = T;

    fn index(&self, cluster: ClusterName) -> &T {
        &self.distinct[self.positions[&cluster]]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn equal_values_are_converted_once_and_stay_with_their_clusters() {
        let versions = PerCluster::from_fn(|cluster| if cluster == ClusterName::Worker1 { 33 } else { 34 });

        let converted = versions.try_map(async |number, version| Ok((number, *version))).await.unwrap();

        assert_eq!(converted.distinct().len(), 2);
        assert_eq!(ClusterName::ALL.map(|cluster| converted[cluster]), [(0, 34), (1, 33), (0, 34)]);
    }
}
