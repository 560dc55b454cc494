FIGURES = f"{RESULTS}/figures"


localrules:
    figures,


for figure in PAPER_FIGURES:

    rule:
        name:
            f"draw_{figure}"
        input:
            unpack(figure_inputs(figure)),
        output:
            pdf=f"{FIGURES}/{figure}/{{subject}}.pdf",
            png=f"{FIGURES}/{figure}/{{subject}}.png",
            table=f"{FIGURES}/{figure}/{{subject}}.tsv",
        log:
            log_of(f"{FIGURES}/{figure}", "{subject}"),
        conda:
            PEERS
        threads: cores_among(8)
        resources:
            **resources_for("contrast"),
        params:
            module=figure_module(figure),
            genes=figure_genes(figure),
            dicolo=DICOLO_SETTINGS if figure == "dicolo_4" else {},
            content=content_of(GENE_SETS.values()),
            seed=CONFIG.seed,
            code=code("draw_figure"),
            figure=code_digest(METHODS / "figures" / f"{figure_module(figure)}.py"),
        script:
            "../scripts/draw_figure.py"


rule figures:
    """Draw every figure of both papers that the config has data for."""
    input:
        lambda w: wanted_figures(),
