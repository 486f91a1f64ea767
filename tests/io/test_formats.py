"""The same small cohort in every format, and what each format adds."""

import gzip

import numpy as np
import pandas as pd
import pytest

import pathstrata as ps
from examples import (
    ENTREZ,
    GENES,
    PROBES,
    SAMPLES,
    TEXTS,
    VALUES,
    body,
    files,
    platform,
    saved,
    series_matrix,
    tabs,
    workbook,
)
from pathstrata.cli.main import main
from pathstrata.data import limits
from pathstrata.io import matrix

FILES = files()
PLAIN = TEXTS["plain.tsv"]


def assert_is_the_example(cohort):
    assert (list(cohort.expression.index), list(cohort.samples)) == (GENES, SAMPLES)
    np.testing.assert_array_equal(cohort.expression, VALUES)


def cells(cohort):
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in cohort.clinical.items()}


@pytest.mark.parametrize("packed", ["", ".gz"])
@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_cohort(tmp_path, name, packed):
    assert_is_the_example(ps.read_cohort(saved(tmp_path, name + packed, FILES[name])))


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("name", TEXTS)
def test_line_endings_and_the_size_of_the_pieces_do_not_matter(tmp_path, monkeypatch, name, ending):
    monkeypatch.setattr(matrix, "_CHUNK_BYTES", 29)
    assert_is_the_example(ps.read_cohort(saved(tmp_path, name, "\ufeff" + TEXTS[name].replace("\n", ending))))


@pytest.mark.parametrize(
    "text",
    [
        PLAIN + "Total\t26\t17\t31.375\n",
        PLAIN + "\nSource: our laboratory\n",
        "Details\tValues\t\t\n" + PLAIN,
        PLAIN.replace("\n", "\n\tlog2\tlog2\tlog2\n", 1),
        VALUES.assign(gene=GENES).to_csv(index=False),
        VALUES.rename_axis("gene").reset_index().to_csv(),
        VALUES.assign(Length=[100, 200, 300, 400], logFC=0.5).to_csv(),
        tabs(["id", *SAMPLES]) + body(ENTREZ),
        PLAIN.replace("SEPTIN2", "44806"),
    ],
)
def test_what_people_add_to_a_table_is_not_taken_for_data(tmp_path, text):
    assert_is_the_example(ps.read_cohort(saved(tmp_path, "table.txt", text)))


def test_thousands_separators_are_read_or_else_settled_by_a_flag(tmp_path):
    def first_row(text, **options):
        return (
            (2 ** ps.read_cohort(saved(tmp_path, "t.txt", text), scale="linear", **options).expression.iloc[0] - 1)
            .round(6)
            .tolist()
        )

    assert first_row("gene\ta\tb\nMYC\t1,234\t1,234,567\n") == [1234, 1234567]
    assert first_row("gene;a;b\nMYC;1.234;1.234,5\n") == [1234, 1234.5]
    for text, mark, other in [
        ("gene\ta\tb\nMYC\t1,234\t980\n", "comma", "point"),
        ("gene;a;b\nMYC;1.234;980\n", "point", "comma"),
    ]:
        with pytest.raises(ps.InputError, match=r"decimals or thousands.*--decimal"):
            first_row(text)
        assert (first_row(text, decimal=mark), first_row(text, decimal=other)) == ([1.234, 980], [1234, 980])


def test_an_unclear_orientation_is_settled_by_a_flag(tmp_path):
    path = saved(
        tmp_path, "t.csv", pd.DataFrame(np.arange(12.0).reshape(6, 2), list("uvwxyz"), ["MYC", "TP53"]).to_csv()
    )
    with pytest.raises(ps.InputError, match="--samples-in rows"):
        ps.read_cohort(path)
    assert [ps.read_cohort(path, samples_in=side).expression.shape for side in ("rows", "columns")] == [(2, 6), (6, 2)]


def test_outcomes_beside_the_genes_are_not_genes(tmp_path):
    table = VALUES.T.assign(futime=[3.0, 4, 5], fustat=[0, 1, 1], arm=list("aab"))
    cohort = ps.read_cohort(saved(tmp_path, "t.csv", table.to_csv()))
    assert_is_the_example(cohort)
    assert cells(cohort) == {"arm": ["a", "a", "b"], "futime": [3, 4, 5], "fustat": [0, 1, 1]}


def test_an_unclosed_quote_does_not_swallow_rows(tmp_path):
    text = tabs(["gene", "note", *SAMPLES]) + body(GENES, ['"open', "b", 'shut"', "d"])
    with pytest.raises(ps.InputError, match="line 2: a quote is not closed"):
        ps.read_cohort(saved(tmp_path, "t.tsv", text))


