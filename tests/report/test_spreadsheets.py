import csv

import pandas as pd

from pathstrata.io.tables import write_table


def test_no_cell_header_or_index_becomes_a_formula(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "+A1", "-A1", "\t=1", "\r=1", "a\r=1", "a\n=1", "a\t=1"]
    columns = {"=text": texts, "@category": pd.Categorical(texts), "+string": pd.array(texts, "string")}
    table = pd.DataFrame(columns, pd.Index(texts, name="=index")).assign(number=-1.5, signed="-2")
    write_table(table, tmp_path / "table.tsv")
    with (tmp_path / "table.tsv").open(newline="") as stream:
        header, *rows = csv.reader(stream, delimiter="\t")
    assert len(rows) == len(texts)
    assert {cell[0] for row in [header, *rows] for cell in row[:4]} == {"'", "a"}
    assert {tuple(row[4:]) for row in rows} == {("-1.5", "-2")}
