"""Users' files in, result files out.

Reading goes `content` (bytes) -> `grid` (cells) -> `header` (the table among them) -> `columns` (types);
`tables` chooses the reader for a file, and `study` arranges a table and its sample table for a selection.
"""