def test_characteristics_are_read_cell_by_cell(tmp_path):
    traits = [
        ["ch1", "tissue: reference", "tissue: reference", "tissue: reference"],
        ["ch2", "age: 61", "time: 10:30", "Age: 7"],
        ["ch2", "time: 9:15", "tissue: lung", "tissue: liver: left"],
    ]
    found = cells(ps.read_cohort(saved(tmp_path, "m.txt", series_matrix(traits=traits))))
    assert found == {
        "title": ["one", "two", "three"],
        "age": [61, None, 7],
        "time": ["9:15", "10:30", None],
        "tissue": [None, "lung", "liver: left"],
        "tissue_reference": ["reference"] * 3,
    }


def test_a_series_with_an_empty_table_says_where_the_counts_are_and_serves_as_clinical_table(tmp_path):
    series = saved(tmp_path, "series.txt", series_matrix(ids=None))
    with pytest.raises(ps.InputError, match=r"3 samples.*GSE1234_counts\.csv\.gz.*--clinical"):
        ps.read_cohort(series)
    by_title = saved(tmp_path, "counts.csv", VALUES.set_axis(["three", "one", "two"], axis=1).to_csv())
    assert cells(ps.read_cohort(by_title, clinical=series))["os_months"] == [None, 12.5, 3]


@pytest.mark.parametrize(
    "table",
    [
        platform(),
        platform("ENTREZ_GENE_ID", ENTREZ),
        platform("gene_assignment", [f"NM_1 // {gene} // a, b // 1p /// NM_2 // {gene} // c // 1p" for gene in GENES]),
        tabs(["#id", "gene", "chrom"], *zip(PROBES, GENES, "1234", strict=True)),
        tabs(["probe", "label", "other"], *zip(PROBES, "abcd", GENES, strict=True)),
    ],
)
def test_platform_tables_name_the_genes(tmp_path, table):
    series = saved(tmp_path, "series.txt", series_matrix())
    assert_is_the_example(ps.read_cohort(series, features=saved(tmp_path, "GPL9.annot.gz", table)))


@pytest.mark.parametrize("name", ["GSE1234_series_matrix.txt", "GDS1.soft", "old.gct", "calls.res"])
def test_a_format_that_marks_its_end_is_refused_without_it(tmp_path, name):
    with pytest.raises(ps.InputError, match="cut short"):
        ps.read_cohort(saved(tmp_path, name, TEXTS[name].rpartition("\n")[0].rpartition("\n")[0] + "\n"))


def test_formats_that_describe_their_samples(tmp_path):
    assert cells(ps.read_cohort(saved(tmp_path, "a.soft", TEXTS["GDS1.soft"])))["disease state"] == [
        "tumor",
        "normal",
        "tumor",
    ]
    assert cells(ps.read_cohort(saved(tmp_path, "a.gct", TEXTS["new.gct"]))) == {"dose": [1, 2, None]}


@pytest.mark.parametrize(
    ("labels", "message"),
    [("0 1 0", None), ("B A B", None), ("x y x", None), ("1 0 1", "not clear"), ("0 1", "2 labels for 3")],
)
def test_cls_labels(tmp_path, labels, message):
    saved(tmp_path, "a.gct", TEXTS["old.gct"])
    saved(tmp_path, "a.cls", f"3 2 1\r\n#B A\r\n{labels} \r\n")
    if message:
        with pytest.raises(ps.InputError, match=message):
            ps.read_cohort(tmp_path)
    else:
        assert cells(ps.read_cohort(tmp_path)) == {"class": ["B", "A", "B"]}


def test_a_cbioportal_folder_joins_patients_through_their_samples(tmp_path):
    comments = [["#a", "b"], ["#a", "b"], ["#STRING", "NUMBER"], ["#1", "1"]]
    saved(tmp_path, "data_mrna_seq.txt", TEXTS["data_mrna_seq.txt"])
    saved(tmp_path, "data_mrna_seq_zscores.txt", "not this one")
    saved(tmp_path, "data_clinical_patient.txt", tabs(*comments, ["PATIENT_ID", "OS_MONTHS"], ["P2", 7], ["P1", 5]))
    saved(
        tmp_path,
        "data_clinical_sample.txt",
        tabs(*comments, ["PATIENT_ID", "SAMPLE_ID"], *zip(["P1", "P2", "P1"], SAMPLES, strict=True)),
    )
    for source in (tmp_path, tmp_path / "data_mrna_seq.txt"):
        assert_is_the_example(cohort := ps.read_cohort(source))
        assert cells(cohort) == {"PATIENT_ID": ["P1", "P2", "P1"], "OS_MONTHS": [5, 7, 5]}


def test_notes_have_codes_and_z_scores_are_serious(tmp_path):
    text = PLAIN + "MARCH5\t1\t2\t3\nTotal\t9\t9\t9\n"
    notes = ps.read_cohort(saved(tmp_path, "mrna_Zscores.txt", text)).notes
    severities = {note.code: note.severity for note in notes}
    assert severities == {"scale": "info", "symbols_updated": "info", "total_rows": "info", "z_scores": "serious"}


