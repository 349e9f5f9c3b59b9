"""An analysis from its input files to its result files, for the command and `select_features`.

`job` says what is asked, `analyse` reads and computes, `save` writes, and `record` is run.json.
"""
