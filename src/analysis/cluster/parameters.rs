//! The parameters of `cluster`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    analysis::{Common, Preset},
    clustering::gaussian,
    error::{Error, Result, suggestion},
    functional::{fem, hddc, smoothing::Smoothing},
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Parameters {
    /// The number of clusters, or `auto` (the default) for as many as are clearly apart.
    #[schema(inline)]
    pub k: Option<ClusterCount>,
    /// One or more methods to run on the same scores, or `all`. By default `auto`, with functional k-means beside it.
    #[schema(inline)]
    pub method: Vec<Method>,
    /// A column of batches, whose effects are removed from the scores first.
    pub batch: Option<String>,
    /// A column of known classes. It only scores the clusterings, and never steers them.
    pub truth: Option<String>,
    /// The number of principal components, or how to choose it. `auto` is 25, or up to 100 for many types; 20 as published.
    #[schema(inline)]
    pub pcs: Option<ComponentCount>,
    /// The number of most variable genes to use, or `all`. By default 5,000, or all as published.
    #[schema(inline)]
    pub genes: Option<GeneCount>,
    /// The name of an embedding in the file, such as X_pca, to use in place of the PCA.
    pub scores: Option<String>,
    /// How the functional methods smooth the curves; each runs with each. By default not at all, which does best on real data.
    #[schema(inline)]
    pub smoothing: Vec<Smoothing>,
    /// The order of the components along the curves: by variance, or at random.
    #[schema(inline)]
    pub order: Order,
    /// Starts for each method that needs one. By default 200 for k-means, and 1 to 4 for the mixtures.
    #[schema(minimum = 1, maximum = 10000)]
    pub starts: Option<usize>,
    /// The mixture models to choose among by BIC, such as VVV or AkjBk. By default all of a family's.
    pub models: Vec<String>,
    /// Leiden's resolution when `k` is `auto`: by default 0.5. Higher gives more clusters.
    #[schema(minimum = 0.001, maximum = 100)]
    pub resolution: Option<f64>,
    /// The picture of the cells: a UMAP, or the first two components.
    #[schema(inline)]
    pub embedding: Picture,
    /// `paper` is the published procedure: Seurat's filter, all genes, six methods, three smoothings.
    #[schema(inline)]
    pub preset: Preset,
    #[serde(flatten)]
    #[schema(inline)]
    pub common: Common,
}

/// Declares a type that is a whole number in a range, or one of some words.
macro_rules! number_or_word {
    ($name:ident, $least:literal..=$most:literal, $($word:ident = $text:literal),+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum $name {
            $(#[serde(rename = $text)] $word,)+
            #[serde(untagged)]
            Number(usize),
        }

        impl utoipa::PartialSchema for $name {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
                use utoipa::openapi::{ObjectBuilder, OneOfBuilder, Type};
                let number = ObjectBuilder::new().schema_type(Type::Integer).minimum(Some($least)).maximum(Some($most));
                OneOfBuilder::new().item(number).item(ObjectBuilder::new().schema_type(Type::String).enum_values(Some([$($text),+]))).into()
            }
        }

        impl ToSchema for $name {}
    };
}

number_or_word!(ClusterCount, 2..=500, Auto = "auto");
number_or_word!(ComponentCount, 1..=200, Auto = "auto", Elbow = "elbow", Jackstraw = "jackstraw");
number_or_word!(GeneCount, 2..=1_000_000, All = "all");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    Auto,
    FunctionalKmeans,
    Funfem,
    Funhddc,
    Kmeans,
    Ward,
    Gmm,
    Leiden,
    All,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    #[default]
    Aligned,
    Shuffled,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Picture {
    #[default]
    Umap,
    Pca,
}

pub const PAPERS_METHODS: [Method; 6] =
    [Method::FunctionalKmeans, Method::Funfem, Method::Funhddc, Method::Kmeans, Method::Ward, Method::Gmm];
pub const PAPERS_SMOOTHINGS: [Smoothing; 3] = [Smoothing::None, Smoothing::Bspline, Smoothing::Kernel];

impl Method {
    pub fn is_functional(self) -> bool {
        matches!(self, Self::FunctionalKmeans | Self::Funfem | Self::Funhddc)
    }
}

impl Parameters {
    pub fn is_paper(&self) -> bool {
        self.preset == Preset::Paper
    }

    pub fn given_k(&self) -> Option<usize> {
        if let Some(ClusterCount::Number(k)) = self.k { Some(k) } else { None }
    }

    pub fn methods(&self) -> Vec<Method> {
        let expand = |&method: &Method| match method {
            Method::All if self.is_paper() => [&PAPERS_METHODS[..], &[Method::Leiden]].concat(),
            Method::All => [&[Method::Auto], &PAPERS_METHODS[..], &[Method::Leiden]].concat(),
            one => vec![one],
        };
        match self.method[..] {
            [] if self.is_paper() => PAPERS_METHODS.into(),
            [] | [Method::Auto] => vec![Method::Auto, Method::FunctionalKmeans],
            _ => without_repeats(self.method.iter().flat_map(expand)),
        }
    }

    pub fn smoothings(&self) -> Vec<Smoothing> {
        match self.smoothing[..] {
            [] if self.is_paper() => PAPERS_SMOOTHINGS.into(),
            [] => vec![Smoothing::None],
            _ => without_repeats(self.smoothing.iter().copied()),
        }
    }

    pub(super) fn check_choices(&self) -> Result<()> {
        if self.is_paper() && self.k.is_none() {
            return Err(Error::invalid_parameter("k", "is required with `preset=paper`: give the number of clusters."));
        }
        let known = || gaussian::MODELS.iter().chain(&fem::MODELS).chain(&hddc::MODELS).copied();
        match self.models.iter().find(|name| !known().any(|model| model.eq_ignore_ascii_case(name))) {
            Some(name) => {
                Err(Error::invalid_parameter("models", format!("has no model `{name}`. {}", suggestion(name, known()))))
            }
            None => Ok(()),
        }
    }
}

fn without_repeats<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut kept, item| {
        if !kept.contains(&item) {
            kept.push(item);
        }
        kept
    })
}
