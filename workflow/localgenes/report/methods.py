"""A methods paragraph that follows the settings of the run."""

import platform
from importlib.metadata import version

from localgenes import __version__
from localgenes.design.model import FEWEST_CELLS
from localgenes.report.results import Results
from localgenes.report.words import joined

# Each has its text and its DOI.
_CITATIONS = {
    "lmd": (
        "Li et al. (2025). Cluster-independent multiscale marker identification in single-cell RNA-seq "
        "data using localized marker detector (LMD). Communications Biology.",
        "10.1038/s42003-025-08485-y",
    ),
    "dicolo": (
        "Li, Yang, Su, Jaffe, Lindenbaum and Kluger (2025). DiCoLo: integration-free and cluster-free "
        "detection of localized differential gene co-expression in single-cell data. bioRxiv.",
        "10.1101/2025.11.23.689932",
    ),
    "vst": (
        "Stuart et al. (2019). Comprehensive integration of single-cell data. Cell.",
        "10.1016/j.cell.2019.05.031",
    ),
    "alra": (
        "Linderman et al. (2022). Zero-preserving imputation of single-cell RNA-seq data. Nature "
        "Communications.",
        "10.1038/s41467-021-27729-z",
    ),
    "treecut": (
        "Langfelder, Zhang and Horvath (2008). Defining clusters from a hierarchical cluster tree: "
        "the Dynamic Tree Cut package for R. Bioinformatics.",
        "10.1093/bioinformatics/btm563",
    ),
    "varimax": (
        "Kaiser (1958). The varimax criterion for analytic rotation in factor analysis. Psychometrika.",
        "10.1007/BF02289233",
    ),
    "moderation": (
        "Smyth (2004). Linear models and empirical Bayes methods for assessing differential expression "
        "in microarray experiments. Statistical Applications in Genetics and Molecular Biology.",
        "10.2202/1544-6115.1027",
    ),
    "cycle": (
        "Tirosh et al. (2016). Dissecting the multicellular ecosystem of metastatic melanoma by "
        "single-cell RNA-seq. Science.",
        "10.1126/science.aad0501",
    ),
    "gseapy": (
        "Fang, Liu and Peltz (2023). GSEApy: a comprehensive package for performing gene set "
        "enrichment analysis in Python. Bioinformatics.",
        "10.1093/bioinformatics/btac757",
    ),
    "msigdb": (
        "Liberzon et al. (2015). The Molecular Signatures Database hallmark gene set collection. Cell "
        "Systems.",
        "10.1016/j.cels.2015.12.004",
    ),
}
_GRAPHS = {"knn": "nearest-neighbour", "snn": "shared-neighbour", "gaussian": "Gaussian-kernel"}


