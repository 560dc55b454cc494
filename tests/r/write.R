# Writes the small files beside it, in the forms that R users save. Needs R 4.5 and SeuratObject 5.
# Run in this folder:  Rscript write.R
library(Matrix)
library(SeuratObject)

genes <- c("CD3E", "MS4A1", "LYZ", "ERCC1", "ACTB", "GAPDH")
cells <- paste0("cell", 1:8)
counts <- as(outer(1:6, 1:8) %% 5 + 0, "CsparseMatrix")
dimnames(counts) <- list(genes, cells)
antibodies <- as(matrix(100 + 1:16, 2, dimnames = list(c("CD4p", "CD8p"), cells)), "CsparseMatrix")
metadata <- data.frame(type = factor(rep(c("T", "B"), 4), c("T", "B")), row.names = cells)

saveRDS(counts, "sparse.rds")
saveRDS(as(counts, "RsparseMatrix"), "by_row.rds", compress = "bzip2")
saveRDS(as(counts, "TsparseMatrix"), "triplets.rds", compress = "xz")
saveRDS(as.matrix(counts), "dense.rds", ascii = TRUE)
saveRDS(as.data.frame(as.matrix(t(counts))), "transposed_frame.rds")
saveRDS(list(`Gene Expression` = counts, `Antibody Capture` = antibodies), "libraries.rds")
saveRDS(CreateSeuratObject(list(`Gene Expression` = counts, `Antibody Capture` = antibodies)), "modalities.rds")

# The measured assay has an unusual name, and corrected and antibody assays lie beside it.
object <- CreateSeuratObject(counts, assay = "Xenium", meta.data = metadata)
object[["fixed"]] <- CreateAssayObject(counts * 2)
object[["fixed"]]@assay.orig <- "Xenium"
object[["markers"]] <- CreateAssayObject(antibodies)
points <- data.frame(x = 2:8 * 10, y = 2:8 * 100, cell = cells[-1])
object[["fov"]] <- CreateFOV(CreateCentroids(points), assay = "Xenium")
DefaultAssay(object) <- "fixed"
object@misc <- list(
  bytes = as.raw(1:5), compiled = compiler::cmpfun(function(x) if (x) sum(x, as.raw(1)) else function(y) y),
  from_base = base::lapply, package = as.environment("package:stats"), method = stats::sd
)
saveRDS(object, "assays.rds", compress = "zstd")

# Classes with the slots of SingleCellExperiment, and of a matrix that is kept on disk.
setClass("List", representation(listData = "list", rownames = "ANY", nrows = "integer"))
setClass("Assays", representation(data = "List"))
setClass("Experiment", representation(assays = "Assays", colData = "List", NAMES = "character", int_colData = "List"))
setClass("OnDisk", representation(dim = "integer", dimnames = "list"))
experiment <- function(...) new("Experiment",
  assays = new("Assays", data = new("List", listData = list(...))), NAMES = genes,
  colData = new("List", listData = as.list(metadata), rownames = cells, nrows = 8L),
  int_colData = new("List", listData = list(reducedDims = new("List", listData = list(UMAP = cbind(1:8, 8:1) + 0))))
)
sce <- experiment(logcounts = log1p(counts), counts = counts)
save(sce, metadata, file = "experiment.RData")
saveRDS(experiment(counts = new("OnDisk", dim = dim(counts), dimnames = dimnames(counts))), "on_disk.rds")
