"""Over-representation of gene sets in modules, by the hypergeometric test."""

import logging
from collections.abc import Iterable
from pathlib import Path

import gseapy
import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from localgenes.errors import InputError, listing
from localgenes.io.genesets import read_gene_sets
from localgenes.modules.activity import GeneSets, gene_sets_of
from localgenes.settings import EnrichmentSettings

log = logging.getLogger(__name__)
COLUMNS = ["module", "term", "overlap", "module_genes", "term_genes", "fold", "p_value", "q_value", "genes"]
