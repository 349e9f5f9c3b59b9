"""Tables and studies as the content of files."""

from io import BytesIO
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq

GCT = "#1.2\n2\t3\nName\tDescription\tS1\tS2\tS3\n007\t12\t1.5\t2\t3\n007\t13\t4\t\t6\n"
CLS = "3 2 1\n# ALL AML\n0 0 1\n"
GMT = "P1\tna\tg1\tg2\t\nP2\thttp://example.org\tg2\nP3\t\n"
SERIES_MATRIX = """!Series_title\t"A 5" study"

!Sample_title\t"one"\t"two"\t"three"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"
!Sample_characteristics_ch1\t"age: 26"\t"disease state: IBD: active"\t"age: 31"
!Sample_characteristics_ch1\t"disease state: healthy"\t""\t"disease state: healthy"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"
"1007_s_at"\t1.5\t2\tnull
"1053_at"\t4\t5\t6
!series_matrix_table_end
"""


def parquet(table):
    pq.write_table(table, file := BytesIO())
    return file.getvalue()


def _arrow(table, new_writer):
    with new_writer(file := BytesIO(), table.schema) as writer:
        writer.write_table(table)
    return file.getvalue()


def arrow_file(table):
    return _arrow(table, pa.ipc.new_file)


def arrow_stream(table):
    return _arrow(table, pa.ipc.new_stream)


def ods(rows, after=""):
    """An OpenDocument spreadsheet that ends, as LibreOffice's do, in runs of empty cells. `after` is more XML rows."""

    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    empty = '<table:table-cell table:number-columns-repeated="1000"/>'
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}{empty}</table:table-row>" for row in rows)
    body += f'<table:table-row table:number-rows-repeated="1000000">{empty}</table:table-row>{after}'
    prefixes = ("office", "table", "text")
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in prefixes)
    with ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="Data">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def data_set(values, subsets, extra=()):
    """A GDS file: `values` by probe for GSM1, GSM2, ..., and (type, description, sample numbers) for each subset."""
    lines = ["^DATABASE = Geo", "^DATASET = GDS1", "!dataset_title = A made-up study"]
    for number, (kind, description, samples) in enumerate(subsets, 1):
        lines += [f"^SUBSET = GDS1_{number}", f"!subset_description = {description}"]
        lines += [f"!subset_sample_id = {','.join(f'GSM{one}' for one in samples)}", f"!subset_type = {kind}"]
    n_samples = len(next(iter(values.values())))
    header = ["ID_REF", "IDENTIFIER", *(f"GSM{one + 1}" for one in range(n_samples)), *dict(extra)]
    rows = [[probe, probe.upper(), *row, *dict(extra).values()] for probe, row in values.items()]
    table = ["\t".join(map(str, row)) for row in [header, *rows]]
    return "\n".join(
        [*lines, "^DATASET = GDS1", "#ID_REF = id", "!dataset_table_begin", *table, "!dataset_table_end\n"]
    )
