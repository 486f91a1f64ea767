"""One small cohort, written in each format that is read."""

import gzip
import io

import numpy as np
import pandas as pd

GENES = ["EGFR", "MYC", "SEPTIN2", "TP53"]
SAMPLES = ["GSM11", "GSM12", "GSM13"]
VALUES = pd.DataFrame([[9.5, np.nan, 10.5], [5.5, 4.75, 6.25], [3.5, 4.0, 8.125], [7.5, 8.25, 6.5]], GENES, SAMPLES)
ENTREZ = ["1956", "4609", "4735", "7157"]
PROBES = ["1_at", "2_at", "3_at", "4_at"]


def tabs(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def body(*columns, missing="", values=VALUES):
    cells = values.astype(object).where(values.notna(), missing).to_numpy().tolist()
    return tabs(*([*labels, *row] for *labels, row in zip(*columns, cells, strict=True)))


def series_matrix(accession="GSE1234", platform="GPL9", ids=PROBES, traits=None):
    traits = traits or [
        ["ch1", "os_months: 12.5", "os_months: 3", "os_event: Alive"],
        ["ch1", "os_event: Dead", "os_event: Alive", ""],
    ]
    lines = [
        ["!Series_title", 'A "quoted" title, at 37 °C'],
        ["!Series_geo_accession", accession],
        ["!Series_supplementary_file", f"ftp://example.org/{accession}_counts.csv.gz"],
        ["!Sample_title", "one", "two", "three"],
        ["!Sample_geo_accession", *SAMPLES],
        *([f"!Sample_characteristics_{channel}", *cells] for channel, *cells in traits),
        ["!Sample_platform_id", *[platform] * 3],
    ]
    head = tabs(*([key, *(f'"{cell}"' for cell in cells)] for key, *cells in lines))
    table = tabs([f'"{name}"' for name in ["ID_REF", *SAMPLES]]) + (body(ids, missing="null") if ids else "")
    return f"{head}\n!series_matrix_table_begin\n{table}!series_matrix_table_end\n"


def platform(column="Gene symbol", genes=GENES):
    rows = tabs(["ID", "Gene title", column], *zip(PROBES, ['5" end of a gene'] * 4, genes, strict=True))
    return f"^PLATFORM = GPL9\n#ID = probe set\n!platform_table_begin\n{rows}!platform_table_end\n"


def data_set():
    subsets = "".join(
        f"^SUBSET = GDS1_{name}\n!subset_description = {name}\n!subset_sample_id = "
        f"{ids}\n!subset_type = disease state\n"
        for name, ids in [("tumor", "GSM13,GSM11"), ("normal", "GSM12")]
    )
    table = tabs(["ID_REF", "IDENTIFIER", *SAMPLES]) + body(PROBES, GENES, missing="null")
    return (
        f"^DATABASE = Geo\n^DATASET = GDS1\n{subsets}^DATASET = GDS1\n!dataset_table_begin\n{table}!dataset_table_end\n"
    )


def workbook(**sheets):
    stream = io.BytesIO()
    with pd.ExcelWriter(stream, engine="openpyxl") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, startrow=2)
            book.sheets[name]["A1"] = "Table S1, as published"
    return stream.getvalue()


TEXTS = {
    "plain.tsv": tabs(["gene", *SAMPLES]) + body(GENES),
    "semicolons.csv": (tabs(["gene", *SAMPLES]) + body(GENES)).replace("\t", ";").replace(".", ","),
    "write_table.txt": VALUES.to_csv(sep=" ", na_rep="NA", index_label=False, quoting=2).replace('"NA"', "NA"),
    "in_rows.csv": VALUES.T.to_csv(),
    "HiSeqV2": tabs(["sample", *SAMPLES]) + body(GENES, missing="NA"),
    "data_mrna_seq.txt": tabs(["Hugo_Symbol", "Entrez_Gene_Id", *SAMPLES]) + body(["", *GENES[1:]], [*ENTREZ[:3], ""]),
    "GSE1234_series_matrix.txt": series_matrix(ids=GENES),
    "GDS1.soft": data_set(),
    "old.gct": tabs(["#1.2"], [4, 3], ["Name", "Description", *SAMPLES]) + body(PROBES, GENES),
    "new.gct": tabs(
        ["#1.3"], [4, 3, 2, 1], ["id", "rank", "pr_gene_symbol", *SAMPLES], ["dose", "na", "na", 1, 2, -666]
    )
    + body(PROBES, range(4), GENES, missing="NaN"),
    "calls.res": tabs(
        ["Description", "Accession", *(cell for name in SAMPLES for cell in (name, ""))], ["", "scan"], [4]
    )
    + body(["a gene"] * 4, GENES, values=VALUES.assign(call="P").iloc[:, [0, 3, 1, 3, 2, 3]]),
    "eisen.pcl": tabs(["UID", "NAME", "GWEIGHT", *SAMPLES], ["EWEIGHT", "", "", 1, 1, 1])
    + body(GENES, ["a gene"] * 4, [1] * 4),
    "tree.cdt": tabs(
        ["GID", "CLID", "NAME", "GWEIGHT", *SAMPLES],
        ["AID", "", "", "", "ARRY0X", "ARRY1X", "ARRY2X"],
        ["EWEIGHT", "", "", "", 1, 1, 1],
    )
    + body([f"GENE{n}X" for n in range(4)], PROBES, GENES, [1] * 4),
}


def files():
    """Each format's content by file name."""
    return {name: text.encode() for name, text in TEXTS.items()} | {
        "book.xlsx": workbook(data=VALUES.rename(index={"SEPTIN2": pd.Timestamp("2023-09-02")})),
        "indexed.parquet": VALUES.to_parquet(),
        "in_rows.parquet": VALUES.T.rename_axis("sample").reset_index().to_parquet(),
    }


def saved(folder, name, content):
    """Gzipped if the name says so."""
    data = content.encode() if isinstance(content, str) else content
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name
