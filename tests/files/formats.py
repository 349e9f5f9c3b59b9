"""Tables and studies as the content of files."""

from io import BytesIO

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