class Methods:
    """The paragraph's `text`, and the `citations` that its numbers refer to."""

    def __init__(self, run: Results) -> None:
        self.citations: list[tuple[str, str]] = []
        self._config = config = run.config
        sentences = [
            *self._preprocessing(
                bool((run.checks["matrix"] == "log-normalized").any()),
                bool(run.checks["cell_cycle"].any()),
            ),
            *self._markers(),
            *(self._programs() if run.programs is not None else ()),
            *(self._design(name) for name in config.contrasts),
            *(self._contrasts() if run.contrasts else ()),
            *(self._enrichment() if config.enrichment.files() else ()),
        ]
        libraries = ", ".join(
            f"{name} {version(name)}" for name in ("numpy", "scipy", "numba", "anndata")
        )
        sentences.append(
            f"The analysis used localgenes {__version__} (Python {platform.python_version()}, {libraries}) "
            f"with seed {config.seed}."
        )
        self.text = " ".join(sentences)

    def _cite(self, key: str) -> str:
        if _CITATIONS[key] not in self.citations:
            self.citations.append(_CITATIONS[key])
        return f"[{self.citations.index(_CITATIONS[key]) + 1}]"

    def _preprocessing(self, has_logged_samples: bool, has_phases: bool) -> list[str]:
        settings = self._config.preprocess
        limits = [
            text.format(limit)
            for text, limit in (
                ("fewer than {} genes", settings.min_genes),
                ("more than {} genes", settings.max_genes),
                ("more than {:.0%} mitochondrial counts", settings.max_mito_share),
            )
            if limit is not None
        ]
        sentences = [f"Cells with {' or '.join(limits)} were removed."] if limits else []
        exception = ", except in samples that came log-normalized" if has_logged_samples else ""
        sentences.append(f"Counts were scaled to 10,000 per cell and log-transformed{exception}.")
        count = "Up to the elbow," if settings.pcs == "elbow" else f"The first {settings.pcs}"
        sentences.append(
            f"{count} principal components were computed from up to {settings.variable_genes:,} variable "
            f"genes {self._cite('vst')}"
            + (", after regressing out cell-cycle scores." if settings.regress_cell_cycle else ".")
        )
        if settings.regress_cell_cycle or has_phases:
            sentences.append(
                f"Cell-cycle scores used published S and G2/M genes {self._cite('cycle')}."
            )
        return sentences

    def _markers(self) -> list[str]:
        graph, lmd, modules = self._config.graph, self._config.lmd, self._config.modules
        space = (
            "those components" if graph.embedding == "X_pca" else f"the embedding {graph.embedding}"
        )
        built = f"a {_GRAPHS.get(graph.kind)} graph (k = {graph.neighbors}) in {space}"
        ceiling = f", and in under {lmd.max_share:.0%} of them," if lmd.max_share < 1 else ""
        sentences = [
            f"Samples with at least {self._config.min_sample_cells} cells were also analysed one by one.",
            f"Genes detected in more than {lmd.min_cells} of a sample's cells{ceiling} were "
            f"scored by LMD {self._cite('lmd')} on "
            f"{f'the supplied graph {graph.key}' if graph.kind == 'precomputed' else built}.",
        ]
        if lmd.permutations:
            sentences.append(
                f"P-values came from {lmd.permutations:,} genes shuffled among cells of similar depth"
                + (
                    ", with each gene that may have shaped the graph also tested on one built without it."
                    if lmd.cross_fit
                    else "."
                )
            )
        genes = (
            f"The best {modules.top:,} genes"
            if modules.top
            else "Genes up to the knee of the scores"
        )
        denoised = f"denoised by ALRA {self._cite('alra')}, " if modules.denoise else ""
        sentences.append(
            f"{genes}, less housekeeping genes{' and those with q >= 0.05' if lmd.permutations else ''}, "
            f"were {denoised}compared by the Jaccard distance and grouped by the dynamic tree cut "
            f"{self._cite('treecut')} (minimum size {modules.min_size}, deep split {modules.deep_split})."
        )
        return sentences

    def _programs(self) -> list[str]:
        settings = self._config.programs
        sentences = [
            f"Programs were found without the conditions in up to {settings.max_cells:,} cells drawn "
            f"evenly from all samples, by varimax rotation {self._cite('varimax')} of the "
            f"above-noise principal components of the {settings.genes:,} most localized genes and "
            "those that vary with them, and were measured in every cell at a common depth."
        ]
        if self._config.contrasts:
            sentences.append(
                "Their level, share of active cells and co-localization were compared between donors "
                f"by weighted least squares in statsmodels {version('statsmodels')}, with variances "
                f"moderated across programs {self._cite('moderation')} and Benjamini-Hochberg "
                f"correction within each contrast. A sample needed {FEWEST_CELLS} cells of a type to count."
            )
        return sentences

    def _design(self, name: str) -> str:
        own = self._config.contrasts[name]
        parts = [f"followed {own.trait}"]
        if own.conditions:
            column = f"the {own.column} " * (own.column != "condition")
            parts = [f"compared {column}{joined(own.conditions[:-1])} with {own.conditions[-1]}"]
        if subset := self._config.subsets.get(own.subset):
            limits = [f"{column} is {' or '.join(labels)}" for column, labels in subset.labels()]
            limits += [f"{subset.gene} is above {subset.above:g}"] * bool(subset.gene)
            parts.append(f"in the cells whose {joined(limits)}")
        if own.by:
            parts.append(f"also within each {own.by}")
        if own.adjust:
            parts.append(f"with the programs adjusted for {joined(own.adjust)}")
        if own.include:
            parts.append(f"with {joined(own.include, 20)} always among DiCoLo's genes")
        return f"The contrast '{name}' {', '.join(parts)}."

    def _contrasts(self) -> list[str]:
        settings = self._config.dicolo
        places = f"up to {settings.metacells:,} metacells" if settings.metacells else "single cells"
        near = " for near pairs of genes and estimated for the rest" * (
            settings.exact_pairs == "near"
        )
        sentences = [
            f"Conditions were compared by DiCoLo {self._cite('dicolo')} on each one's "
            f"{settings.variable_genes} most variable genes, with optimal transport between {places} "
            f"on a {settings.neighbors}-neighbour graph, solved exactly{near}."
        ]
        if settings.screened_genes or settings.holdout:
            among = (
                f"{settings.screened_genes:,} most localized"
                if settings.screened_genes
                else "variable"
            )
            sentences.append(
                f"Modules were sought by a scan of neighbourhoods for each condition's {among} genes, "
                "within samples and at matched depth, and their genes were compared too."
            )
        if settings.prune:
            sentences.append(
                "Genes that followed their module about as well in the other condition were removed from it."
            )
        if settings.holdout:
            sentences.append(
                f"Modules were tested by cross-fitting over up to {round(1 / settings.holdout)} folds of "
                "donors, or of cells where there were no replicates, and across donors by a linear model, "
                "with weighted Benjamini-Hochberg correction over both directions."
            )
        return sentences

    def _enrichment(self) -> list[str]:
        settings = self._config.enrichment
        source = f" (MSigDB {self._cite('msigdb')}, where downloaded)" if settings.download else ""
        return [
            f"Modules were tested for the gene sets of {', '.join(settings.files())}{source} by "
            "the hypergeometric test "
            f"in GSEApy {version('gseapy')} {self._cite('gseapy')}, against the genes analysed, "
            "with Benjamini-Hochberg correction."
        ]