def test_clinical_tables_that_disagree_lend_their_column_name_to_neither(tmp_path):
    tables = [
        saved(tmp_path, name, tabs(["sample", "age", "sex"], *zip(SAMPLES, ages, sexes, strict=True)))
        for name, ages, sexes in [("a.tsv", [1, 2, 3], ["F", "", "M"]), ("b.tsv", [1, 2, 4], ["f", "F", ""])]
    ]
    found = cells(ps.read_cohort(saved(tmp_path, "t.tsv", PLAIN), clinical=tables))
    assert found == {"sex": ["F", "F", "M"], "age (first table)": [1, 2, 3], "age (b.tsv)": [1, 2, 4]}


@pytest.mark.parametrize("kind", ["rna_seq.augmented_star_gene_counts.tsv", "htseq.counts.gz"])
def test_gdc_files_are_joined_by_their_sample_sheet(tmp_path, kind):
    counts = pd.DataFrame({"a": [10, 30], "b": [50, 50], "c": [0, 5]}, ["ENSG00000146648.18", "ENSG00000141510.18"])
    samples = {"a": "TCGA-AA-0002-01A", "b": "TCGA-AA-0001-11A", "c": "TCGA-AA-0002-01A"}
    sheet = [[name, f"{name}.{kind}", sample] for name, sample in samples.items()]
    saved(
        tmp_path,
        "gdc_sample_sheet.tsv",
        tabs(["File ID", "File Name", "Sample ID"], *sheet, ["d", "d.FPKM.txt.gz", "x"]),
    )
    for name, column in counts.items():
        rows = list(column.items())[:: -1 if name == "b" else 1]
        star = "# gene-model: GENCODE v36\n" + tabs(
            ["gene_id", "gene_name", "unstranded", "stranded_first", "tpm_unstranded"],
            ["N_unmapped", "", 900, 900, ""],
            *([gene, "", count, 1, 1.5] for gene, count in rows),
            ["ENSG00000124333.16_PAR_Y", "VAMP7", 0, 0, 0],
        )
        saved(
            tmp_path, f"download/{name}/{name}.{kind}", star if "star" in kind else tabs(*rows, ["__no_feature", 900])
        )
    cohort = ps.read_cohort(tmp_path)
    assert cells(cohort)["File ID"] == ["b", "a", "c"]
    assert list(cohort.samples) == ["TCGA-AA-0001-11A", "TCGA-AA-0002-01A", "TCGA-AA-0002-01A.2"]
    np.testing.assert_allclose(2**cohort.expression - 1, [[5e5, 2.5e5, 0], [5e5, 7.5e5, 1e6]])
    (tmp_path / f"download/a/a.{kind}").unlink()
    with pytest.raises(ps.InputError, match="1 of the 3 files"):
        ps.read_cohort(tmp_path)


def test_star_counts_as_a_spreadsheet_saved_them(tmp_path):
    header = ["TPM Unstranded", "Stranded First", "Unstranded", "Gene Name", "Gene ID"]
    star = tabs(header, ["", 9, 900, "", "N_unmapped"], [1.5, 2, 1000, "MYC", "g1"], [2.5, 3, 3000, "TP53", "g2"])
    cohort = ps.read_cohort(saved(tmp_path, "star.tsv", star))
    assert list(cohort.expression.index) == ["MYC", "TP53"]
    np.testing.assert_allclose(2**cohort.expression - 1, [[2.5e5], [7.5e5]])
    with pytest.raises(ps.InputError, match=r"count of g2 is 3\.001"):
        ps.read_cohort(saved(tmp_path, "star.tsv", star.replace("3000", "3.001")))


def test_a_stray_tab_in_a_platform_gives_no_probe_another_gene(tmp_path):
    values = saved(tmp_path, "values.tsv", tabs(["probe", *SAMPLES]) + body(PROBES))
    with pytest.raises(ps.InputError, match="line 5: 4 cells under a header of 3"):
        ps.read_cohort(values, features=saved(tmp_path, "GPL9.txt", platform().replace("of a gene", "of\tKRAS", 1)))


def test_the_sheets_of_a_workbook(tmp_path):
    clinical = pd.DataFrame({"age": [50, 60.5, 70], "seen": pd.to_datetime(["2010-03-04"] * 3)}, SAMPLES)
    whole = ps.read_cohort(saved(tmp_path, "whole.XLSX", workbook(Clinical=clinical, Expression=VALUES)))
    book = saved(tmp_path, "book.xlsx", workbook(one=VALUES, two=clinical))
    with pytest.raises(ps.InputError, match=r"several sheets: one, two.*book\.xlsx.one"):
        ps.read_cohort(book)
    for cohort in (whole, ps.read_cohort(book / "one", clinical=book / "two")):
        assert_is_the_example(cohort)
        assert cells(cohort) == {"age": [50, 60.5, 70], "seen": ["2010-03-04"] * 3}


