"""What is particular to each instrument and program: file names, feature names and columns.

Patterns match a whole name, in any case. This module is data, and imports nothing heavy.
"""

from typing import NamedTuple


class Layout(NamedTuple):
    """The files of one maker. The others lie beside the matrix, and start with its `prefix`."""

    matrix: str
    genes: str = ""
    barcodes: str = ""
    symbols: str = ""
    cell_table: str = ""
    genes_in: str | None = None
    has_headers: bool = False


LAYOUTS = {
    "alevin-fry": Layout(
        r"(?P<prefix>.*)quants_mat\.mtx", "quants_mat_cols", "quants_mat_rows", genes_in="columns"
    ),
    "Parse": Layout(
        r"(?P<prefix>.*)(count_matrix|DGE)\.mtx",
        "all_genes|genes",
        "cell_metadata",
        genes_in="columns",
        has_headers=True,
    ),
    "kb": Layout(
        r"(?P<prefix>.*cells_x_genes)(\.[a-z]+)?\.mtx",
        "genes",
        "barcodes",
        symbols=r"genes\.names",
        genes_in="columns",
    ),
    "10x": Layout(r"(?P<prefix>.*?)(matrix)?\.mtx", "features|genes", "barcodes", r"genes\.names"),
    "STARsolo": Layout(
        r"(?P<prefix>.*?)(spliced|unspliced|ambiguous)\.mtx", "features", "barcodes"
    ),
    "Xenium": Layout(r"(?P<prefix>.*)cell_feature_matrix\.h5", cell_table="cells"),
    "Cell Ranger": Layout(r"(?P<prefix>.*?)((filtered|raw)_\w+_matri(x|ces)(_h5)?)?\.h5"),
    "MERSCOPE": Layout(
        r"(?P<prefix>.*)cell_by_gene\.csv", cell_table="cell_metadata", genes_in="columns"
    ),
    "CosMx": Layout(
        r"(?P<prefix>.*)exprMat_file\.csv", cell_table="metadata_file", genes_in="columns"
    ),
}
# A folder's files that look like the matrix, and are passed over where there is another.
SECOND_CHOICES = (
    r".*raw_(feature|gene|probe)_(bc|cell)_.*|raw|.*_unfiltered"
    r"|.*(molecule_info|feature_slice|analysis)\.h5"
)
VISIUM_POSITIONS = "tissue_positions|tissue_positions_list"
# Visium HD keeps its positions in Parquet, but a bin's name holds its size, row and column too.
VISIUM_HD_BIN = r"s_(\d+)um_(\d+)_(\d+)-\d+"
# CosMx numbers cells within each field of view, and gives 0 to what lies outside them all.
FIELD, CELL_IN_FIELD = "fov", "cell_ID"
COORDINATES = (
    ("x_centroid", "y_centroid"),
    ("center_x", "center_y"),
    ("CenterX_global_px", "CenterY_global_px"),
    ("pxl_col_in_fullres", "pxl_row_in_fullres"),
    ("imagecol", "imagerow"),
)

_UNPACK = "this is an archive. Unpack it, and give the file or folder that comes out."
REFUSED = {
    **dict.fromkeys((".tar", ".tgz", ".zip", ".7z", ".rar"), _UNPACK),
    ".h5seurat": "h5Seurat files are not read. In R, run "
    'saveRDS(SeuratDisk::LoadH5Seurat("x.h5seurat"), "x.rds"), and give that file.',
    ".qs": 'qs files are not read. In R, run saveRDS(qs::qread("x.qs"), "x.rds").',
    ".qs2": 'qs2 files are not read. In R, run saveRDS(qs2::qs_read("x.qs2"), "x.rds").',
    ".xlsx": "workbooks are not read. Save the sheet of counts as 'CSV UTF-8'.",
}

TYPE_COLUMNS = ("feature_types", "feature_type", "feature_biotype")
GENE_TYPE = "Gene Expression"
# Also the names that people give to assays, modalities and layers of such features.
OTHER_TYPES = (
    r".* Capture|Protein Expression|Peaks?|Custom|ADT|ATAC|HTO|CMO|CITE|prot(ein)?s?|spike-in"
    r"|.*Codeword|.*Control ?Probe|Genomic ?Control|Blanks?|negprobes|falsecode|CRISPR|airr"
)
# R turns hyphens into dots, and Seurat turns underscores into hyphens.
NOT_GENES = {
    "spike-ins": r"(.*[-_.])?g?ERCC[-_.]\d{5}.*|SIRV\d+",
    "control probes": r"(Blank|Neg(Prb|Probe|ative|Control(Probe|Codeword))|FalseCode|SystemControl"
    r"|(Unassigned|Deprecated)Codeword|Intergenic[-_.]Region)[-_.]?\d+|(antisense|NegControlProbe)[-_.].+",
    "summaries of the alignment": r"X?__\w+|N[-_](unmapped|multimapping|noFeature|ambiguous)"
    r"|[-_]*(no[-_]feature|ambiguous|too[-_]low[-_]aQual|not[-_]aligned|alignment[-_]not[-_]unique)"
    r"|Unassigned[-_]\w+",
    "totals": r"(grand[-_. ])?totals?([-_. ]?(counts?|umis?|reads?))?",
    "antibodies": r".+[-_.]TotalSeq[-_.]?[ABC]?|(ADT|CITE)[-_].+|.+[-_.](ADT|PROT|pAbO)|.+\|pAbO",
    "hashtags": r"(HTO|Hashtag)[-_. ]?(\d+|[A-Z])([-_.].*)?|CMO\d{3}|SampleTag\d+.*",
    "peaks": r"(chr\w+|\d{1,2}|[XY]|[A-Z]{2}\d{6}\.\d)[:_-]\d+[-_]\d{3,}",
}
MITOCHONDRIAL = r"(\w+[_-])?MT[-:.].+"
SYMBOL_COLUMN = (
    r"(feature|gene|external_gene|hgnc|mgi)?[_. ]?(symbol|name|short_name)s?|genes?|features?"
)
# Rows and columns of a count table that describe cells or genes, even if they hold numbers.
ANNOTATIONS = (
    r"chr(om(osome)?)?|seqnames?|strand|((gene|tx)[_. ]?)?(start|end|stop)([_. ]position)?|width"
    r"|((gene|transcript|exon|eff(ective)?)[_. ]?)?length|gc([_. ]content)|entrez.*|gene[_. ]?id"
    r"|fov|field([_. ]of[_. ]view)?|slide|cell[_. ]?id|(cell[_. ]|nucleus[_. ])?(area|volume)"
    r"|(cent(er|re|roid)|min|max|pos|coord|global|spatial)[_. ]?[xyz]([_. ].*)?"
    r"|[xyz][_. ]?(centroid|coord\w*|pos\w*|um|px)|(umap|tsne)[_. ]?[12]"
    r"|tumou?r|malignant.*|.*cell[_. ]?(type|class).*|.*=.*|(seurat_)?clusters?([_. ]?id)?"
    r"|(sample|patient|donor|batch|plate|group)([_. ]?id)?|condition|label|tissue|time([_. ]?point)?"
    r"|n(Count|Feature)_\w+|n_?(genes|counts|umis?)|percent[_.]mt"
)
# A quantifier's parts of one count. The first is what it gives as the main matrix.
SPLICING_PARTS = (
    ("spliced", "unspliced", "ambiguous"),
    ("mature", "nascent", "ambiguous"),
)
MEASURED_ASSAYS = ("RNA", "Spatial", "originalexp")
CORRECTED = r".*(sct|integrat|correct|decont|soupx|cellbender|denois|imput|magic|alra|sketch).*"