def test_anndata_as_an_object_and_as_a_file(tmp_path):
    anndata = pytest.importorskip("anndata")
    from scipy.sparse import csr_matrix

    obs, var = pd.DataFrame({"arm": pd.Categorical(list("aab"))}, SAMPLES), pd.DataFrame({"symbol": GENES}, PROBES)
    data = anndata.AnnData(csr_matrix(VALUES.T.to_numpy()), obs, var)
    with anndata.settings.override(allow_write_nullable_strings=True):
        data.write_h5ad(tmp_path / "a.h5ad")
    packed = saved(tmp_path, "b.h5ad.gz", (tmp_path / "a.h5ad").read_bytes())
    for cohort in (ps.Cohort(data), *map(ps.read_cohort, (data, tmp_path / "a.h5ad", packed))):
        assert_is_the_example(cohort)
        assert cells(cohort) == {"arm": ["a", "a", "b"]}
    with pytest.raises(ps.InputError, match="cannot be read as AnnData"):
        ps.read_cohort(saved(tmp_path, "cut.h5ad", (tmp_path / "a.h5ad").read_bytes()[:900]))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.gmt", "one\t\tTP53,1.0\tEGFR,1.0\ntwo\t\tMYC,1.0\tTP53,1.0\n"),
        ("a.gmt", "one\tTP53\tEGFR\ntwo\tMYC\tTP53\n"),
        ("a.tsv", "one\tTP53\none\tEGFR\ntwo\tMYC\ntwo\tTP53\n"),
        ("a.csv", "TP53,one\nEGFR,one\nMYC,two\nTP53,two\n"),
        ("a.csv", "Our sets\n\nGruppe;Gen\none;TP53\none;EGFR\ntwo;MYC\ntwo;TP53\n"),
        ("a.csv", "gene_symbol,n,gs_name\nTP53,1,one\nEGFR,2,one\nMYC,3,two\nTP53,4,two\n"),
        ("a.tsv", "pathway\tgenes\none\tTP53, EGFR\ntwo\tMYC, TP53\n"),
        ("a.csv", "one,two\nTP53,MYC\nEGFR,TP53\n"),
        ("a.gmx", "one\ttwo\nna\tna\nTP53\tMYC\nEGFR\tTP53\n"),
    ],
)
def test_gene_sets_as_people_list_them(tmp_path, name, text):
    assert dict(ps.read_gene_sets(saved(tmp_path, name, text))) == {"one": ("TP53", "EGFR"), "two": ("MYC", "TP53")}


def test_each_file_on_the_command_line_gets_its_own_clinical_table(tmp_path, capsys):
    arguments = [
        "inspect",
        "--gene-sets",
        "hallmark",
        *(str(saved(tmp_path, name, TEXTS[name])) for name in ("old.gct", "eisen.pcl")),
    ]
    for name in ("first", "second"):
        arguments += ["--clinical", str(saved(tmp_path, f"{name}.tsv", tabs(["id", name], [SAMPLES[0], 1])))]
    assert main(arguments) == 0
    assert [line.split()[1:] for line in capsys.readouterr().out.splitlines() if "Clinical" in line] == [
        ["first"],
        ["second"],
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: b"gene\ta\n" + b"g\t1\n" * 200_200, "more than 200,000 features"),
        (lambda: b"gene" + b"\ts" * 300_000 + b"\n", "more than 200,000 columns"),
        (lambda: b"#1.2\n10\t50001\nName\tDescription\ta\ng\tg\t1\n", "more than 50,000 samples"),
        (lambda: b"gene\ta\nMYC\t1\n" + b"\n" * 6_000_000, "more than 5,000,000 lines"),
        (lambda: b"0" * 2**25, "more than 16 MB in one line"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, content, message):
    (tmp_path / "big.gz").write_bytes(gzip.compress(content(), 1))
    with pytest.raises(ps.InputError, match=message):
        ps.read_cohort(tmp_path / "big.gz")


def test_the_unpacked_size_and_the_free_memory_are_limits(tmp_path, monkeypatch):
    path = saved(tmp_path, "t.tsv.gz", PLAIN + "MYC\t1\t2\t3\n" * 1000)
    with monkeypatch.context() as patch:
        patch.setattr(limits, "MOST_MATRIX_BYTES", 5000)
        with pytest.raises(ps.InputError, match="when unpacked"):
            ps.read_cohort(path)
    monkeypatch.setattr(limits, "free_memory", lambda: 10_000)
    with pytest.raises(ps.InputError, match="GB of memory"):
        ps.read_cohort(path)
